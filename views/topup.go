package views

import (
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// ToppedUp says what a top-up has done to each cap that it is for.
func ToppedUp(terms *models.Terms, now models.Time) string {
	text := "Topped up until the period ends."
	if terms.Tenant.TopUp.Month > 0 {
		text += toppedUpCap(terms, now, budget.USDPerMonth, "month")
	}
	if terms.Tenant.TopUp.Day > 0 {
		text += toppedUpCap(terms, now, budget.USDPerDay, "day")
	}
	return text
}

// topUpNote says by how much the plan's caps are raised.
func topUpNote(day, month budget.Money) string {
	var raises []string
	if day > 0 {
		raises = append(raises, day.Dollars()+" more a day")
	}
	if month > 0 {
		raises = append(raises, month.Dollars()+" more in this period")
	}
	return "Until the period ends, the plan allows " + strings.Join(raises, ", and ") + "."
}

func toppedUpCap(terms *models.Terms, now models.Time, kind *budget.Kind, window string) string {
	ceilings := terms.Ceiling(now)
	ceiling, hasCeiling := ceilings.Get(kind)
	own, hasOwn := terms.Tenant.Policy.Get(kind)
	switch {
	case hasOwn && (!hasCeiling || own < ceiling):
		return " The tenant’s own cap of " + capText(own, true) + " a " + window + " still applies: change it under Budgets."
	case !hasCeiling:
		return " The plan has no cap per " + window + " to raise."
	}
	return " The cap is now " + capText(ceiling, true) + " a " + window + "."
}
