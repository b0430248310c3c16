package gateway

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
)

// refusedFieldsKept is how long a server that refused one of our fields is not sent it again.
const refusedFieldsKept = time.Hour

// servedModel is one model at one server.
type servedModel struct{ baseURL, upstream string }

// refusedFields are the optional fields that a server was found to refuse.
type refusedFields struct {
	names []string
	at    time.Time
}

// exchange sends the request and reads the reply. If the server refuses the request because of one of our
// edits, which is never billed, it sends the request again with that put right.
func (a *attempt) exchange(ctx, upstream context.Context) (*http.Response, error) {
	model := a.candidate.model
	server := servedModel{model.Provider.BaseURL, model.Upstream}
	edit := a.edit()
	var omitted []string
	if known, found := a.refused.Get(server); found && a.now.Sub(known.at) < refusedFieldsKept {
		omitted = slices.Clip(known.names)
	}
	for knownCount := len(omitted); ; a.forgetResponse() {
		for _, field := range omitted {
			edit.Omit(field)
		}
		response, err := a.forward(upstream, edit)
		if err != nil {
			return nil, err
		}
		a.err = nil // A reply may be booked while it is received, as its tool calls are judged.
		if err = a.receive(ctx, response); err != nil {
			return response, err
		}
		switch field := a.refusedField(edit); {
		case field != "":
			omitted = append(omitted, field)
		case a.staledThinking(edit):
			edit.DropStaleThinking = true
		default:
			// Only success shows that a field was at fault: a caller can make an error say anything.
			if len(omitted) > knownCount && a.status == http.StatusOK {
				a.refused.Add(server, refusedFields{omitted, a.now})
			}
			return response, nil
		}
		response.Body.Close()
	}
}

func (a *attempt) forgetResponse() {
	a.status = 0
	a.failed = false
	a.connected.Store(false)
	a.written.Store(false)
}

// staledThinking reports whether our edits may be why Claude refused its own earlier thinking. That is signed
// over the tools and messages, and the limit that we put on a search tool can change from turn to turn.
func (a *attempt) staledThinking(edit wire.Edit) bool {
	in := a.candidate.input
	edited := in.Searches() || len(edit.Lines) > 0
	return a.status == http.StatusBadRequest && edited && !edit.DropStaleThinking && in.RefusedStaleThinking(a.body)
}

// refusedField returns the optional field that the provider's error names, if any.
func (a *attempt) refusedField(edit wire.Edit) string {
	if a.status != http.StatusBadRequest && a.status != http.StatusUnprocessableEntity {
		return ""
	}
	for _, field := range a.candidate.input.OptionalFields(edit) {
		if bytes.Contains(a.body, []byte(field)) {
			return field
		}
	}
	return ""
}

// fitVendor adapts an edit to the provider's vendor.
func (a *attempt) fitVendor(edit *wire.Edit) {
	in := a.candidate.input
	provider := &a.candidate.model.Provider
	traits := provider.Traits()
	edit.DeveloperLines = traits.DeveloperRole || provider.Protocol == catalog.Offline
	edit.NoStreamOptions = traits.RefusesStreamOptions
	if traits.CacheKeyField == "" || in.Protocol == wire.Messages || in.Protocol == wire.Embeddings {
		return
	}
	// Tenants share the admin's account, where a cache hit would tell one what another has sent.
	// The caller's own key still splits its cache, but can't name another tenant's.
	edit.CacheKeyField = traits.CacheKeyField
	edit.CacheKey = a.config.Store.Vault.Pseudonym("prompt cache " + strconv.FormatInt(a.run.TenantID, 10) + " " + in.Text(traits.CacheKeyField))
}
