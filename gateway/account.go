package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// maxQuoteLength bounds the part of a provider's error that goes into a message of ours.
const maxQuoteLength = 300

// accountFailure returns nil unless a provider's error is about the admin's key, balance or quota. Then it alerts
// the admin, who alone may read the provider's words, and returns the error for the caller. body has been scrubbed.
func (g *Gateway) accountFailure(ctx context.Context, model *catalog.Model, status int, body []byte) error {
	provider := &model.Provider
	if !provider.IsAccountError(status, wire.ErrorObject(body)) {
		return nil
	}
	message := quoteError(status, body)
	g.alertAbout(context.WithoutCancel(ctx), provider.Name+" account",
		fmt.Sprintf("The provider %s refuses your account, so calls to %s fail. It says: %s", provider.Name, model.Name, message))
	fault := models.Note{Kind: models.NoteAccountError, Subject: model.Name}.AsError(models.ProviderUnreachable, "")
	fault.Cause = fmt.Errorf("%w: %s", errRefused, message)
	return fault
}

// quoteError returns the message in a scrubbed error, shortened. A secret may show only once the message is unescaped.
func quoteError(status int, body []byte) string {
	message := cmp.Or(wire.ErrorMessage(body), http.StatusText(status))
	return models.Storable(secrets.ReplaceAllString(message, redaction), maxQuoteLength)
}
