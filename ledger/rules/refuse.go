package rules

import (
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// refuse records a refusal. run is nil if it was a new run that was refused.
func (t *Tenant) refuse(run *models.Run, r *request) error {
	reason := r.detail.Reason
	scope := reason.Kind().Scope
	if reason.Measure() == budget.Charge && scope.Subject != budget.OfBalance {
		if keep := r.detail.Asked.Keep; keep > 0 {
			r.detail.Notes = []models.Note{{Kind: models.NoteKeptForLater, Number: int64(keep)}}
		}
		unconfirmed, err := t.unconfirmedIn(reason, run)
		if err != nil {
			return err
		}
		reason.Unconfirmed = unconfirmed
	}
	if run != nil {
		run.Flags |= models.Refused
	}
	t.record(run, &models.Event{Kind: models.RefusalEvent, Spender: r.payer.Spender, Name: r.task, Detail: r.detail})
	if scope.Subject == budget.OfBalance {
		return t.refuseForBalance(run, reason)
	}
	t.alertReached(run, r.payer, reason, false)
	return &models.Error{Code: models.BudgetExceeded, Reason: reason, Message: refusalMessage(run, reason, scope)}
}

// refusalMessage is for the person at the app, who may not be the one who sets the limit.
func refusalMessage(run *models.Run, reason *budget.Reason, scope budget.Scope) string {
	subject := "A new run"
	if run != nil {
		subject = "A call in the run " + run.Name
	}
	message := fmt.Sprintf("%s was refused by a Farecap limit: %s.", subject, reason)
	if reason.Unconfirmed > 0 {
		message += fmt.Sprintf(" Of what is used, %s is unconfirmed: it was not charged, and an admin can release it.", reason.Unconfirmed.Dollars())
	}
	request := "to raise the limit"
	if scope.Subject == budget.OfKey { // A key's caps can't be changed.
		request = "for a key with a higher cap"
	}
	return fmt.Sprintf("%s %s, or ask whoever manages your budget %s.", message, scope.Remedy(), request)
}
