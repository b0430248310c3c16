package rules

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

func (t *Tenant) enforcement() models.Enforcement { return t.Terms.Plan.Enforcement() }

// observe allows a request as it was asked. The flags say what enforcing would have done to it.
func (t *Tenant) observe(run *models.Run, r *request, limits []budget.Limit) (budget.Decision, models.Flags) {
	decision, would := budget.Observe(limits, r.Ask)
	if decision.Verdict == budget.Go {
		t.countRun(run)
	}
	if r.throttled.Verdict == budget.Refuse {
		would = r.throttled
	}
	return decision, r.observed(would)
}

func (r *request) observed(would budget.Decision) models.Flags {
	r.detail.Reason = would.Reason
	switch {
	case would.Verdict == budget.Refuse:
		return models.WouldRefuse
	case would.Option > 0:
		r.detail.WouldUse = r.Options[would.Option].Model
	case would.Reason == nil:
		if !would.Unlimited {
			r.enforcedOutput = would.Output
		}
		return 0
	}
	return models.WouldChange
}

// noteIfLongerThanEnforced flags an observed answer that the output limit would have cut, which is known only once it has ended.
func (a *Authorization) noteIfLongerThanEnforced(entry *models.Entry) {
	allowed := a.enforcedOutput*a.Bound.Choices + a.Bound.ExtraOutput
	if a.enforcedOutput > 0 && entry.OutputTokens > allowed && !entry.Flags.Has(models.WouldRefuse) {
		entry.Flags |= models.WouldChange
		entry.Detail.Notes = storableNotes(entry.Detail.Notes, models.Note{Kind: models.NoteWouldCut, Number: a.enforcedOutput})
	}
}
