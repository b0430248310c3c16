package api

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/farecap/farecap/models"
)

const (
	jsonType         = "application/json"
	defaultBodyLimit = 1 << 20
	bodyTimeout      = 30 * time.Second
)

var jsonFormat = huma.Format{
	Marshal: func(w io.Writer, value any) error {
		return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true)), value, json.Deterministic(true))
	},
}

// readBody returns a body as UTF-8, or nil if it is blank. It takes any content type, as curl's -d names another than JSON's.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength == 0 {
		return nil, nil
	}
	limit = cmp.Or(limit, defaultBodyLimit)
	data, err := readInTime(w, http.MaxBytesReader(w, r.Body, limit))
	if err != nil {
		return nil, err
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // What is not text is refused as JSON.
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, nil
	}
	return data, nil
}

// readInTime reads a request's body, which the caller has limited in size.
func readInTime(w http.ResponseWriter, body io.Reader) ([]byte, error) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	data, err := io.ReadAll(body)
	if over, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, models.Errorf(models.TooLarge, "The request body may be at most %d MiB.", over.Limit>>20)
	}
	if err != nil {
		return nil, models.Errorf(models.InvalidRequest, "The request body was not fully received within %s.", bodyTimeout)
	}
	_ = control.SetReadDeadline(time.Time{})
	return data, nil
}
