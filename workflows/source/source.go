// Package source turns a digest's web pages, feeds and pasted text into lines of readable text, and
// finds what changed between two readings. Nothing here costs money.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/farecap/farecap/internal/publicnet"
)

// MaxBodyBytes is the maximum number of bytes that are read from a source.
const MaxBodyBytes = 8 << 20

const fetchTimeout = 20 * time.Second

// Source is one thing that a digest watches: an address, or text that a person pasted.
type Source struct {
	Name string `json:"name,omitempty"`
	URL  string `json:"url,omitempty"`
	Text string `json:"text,omitempty"`
}

// Document is a source's content before it is parsed.
type Document struct {
	Body        []byte
	ContentType string
}

// Fetch returns the source's content. Its error is fit for users, and starts with "it".
func (s Source) Fetch(ctx context.Context, client *http.Client) (Document, error) {
	if s.URL == "" {
		return Document{Body: []byte(s.Text)}, nil
	}
	document, err := download(ctx, client, s.URL)
	if err != nil {
		return Document{}, errors.New(publicnet.Explain(err))
	}
	return document, nil
}

func download(ctx context.Context, client *http.Client, url string) (Document, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Document{}, err
	}
	request.Header.Set("User-Agent", "Farecap (digest)")
	request.Header.Set("Accept", "text/html, application/atom+xml, application/rss+xml, application/feed+json, text/*;q=0.9, */*;q=0.5")
	response, err := client.Do(request)
	if err != nil {
		return Document{}, err
	}
	defer response.Body.Close()
	switch {
	case isBotCheck(response.Header):
		return Document{}, errBotCheck
	case response.StatusCode != http.StatusOK:
		return Document{}, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBodyBytes+1))
	if len(body) > MaxBodyBytes {
		err = fmt.Errorf("it is larger than %d MiB", MaxBodyBytes>>20)
	}
	return Document{Body: body, ContentType: response.Header.Get("Content-Type")}, err
}

var (
	xmlEncoding = regexp.MustCompile(`^<\?xml[^>]* encoding=["']([\w-]+)`)
	tagOpening  = regexp.MustCompile(`^\s*<(?:[!?]|\w+[ >])`)
)

// Parse reduces a page, a feed or plain text to lines. Servers often mislabel feeds, so the content has the last word.
// Its error is fit for users, and starts with "it".
func Parse(body []byte, contentType string) ([]OutlineLine, error) {
	text, err := decode(body, contentType)
	if err != nil {
		return nil, err
	}
	var out outline
	feed, isFeed := asFeed(text)
	switch sniffed := http.DetectContentType([]byte(text[:min(len(text), 512)])); {
	case isFeed:
		if err = out.feed(feed); err == nil && out.lines == nil {
			return nil, nil // A feed may have no entries yet.
		}
	case !strings.HasPrefix(sniffed, "text/") && !strings.HasPrefix(contentType, "text/plain") || strings.Count(text, "\x00") > len(text)/100:
		kind, _, _ := strings.Cut(http.DetectContentType(body), ";")
		return nil, fmt.Errorf("it is not a page, a feed or text, but %s", kind)
	case strings.Contains(contentType, "html") || tagOpening.MatchString(text):
		err = out.page(text)
	default:
		out.plain(text)
	}
	if err != nil {
		return nil, err
	}
	return out.finish()
}

func decode(body []byte, contentType string) (string, error) {
	if declared := xmlEncoding.FindSubmatch(body); declared != nil && !strings.Contains(contentType, "charset") {
		contentType = "text/xml; charset=" + string(declared[1])
	}
	var err error
	if !utf8.Valid(body) { // The library looks at the first kilobyte alone, and takes ASCII there for Windows-1252.
		encoding, _, _ := charset.DetermineEncoding(body, contentType)
		body, err = encoding.NewDecoder().Bytes(body)
	}
	return string(bytes.TrimPrefix(body, []byte("\uFEFF"))), err
}
