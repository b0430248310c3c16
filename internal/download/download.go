// Package download streams a file to a browser or a program.
package download

import (
	"io"
	"mime"
	"net/http"
	"time"
)

// stallTimeout is how long a reader may take nothing before it is dropped. A file of any size may take any time.
const stallTimeout = time.Minute

// CSV answers with what write produces, as an attachment of that name. If it fails, the caller must
// break the connection off, so that part of a file doesn't look whole.
func CSV(w http.ResponseWriter, name string, write func(io.Writer) error) error {
	header := w.Header()
	header.Set("Content-Type", "text/csv; charset=utf-8")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name + ".csv"}))
	header.Set("X-Content-Type-Options", "nosniff")
	return write(deadlineWriter{w})
}

// deadlineWriter moves the write deadline on with each write.
type deadlineWriter struct{ http.ResponseWriter }

func (w deadlineWriter) Write(data []byte) (int, error) {
	// A writer without deadlines, such as a test's recorder, can't stall.
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(stallTimeout))
	return w.ResponseWriter.Write(data)
}
