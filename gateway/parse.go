package gateway

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// parse reads an app's headers and body. The call that it returns refers to the bytes in body.
func (g *Gateway) parse(to *caller, actor models.Actor, ticket *admission.Ticket, body *buffer) (*call, error) {
	r := to.request
	headers, err := g.readHeaders(r, actor)
	if err != nil {
		return nil, err
	}
	if err = g.readBody(to, ticket, body); err != nil {
		return nil, err
	}
	request, err := scanWithin(ticket, to.protocol, body.bytes, to.counting)
	if err != nil {
		return nil, err
	}
	request.Address(r.URL.Path)
	if headers.run.User == "" {
		headers.run.User = userIn(request.Text)
	}
	c := g.appCall(to, headers, ticket, askedBy(request))
	c.request = request
	c.scanned = append(c.scanned, request)
	return c, nil
}

// callHeaders is what an app's key and headers say of its call.
type callHeaders struct {
	run   ledger.RunRef
	task  string
	terms *models.Terms
}

func (g *Gateway) readHeaders(r *http.Request, actor models.Actor) (headers callHeaders, err error) {
	headers.run, err = runFrom(r.Header, actor)
	if err != nil {
		return headers, err
	}
	headers.task = r.Header.Get("Farecap-Task")
	if headers.task != "" {
		if err = models.CheckName("Farecap-Task", headers.task); err != nil {
			return headers, err
		}
	}
	headers.terms, err = g.termsFor(r, actor)
	if err == nil {
		headers.run.TenantID = headers.terms.Tenant.ID
	}
	return headers, err
}

func (g *Gateway) appCall(to *caller, headers callHeaders, ticket *admission.Ticket, asked models.Asked) *call {
	c := g.newCall(headers.terms, headers.run, headers.task, asked)
	c.caller = to
	c.ticket = ticket
	c.trusted = headers.run.Caller.Kind == models.ServiceKey
	return c
}

func askedBy(request *wire.Request) models.Asked {
	return models.Asked{
		Protocol: request.Protocol.Endpoint().Name, Model: models.Storable(request.Model, models.MaxNameLength),
		Output: request.Output, NoLimit: request.NoLimit,
	}
}

// sessionHeaders are those in which coding agents name their session: Claude Code, Codex and OpenCode.
var sessionHeaders = [...]string{"X-Claude-Code-Session-Id", "Session-Id", "Session_id", "X-Session-Id"}

func runFrom(header http.Header, actor models.Actor) (run ledger.RunRef, err error) {
	run.Name = header.Get("Farecap-Run")
	run.User = header.Get("Farecap-User")
	run.Parent = header.Get("Farecap-Parent-Run")
	if run, err = run.As(actor); err != nil {
		return run, err
	}
	if run.Parent != actor.Run { // A run key that names its own run as the parent starts a child.
		run.Name = cmp.Or(run.Name, actor.Run)
	}
	for at := 0; run.Name == "" && at < len(sessionHeaders); at++ {
		run.Name = header.Get(sessionHeaders[at])
	}
	run.SingleCall = run.Name == ""
	if run.SingleCall {
		run.Name = ledger.NewRunName()
	}
	if text := header.Get("Farecap-Cap-Usd"); text != "" {
		limit, err := budget.ParseMoney(text)
		if err != nil {
			return run, models.Invalid("Farecap-Cap-Usd", "%v", err)
		}
		run.Cap = &limit
	}
	if run.Parent != "" {
		if err = models.CheckID("Farecap-Parent-Run", run.Parent); err != nil {
			return run, err
		}
	}
	return run, models.CheckID("Farecap-Run", run.Name)
}

// userIn returns the end user that a request's body names, or nothing. The field is meant for the provider,
// so one that would not do as a name is made into one, and never refused.
func userIn(text func(field string) string) string {
	for _, field := range [...]string{"safety_identifier", "user"} {
		if user := strings.TrimSpace(text(field)); user != "" {
			return strings.TrimSpace(strings.Map(replaceControl, models.Storable(user, models.MaxNameLength)))
		}
	}
	return ""
}

func replaceControl(char rune) rune {
	if unicode.IsControl(char) {
		return unicode.ReplacementChar
	}
	return char
}

func (g *Gateway) readBody(to *caller, ticket *admission.Ticket, body *buffer) (err error) {
	r := to.request
	// The server lifts this deadline once the body has been read.
	_ = http.NewResponseController(to.w).SetReadDeadline(time.Now().Add(g.timeouts.caller))
	source := ticket.Count(r.Body)
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		var unpacked *gzip.Reader
		unpacked, err = gzip.NewReader(io.LimitReader(source, g.config.MaxBody))
		source = ticket.Count(unpacked)
	default:
		return models.Errorf(models.InvalidRequest, "Send the request uncompressed, or as gzip.")
	}
	if err == nil {
		err = body.readAll(source, r.ContentLength, g.config.MaxBody)
	}
	switch {
	case errors.Is(err, errTooLong):
		return models.Errorf(models.TooLarge, "A request may have at most %d bytes.", g.config.MaxBody)
	case models.Is(err, models.RateLimited):
		return err
	case err != nil:
		return models.Errorf(models.InvalidRequest, "The request's body could not be read to its end.")
	}
	return nil
}
