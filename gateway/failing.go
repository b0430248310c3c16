package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	// failuresToAlert is how many of a provider's calls must fail in a row on one node before the admin is told.
	failuresToAlert = 10
	// alertFailingEvery is how often that alert is repeated while the provider goes on failing.
	alertFailingEvery = time.Hour
)

// alertIfFailing tells the admin of a provider that keeps failing.
func (g *Gateway) alertIfFailing(ctx context.Context, model *catalog.Model, streak int) {
	if streak == 0 || streak%failuresToAlert != 0 {
		return
	}
	g.alertAbout(ctx, model.Provider.Name, fmt.Sprintf("The last %d calls to the provider %s have failed, the latest on %s. A call that fails before any output is not charged.",
		streak, model.Provider.Name, model.Name))
}

// alertAbout raises an alert about a provider, unless there has just been one on the same subject.
func (g *Gateway) alertAbout(ctx context.Context, subject, message string) {
	s := g.config.Store
	err := store.Raise(s.Write.WithContext(ctx), models.Alert{
		Type: models.ProviderFailing, Critical: true, At: s.Clock.Now(),
		Once: fmt.Sprint(subject, " ", s.Clock().Truncate(alertFailingEvery).Unix()), Message: message,
	})
	if err != nil {
		slog.Warn("a provider is failing, and the alert could not be stored", "provider", subject, "cause", err)
		return
	}
	s.Publish(store.Alerted, 0)
}
