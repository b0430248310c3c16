package steps

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/farecap/farecap/models/store"
)

// Progress is how far a run has come.
type Progress struct {
	Stage string `json:"stage"`
	Done  int    `json:"done,omitzero"`
	Of    int    `json:"of,omitzero"`
	// Tool is the one that an agent is calling.
	Tool string `json:"tool,omitzero"`
}

// Report stores and signals progress. It is only for show, so a failure doesn't stop the work.
func (r *Run) Report(ctx context.Context, progress Progress) {
	text, err := json.Marshal(progress)
	if err == nil {
		err = r.Store.Write.WithContext(ctx).Exec("UPDATE workflow_runs SET progress = ? WHERE id = ?", string(text), r.ID).Error
	}
	if err != nil {
		slog.Debug("saving a run's progress", "error", err)
	}
	r.Store.Publish(store.Progressed, r.Terms.Tenant.ID)
}

// Count reports the start of a stage with that many parts. Call tick, from any goroutine, as each ends.
func (r *Run) Count(ctx context.Context, stage string, parts int) (tick func()) {
	const gap = 200 * time.Millisecond
	var mu sync.Mutex
	progress := Progress{Stage: stage, Of: parts}
	reported := time.Now()
	r.Report(ctx, progress)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		progress.Done++
		if time.Since(reported) >= gap {
			reported = time.Now()
			r.Report(ctx, progress)
		}
	}
}
