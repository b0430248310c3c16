package ledger

import (
	"context"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// KeepRefusalsFor is how long the events of refused calls and tool calls are kept.
const KeepRefusalsFor = 90 * 24 * time.Hour

// PruneRefusals deletes the events of old refusals. No total is made from them, and their runs keep their flags.
func (l *Ledger) PruneRefusals(ctx context.Context) error {
	oldest := models.FirstID(l.store.Clock.Now().Add(-KeepRefusalsFor))
	// The condition on kind is word for word that of the index events_refused.
	return store.DeleteInBatches(ctx, l.store, "events", "kind IN ('refusal', 'busy', 'tool_refusal') AND id < ?", oldest)
}
