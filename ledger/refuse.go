package ledger

import (
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// refuse records a refusal. run is nil if it was a new run that was refused.
func (b *book) refuse(run *models.Run, r *request) error {
	reason := r.detail.Reason
	if reason.Measure() == budget.Charge {
		if keep := r.detail.Asked.Keep; keep > 0 {
			r.detail.Note = keep.Dollars() + " was being kept for a later step."
		}
		var err error
		if reason.Unconfirmed, err = b.unconfirmedIn(budget.KindNamed(reason.Limit).Scope, run); err != nil {
			return err
		}
	}
	if run != nil {
		run.Flags |= models.Refused
	}
	b.record(run, &models.Event{Kind: models.RefusalEvent, Name: r.task, Detail: r.detail})
	b.alertReached(run, reason, false)
	return &models.Error{Code: models.BudgetExceeded, Reason: reason, Message: refusalMessage(run, reason)}
}

// refusalMessage is for the person at the app, who may not be the one who sets the limit.
func refusalMessage(run *models.Run, reason *budget.Reason) string {
	subject := "A new run"
	if run != nil {
		subject = "A call in the run " + run.Name
	}
	message := fmt.Sprintf("%s was refused by a Farecap limit: %s.", subject, reason)
	if reason.Unconfirmed > 0 {
		message += fmt.Sprintf(" Of what is used, %s is unconfirmed: it was not charged, and an admin can release it.", reason.Unconfirmed.Dollars())
	}
	remedy := [...]string{
		budget.PerRun:   "Start a new run or session",
		budget.PerDay:   "Try again tomorrow",
		budget.PerMonth: "Wait for the next billing period",
	}[budget.KindNamed(reason.Limit).Scope]
	return fmt.Sprintf("%s %s, or ask whoever manages your budget to raise the limit.", message, remedy)
}
