package reports

import (
	"strconv"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// costOf takes a markup off a charge.
func costOf(charge budget.Money, markup budget.Percent) budget.Money {
	const whole = 100 * budget.OnePercent
	return budget.Prorate(charge, whole, whole+markup)
}

func (r *replay) playCharge(run *pastRun, spend rules.Outside) error {
	_, err := r.tenant.Charge(r.refFor(run), spend, new(rules.Waiting))
	return run.noteAnswer(err)
}

// playOutsideHold holds the maximum cost of some spend outside the gateway, and settles it.
func (r *replay) playOutsideHold(run *pastRun, entry *models.Entry) error {
	run.peak = max(run.peak, run.was.Charge-entry.Charge+entry.Detail.Held)
	ask := rules.OutsideHold{ID: "replayed", Task: entry.Task, MaxCost: costOf(entry.Detail.Held, entry.Detail.Markup), ExpiresIn: time.Hour}
	_, err := r.tenant.HoldOutside(r.refFor(run), ask, new(rules.Waiting))
	if err == nil {
		_, err = r.tenant.SettleOutside(r.tenant.Runs[run.Name], ask.ID, entry.Cost)
	}
	return run.noteAnswer(err)
}

func isBatchLine(entry *models.Entry) bool {
	return entry.Detail.Asked.Protocol == models.ProviderBatchProtocol
}

// batchesIn groups the lines of provider batches by their hold.
func batchesIn(entries []models.Entry) map[int64][]*models.Entry {
	batches := map[int64][]*models.Entry{}
	for at := range entries {
		if entry := &entries[at]; isBatchLine(entry) {
			batches[entry.HoldID] = append(batches[entry.HoldID], entry)
		}
	}
	return batches
}

// playBatch replays a whole provider batch at its first line, since all of its lines must fit together.
func (r *replay) playBatch(run *pastRun, first *models.Entry) error {
	entries := r.batches[first.HoldID]
	if entries == nil {
		return nil
	}
	delete(r.batches, first.HoldID)
	batch := rules.ProviderBatch{Key: strconv.FormatInt(first.HoldID, 10), Task: first.Task, Model: first.Model, Markup: r.terms.Plan.Markup}
	needed := run.was.Charge - first.Charge
	for _, entry := range entries {
		held := budget.Exactly(costOf(entry.Detail.Held, entry.Detail.Markup)).Hold(batch.Markup)
		batch.Lines = append(batch.Lines, budget.Amounts{Charge: held, Tokens: entry.InputTokens + entry.Detail.OutputLimit, Turns: 1})
		needed += held
	}
	run.peak = max(run.peak, needed)
	hold, err := r.tenant.HoldBatch(r.refFor(run), &batch, new(rules.Waiting))
	if err != nil {
		return run.noteAnswer(err)
	}
	replayed := r.tenant.Runs[run.Name]
	for at, entry := range entries {
		outcome := rules.Outcome{Passes: entry.Detail.Passes, Failed: entry.Flags.Has(models.CallFailed)}
		r.tenant.BookLine(replayed, hold, &rules.BatchLine{Model: entry.Model, Held: batch.Lines[at].Charge, Outcome: outcome})
	}
	r.tenant.EndBatch(replayed, hold)
	return nil
}
