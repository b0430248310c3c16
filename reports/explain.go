package reports

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// explainEntry tells what was unusual about an entry. It names charges only, never costs.
func explainEntry(entry *models.Entry) string {
	switch entry.Kind {
	case models.CreditEntry:
		return sentences(explainCredit(entry), entry.Detail.Note)
	case models.GrantEntry:
		return sentences(entry.Granted.Dollars()+" of prepaid credit was added"+by(&entry.Detail)+".", entry.Detail.Note)
	case models.ExpiryEntry:
		return (-entry.Granted).Dollars() + " of prepaid credit expired."
	case models.WithdrawalEntry:
		if entry.Granted > 0 {
			return sentences(entry.Granted.Dollars()+" of prepaid credit was reinstated.", entry.Detail.Note)
		}
		return sentences((-entry.Granted).Dollars()+" of prepaid credit was withdrawn"+by(&entry.Detail)+".", entry.Detail.Note)
	case models.ReleaseEntry:
		return (-entry.Unconfirmed).Dollars() + " of unconfirmed spend was released" + by(&entry.Detail) + ", to the day and period of its call."
	}
	return sentences(waited(&entry.Detail), decided(entry), cutShort(&entry.Detail), noted(&entry.Detail), ended(entry))
}

func explainCredit(entry *models.Entry) string {
	amount := entry.Credited + entry.Granted
	switch {
	case amount < 0:
		return "A credit of " + (-amount).Dollars() + " was reversed" + by(&entry.Detail) + "."
	case entry.Granted > 0:
		return "Credited " + amount.Dollars() + by(&entry.Detail) + ", of which " + entry.Granted.Dollars() + " went back to the grants that paid for the run."
	}
	return "Credited " + amount.Dollars() + by(&entry.Detail) + "."
}

func decided(entry *models.Entry) string {
	detail := &entry.Detail
	flags := entry.Flags
	switch {
	case detail.Reason == nil && detail.WouldUse != "":
		return "With limits enforced, this would have been sent to " + detail.WouldUse + ", by its route."
	case detail.Reason == nil:
		return ""
	}
	because := ": " + detail.Reason.Shortfall() + "."
	if detail.Reason.Subject != "" || detail.Reason.Kind() != nil && detail.Reason.Kind().Scope.IsRate() {
		because = ", for " + reasonWithUser(detail.Reason, entry.UserLabel).Name() + because
	}
	lowered := budget.Grouped(detail.OutputLimit) + " tokens"
	switch {
	case flags.Has(models.WouldRefuse):
		return "Enforcing would have refused this" + because
	case flags.Has(models.WouldChange) && detail.WouldUse != "":
		return "Enforcing would have switched to " + detail.WouldUse + because
	case flags.Has(models.WouldChange):
		return "Enforcing would have lowered the output limit" + because
	case detail.Reason.Model == entry.Model:
		return "Lowered the output limit to " + lowered + because
	case flags.Has(models.Trimmed):
		return "Switched to " + entry.Model + ", with a limit of " + lowered + because
	}
	return "Switched to " + entry.Model + because
}

// noted writes a row's notes as sentences.
func noted(detail *models.Detail) string {
	var all []string
	for _, note := range detail.Notes {
		all = append(all, note.String())
	}
	return sentences(append(all, detail.Note)...)
}

func cutShort(detail *models.Detail) string {
	if !detail.Cut {
		return ""
	}
	return "The answer was cut at Farecap's output limit of " + budget.Grouped(detail.OutputLimit) + " tokens. " +
		"For longer answers, raise the cap or the policy's output limits."
}

func ended(entry *models.Entry) string {
	unconfirmed := entry.Unconfirmed.Dollars() + " was left unconfirmed: not charged, but counted against the caps until released."
	switch flags := entry.Flags; {
	case flags.Has(models.Cached):
		return "Answered from the cache, which saved " + entry.Saved.Dollars() + "."
	case flags.Has(models.Correction) && flags.Has(models.CallFailed):
		return "An interrupted call ended after all. Nothing is charged."
	case flags.Has(models.Correction):
		return "The usage of an interrupted call arrived after all."
	case flags.Has(models.CallFailed) && entry.Unconfirmed > 0 && hasNote(entry, models.NoteUntranslatable):
		return "The call failed, and its usage of " + unconfirmed
	case flags.Has(models.CallFailed) && !flags.Has(models.Estimated) && entry.Unconfirmed > 0:
		return "The call failed. After many such calls in one day, its possible cost of " + unconfirmed
	case flags.Has(models.CallFailed) && !flags.Has(models.Estimated):
		return "The call failed, so nothing is charged."
	case flags.Has(models.Interrupted):
		return "Farecap stopped while the call was in progress, so its hold of " + unconfirmed + " Farecap releases such holds 15 minutes after the call began."
	case flags.Has(models.Overrun) && entry.Kind == models.ChargeEntry && entry.HoldID == 0: // Its note says why.
		return ""
	case flags.Has(models.Overrun) && entry.Kind == models.ChargeEntry:
		return "It cost more than its hold. Only the hold is charged, and " + unconfirmed
	case flags.Has(models.Overrun) && entry.Detail.CachedPrefix > 0:
		return "The call fitted the run's cap only with its prompt cached, and the provider's cache missed. Only the hold is charged, and " + unconfirmed
	case flags.Has(models.Overrun):
		return "The provider reported more than was held. Only the hold is charged, and " + unconfirmed
	case flags.Has(models.Estimated) && entry.Unconfirmed > 0:
		return "This is an estimate. Another " + unconfirmed
	case flags.Has(models.Estimated):
		return "This is an estimate."
	}
	return ""
}

func waited(detail *models.Detail) string {
	if detail.WaitedMS == 0 {
		return ""
	}
	took := time.Duration(detail.WaitedMS) * time.Millisecond
	if took > time.Second {
		took = took.Round(100 * time.Millisecond)
	}
	return fmt.Sprintf("Waited %s for other calls to end.", took)
}

func explainEvent(event *models.Event) string {
	detail := &event.Detail
	switch event.Kind {
	case models.RefusalEvent, models.ToolRefusalEvent:
		return sentences("Refused by "+refusedBy(event)+": "+detail.Reason.Shortfall()+".", noted(detail))
	case models.BusyEvent:
		return sentences(noted(detail), waited(detail))
	case models.ApprovedEvent:
		return sentences("Approved"+by(detail)+".", detail.Note)
	case models.DeniedEvent:
		return sentences("Denied"+by(detail)+".", detail.Note)
	case models.LimitsEvent:
		return explainLimits(detail)
	case models.StatusEvent:
		return sentences(explainStatus(event), noted(detail))
	}
	if detail.Reason != nil {
		return "Enforcing would have refused this: " + detail.Reason.Shortfall() + "."
	}
	return ""
}

// refusedBy names the limit that refused a call, and whose it is.
func refusedBy(event *models.Event) string {
	return reasonWithUser(event.Detail.Reason, event.UserLabel).Name()
}

// reasonWithUser returns a copy of a reason with the end user's name, which a reason doesn't store.
func reasonWithUser(stored *budget.Reason, user string) *budget.Reason {
	reason := *stored
	if reason.Subject == budget.OfUser && reason.Owner == "" {
		reason.User = user
	}
	return &reason
}

func explainLimits(detail *models.Detail) string {
	if detail.Limits == nil {
		return "Limits were reset to the policy's" + by(detail) + "."
	}
	var changes []string
	for _, limit := range detail.Limits.List() {
		changes = append(changes, limit.Name+" to "+limit.Measure.Words(limit.Max))
	}
	return "Set " + strings.Join(changes, " and ") + by(detail) + "."
}

func explainStatus(event *models.Event) string {
	detail := &event.Detail
	status := models.RunStatus(event.Name)
	verb := strings.ToUpper(event.Name[:1]) + event.Name[1:]
	switch {
	case status == models.Running && detail.Reason != nil:
		return "Enforcing would have refused this run: " + detail.Reason.String() + "."
	case status == models.Running:
		verb = "Resumed"
	case detail.Reason != nil:
		return verb + ": " + detail.Reason.String() + "."
	}
	return verb + by(detail) + "."
}

func by(detail *models.Detail) string {
	if detail.By == "" || detail.By == models.Farecap.Name {
		return ""
	}
	return " by " + models.ShownName(detail.By)
}

func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(sentence string) bool { return sentence == "" }), " ")
}
