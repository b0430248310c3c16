package rules

import (
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// ProviderBatch asks to hold the worst case of many calls, which a provider will make in its own time.
type ProviderBatch struct {
	// Key is the batch's own, which no other has.
	Key, Task, Model string
	// Lines has what each of its calls needs, at that Markup.
	Lines  []budget.Amounts
	Markup budget.Percent
	// OffersTools says that some line offers the model tools.
	OffersTools bool
}

// BatchLine is one call of a provider batch that has ended.
type BatchLine struct {
	Model       string
	Held        budget.Money
	OutputLimit int64
	Outcome     Outcome
}

func batchRef(key string) string { return "provider batch " + key }

// HoldBatch holds all of a batch's lines, or none. A refusal says how many would fit.
func (t *Tenant) HoldBatch(ref RunRef, batch *ProviderBatch, waiting *Waiting) (*models.Hold, error) {
	if _, err := t.admitPayer(&ref); err != nil {
		return nil, err
	}
	if batch.OffersTools && t.enforcement().Refuses {
		run, err := t.enter(ref)
		if err != nil {
			return nil, err
		}
		if t.judgesTools(run, t.InheritedLimits(run)) {
			t.finishSingleCall(run)
			return nil, models.Errorf(models.InvalidRequest, "This batch offers tools. Farecap can't apply this run's limits, approvals and prices "+
				"for tools to a batch's results, so send those requests one by one.")
		}
	}
	ask := durableAsk{task: batch.Task, model: batch.Model, durable: models.NewDurable(batchRef(batch.Key), &t.Terms.Plan), explain: batch.howManyFit}
	ask.durable.Lines = int64(len(batch.Lines))
	ask.durable.Markup = batch.Markup
	for _, line := range batch.Lines {
		ask.needs.Add(line)
		ask.needs.Charge = min(ask.needs.Charge, budget.MaxMoney)
	}
	return t.holdDurably(ref, ask, waiting)
}

func (b *ProviderBatch) howManyFit(limits []budget.Limit) string {
	var needs budget.Amounts
	var fitting int64
	for _, line := range b.Lines {
		needs.Add(line)
		if budget.Decide(limits, budget.Ask{Amounts: needs}).Verdict == budget.Refuse {
			break
		}
		fitting++
	}
	return fmt.Sprintf("The first %s of the batch's %s lines would fit. Lower output limits would make room for more.",
		budget.Grouped(fitting), budget.Grouped(int64(len(b.Lines))))
}

// BatchHold returns a provider batch's hold, once all that its entries need is loaded. It is nil if the hold has ended.
func (t *Tenant) BatchHold(run *models.Run, key string) (*models.Hold, error) {
	hold := t.durableHold(run, batchRef(key))
	if hold == nil {
		return nil, nil
	}
	return hold, t.needRowsOf(run, hold.Spender, hold.Owners.Makers)
}

// BookLine books one line under its batch's hold, which stays whole until EndBatch. The caller books each line once.
func (t *Tenant) BookLine(run *models.Run, hold *models.Hold, line *BatchLine) {
	authorization := authorizationOf(hold, line.Held)
	authorization.Hold.Model = label(line.Model)
	authorization.detail.OutputLimit = line.OutputLimit
	authorization.detail.Asked = models.Asked{Protocol: models.ProviderBatchProtocol}
	t.postUnder(run, hold, authorization.Price(&line.Outcome))
}

// EndBatch gives back a provider batch's hold.
func (t *Tenant) EndBatch(run *models.Run, hold *models.Hold) {
	t.DropHold(hold)
	if hold.Durable.SingleCall {
		t.goIdle(run)
	}
}
