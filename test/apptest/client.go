package apptest

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/test/testkit"
)

// Client calls a server with a key. It doesn't follow redirects.
type Client struct {
	URL, Key string
	HTTP     *http.Client
	t        testing.TB
}

// NewClient makes a client for the server at a URL.
func NewClient(t testing.TB, url, key string) *Client {
	return &Client{URL: url, Key: key, t: t, HTTP: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 256},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// As returns a client with another key.
func (c *Client) As(key string) *Client {
	other := *c
	other.Key = key
	return &other
}

// Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Get reads a value from a JSON body, by a gjson path such as "items.0.charge_usd".
func (r Response) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Text is Get as a string.
func (r Response) Text(path string) string { return r.Get(path).String() }

// Try sends a request. headers are names and values in turn.
func (c *Client) Try(method, path, body string, headers ...string) (Response, error) {
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for at := 0; at+1 < len(headers); at += 2 {
		request.Header.Set(headers[at], headers[at+1])
	}
	answer, err := c.HTTP.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	return Response{answer.StatusCode, answer.Header, string(text)}, err
}

// Do is Try for a request that must get some answer.
func (c *Client) Do(method, path, body string, headers ...string) Response {
	c.t.Helper()
	response, err := c.Try(method, path, body, headers...)
	testkit.Must(c.t, err)
	return response
}

// API makes a call under /api/v1 that must succeed.
func (c *Client) API(method, path, body string) Response {
	c.t.Helper()
	response := c.Do(method, "/api/v1"+path, body)
	if response.Status >= http.StatusMultipleChoices {
		c.t.Fatalf("%s %s: %d %s", method, path, response.Status, response.Body)
	}
	return response
}

// NewKey makes a key from the body of POST /keys, and gives a client that holds it.
func (c *Client) NewKey(body string) *Client {
	c.t.Helper()
	return c.As(c.API(http.MethodPost, "/keys", body).Text("key"))
}
