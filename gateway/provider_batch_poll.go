package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// ProviderBatchJob follows one provider batch, by its key, until its lines are booked.
const ProviderBatchJob jobs.Kind = "provider_batch"

const (
	// A batch is polled after a tenth of its age, within these bounds.
	minPollGap = time.Second
	maxPollGap = time.Minute
	// pollFailuresToAlert failures in a row take about a minute.
	pollFailuresToAlert = 5
	// giveUpAfter is how long a batch that can't be read keeps its hold.
	giveUpAfter = 7 * 24 * time.Hour
)

// PollBatch is the handler of ProviderBatchJob. It is safe to repeat from any point.
func (g *Gateway) PollBatch(ctx context.Context, job jobs.Job) (next time.Time, err error) {
	s := g.config.Store
	batch, err := store.First[providerBatch](s.Read.WithContext(ctx).Where("key = ? AND ended = 0", job.Key), "batch")
	if models.Is(err, models.NotFound) {
		return time.Time{}, nil
	}
	if err != nil {
		return next, err
	}
	age := s.Clock.Now().Sub(batch.Created)
	err = g.advanceBatch(ctx, &batch)
	switch {
	case err == nil || ctx.Err() != nil:
	case age > giveUpAfter:
		g.alertAbout(ctx, "batch "+batch.Key, fmt.Sprintf("Farecap has given up on the batch %s at the provider %s, and has released its hold. "+
			"Any of its %d lines that the provider bills you for were not charged. It failed with: %v", batch.ID, batch.Provider, batch.Lines, err))
		err = g.discardBatch(ctx, &batch, providerAPI{})
	case job.Failures >= pollFailuresToAlert:
		g.alertAbout(ctx, batch.Provider+" batches", fmt.Sprintf("Batches at the provider %s can't be read, so they are not booked yet: %v", batch.Provider, err))
	}
	return s.Clock().Add(min(max(age/10, minPollGap), maxPollGap)), err
}

func (g *Gateway) advanceBatch(ctx context.Context, b *providerBatch) error {
	api, err := g.apiNamed(ctx, b.Provider, b.TenantID, nil)
	if err != nil {
		return err
	}
	if b.ID == "" {
		if err = g.findLostBatch(ctx, b, api); err != nil || b.ID == "" {
			return err
		}
	}
	object, err := api.ask(ctx, http.MethodGet, b.path())
	if err != nil {
		return err
	}
	status := b.format().Status(object)
	if status.Ended {
		return g.bookBatch(ctx, b, api, object)
	}
	if _, err = g.noteProgress(ctx, b, object); err != nil || status.Cancelling {
		return err
	}
	unwanted, err := g.isUnwanted(ctx, b)
	if unwanted {
		_, err = api.ask(ctx, http.MethodPost, b.path("cancel"))
	}
	return err
}

// isUnwanted reports whether a batch must be cancelled: its run was stopped, its tenant is blocked, or its
// caller was never told of it, and so has probably sent it again.
func (g *Gateway) isUnwanted(ctx context.Context, b *providerBatch) (bool, error) {
	terms, err := g.config.Tenants.Terms(ctx, b.TenantID)
	if err != nil {
		return false, err
	}
	run, err := ledger.FindRun(g.config.Store.Current(ctx), b.TenantID, b.Run)
	return run.Status == models.Stopped || terms.Blocked() != nil || g.submitterIsDead(b), err
}

func (g *Gateway) submitterIsDead(b *providerBatch) bool {
	return b.Submitting != 0 && g.config.Store.Clock.Now().Sub(b.Submitting) > submitterDeadAfter
}

func (g *Gateway) pollSoon(ctx context.Context, b *providerBatch) error {
	s := g.config.Store
	defer s.Publish(store.Queued, b.TenantID)
	return s.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return jobs.Put(tx, ProviderBatchJob, b.Key, s.Clock()) })
}

// WatchBatches has a batch polled, and so cancelled, as soon as its run is stopped or its tenant blocked. It returns when ctx ends.
func (g *Gateway) WatchBatches(ctx context.Context) {
	s := g.config.Store
	changed := make(chan struct{}, 1)
	defer s.Subscribe(store.Controlled, func(int64) { store.Nudge(changed) })()
	defer s.Subscribe(store.Refreshed, func(int64) { store.Nudge(changed) })()
	for pace := time.Tick(minPollGap); ; {
		select {
		case <-ctx.Done():
			return
		case <-pace:
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		if err := g.pollUnwanted(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("a stopped run's batches will be cancelled only at their next poll", "cause", err)
		}
	}
}

func (g *Gateway) pollUnwanted(ctx context.Context) error {
	var open []providerBatch
	errs := []error{g.config.Store.Read.WithContext(ctx).Omit("prices").Where("ended = 0 AND id <> ''").Find(&open).Error}
	for at := range open {
		batch := &open[at]
		unwanted, err := g.isUnwanted(ctx, batch)
		if unwanted && !batch.format().Status([]byte(batch.Object)).Cancelling {
			err = g.pollSoon(ctx, batch)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
