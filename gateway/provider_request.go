package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/upload"
	"github.com/farecap/farecap/models"
)

const (
	// transferWithin is how long a file may take to arrive or to leave.
	transferWithin = 30 * time.Minute
	// describeWithin is how long a provider may take over a request that moves no file.
	describeWithin = time.Minute
	maxObjectBytes = 32 << 20
)

// providerAPI makes the requests to a provider that are no conversation, on one tenant's behalf.
type providerAPI struct {
	gateway *Gateway
	// model has only a name for messages and its provider, unless the request is a model's call.
	model    *catalog.Model
	tenantID int64
	// from is the app's own request, or nil.
	from *http.Request
}

func (g *Gateway) apiOf(provider *catalog.Provider, tenantID int64, from *http.Request) providerAPI {
	return providerAPI{g, &catalog.Model{Name: "files and batches", Provider: *provider}, tenantID, from}
}

func (p providerAPI) family() wire.Family { return wire.Family(p.model.Provider.Protocol) }

// dialogueOf stands for a family where only its errors or its headers matter.
func dialogueOf(family wire.Family) wire.Dialogue {
	switch family {
	case wire.Anthropic:
		return wire.Messages
	case wire.Google:
		return wire.Gemini
	}
	return wire.Chat
}

// filePath returns the path of a provider's files or, given an id and any further parts, of one of them.
func (p providerAPI) filePath(parts ...string) string {
	if p.family() == wire.Anthropic {
		return pathOf("/v1/files", parts...)
	}
	return pathOf("/files", parts...)
}

func pathOf(base string, parts ...string) string {
	for _, part := range parts {
		base += "/" + url.PathEscape(part)
	}
	return base
}

// send makes one request. body may be empty.
func (p providerAPI) send(ctx context.Context, method, path string, body upload.Body) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, joinURL(p.model.Provider.BaseURL, path), body.Reader)
	if err != nil {
		return nil, err
	}
	request.ContentLength = body.Size
	request.GetBody = nil // Without it, the transport can't resend.
	out := outbound{model: p.model, protocol: dialogueOf(p.family()), tenantID: p.tenantID, from: p.from}
	out.setHeaders(request.Header)
	request.Header.Del("Content-Type")
	if body.Reader != nil {
		request.Header.Set("Content-Type", body.ContentType)
	}
	return p.gateway.transport.RoundTrip(request)
}

// providerError is a provider's own answer to a request that it did not carry out, without its secrets.
type providerError struct {
	status int
	body   []byte
	// fault is set if the error is about the admin's account, and so is not for the caller.
	fault error
}

func (e *providerError) Error() string {
	return http.StatusText(e.status) + ": " + models.Storable(wire.ErrorMessage(e.body), maxQuoteLength)
}

func hasStatus(err error, lowest, highest int) bool {
	refusal, isRefusal := errors.AsType[*providerError](err)
	return isRefusal && lowest <= refusal.status && refusal.status <= highest
}

func isGone(err error) bool { return hasStatus(err, http.StatusNotFound, http.StatusNotFound) }

// open returns the body of a success, for the caller to close. Any other answer is a *providerError.
func (p providerAPI) open(ctx context.Context, method, path string, body upload.Body) (*http.Response, error) {
	answer, err := p.send(ctx, method, path, body)
	if err != nil {
		return nil, p.unreachable(err)
	}
	if answer.StatusCode < http.StatusMultipleChoices {
		return answer, nil
	}
	defer answer.Body.Close()
	if isRedirect(answer.StatusCode) {
		return nil, p.unreachable(errors.New(answer.Status))
	}
	refusal := &providerError{status: answer.StatusCode, body: readError(answer, &p.model.Provider)}
	refusal.fault = p.gateway.accountFailure(ctx, p.model, refusal.status, refusal.body)
	return nil, refusal
}

func (p providerAPI) unreachable(cause error) error {
	fault := models.Note{Kind: models.NoteUnreachable, Subject: p.model.Name}.AsError(models.ProviderUnreachable, "")
	fault.Cause = cause
	return fault
}

// exchange sends a body, and reads the object that comes back.
func (p providerAPI) exchange(ctx context.Context, method, path string, body upload.Body) ([]byte, error) {
	answer, err := p.open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	var object buffer
	if err = object.readAll(answer.Body, answer.ContentLength, maxObjectBytes); err != nil {
		return nil, p.unreachable(err)
	}
	return object.bytes, nil
}

// ask is exchange for a request with no body.
func (p providerAPI) ask(ctx context.Context, method, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, describeWithin)
	defer cancel()
	return p.exchange(ctx, method, path, upload.Body{})
}

// download passes a body of any size to read.
func (p providerAPI) download(ctx context.Context, path string, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, transferWithin)
	defer cancel()
	answer, err := p.open(ctx, http.MethodGet, path, upload.Body{})
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	return read(providerBody{answer.Body, p})
}

// providerBody blames the provider for a body that breaks off.
type providerBody struct {
	io.Reader
	api providerAPI
}

func (b providerBody) Read(into []byte) (int, error) {
	n, err := b.Reader.Read(into)
	if err != nil && err != io.EOF { //nolint:errorlint // Only the bare error is a reader's proper end.
		err = b.api.unreachable(err)
	}
	return n, err
}
