package views

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Total writes a sum, to the cent: "$1,765.23".
func Total(amount budget.Money) string { return dollars(amount, 2) }

// Fare writes the amount of a run or a call, to five decimals: "$0.01562".
func Fare(amount budget.Money) string { return dollars(amount, 5) }

// dollars adds decimals for an amount that would round to nothing, so only true zero is $0.
func dollars(amount budget.Money, places int32) string {
	if amount == 0 {
		return "$0"
	}
	const exact = 9
	value := decimal.New(int64(amount), -exact).Abs()
	if value.Truncate(places).IsZero() {
		places = min(exact-int32(value.NumDigits())+2, exact)
	}
	value = value.Round(places)
	_, fraction, _ := strings.Cut(value.StringFixed(places), ".")
	text := "$" + budget.Grouped(value.IntPart()) + "." + fraction
	if amount < 0 {
		return "−" + text
	}
	return text
}

// Count writes a number with its noun: "1 run", "1,200 runs".
func Count[N int | int64](number N, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return budget.Grouped(int64(number)) + " " + noun + "s"
}

// Percent writes part as a share of whole, to one decimal, or a dash if there is no whole.
func Percent[N ~int64](part, whole N) string {
	if whole <= 0 {
		return "–"
	}
	return strings.Replace(ratio(part, whole).StringFixed(1), "-", "−", 1) + "%"
}

// Width returns part as a share of whole, from 0% to 100%, for an SVG attribute.
func Width[N ~int64](part, whole N) string {
	if whole <= 0 {
		return "0%"
	}
	return ratio(min(max(part, 0), whole), whole).Round(2).String() + "%"
}

func ratio[N ~int64](part, whole N) decimal.Decimal {
	return decimal.New(int64(part), 2).Div(decimal.NewFromInt(int64(whole)))
}

// Title turns a name such as "tool_refused" into "Tool refused".
func Title[S ~string](name S) string {
	words := []rune(strings.ReplaceAll(string(name), "_", " "))
	if len(words) == 0 {
		return ""
	}
	return strings.ToUpper(string(words[0])) + string(words[1:])
}

// Date writes a day in a zone, with its year unless that is this one: "Sep 28".
func Date(ctx context.Context, at time.Time, zone *time.Location) string {
	if at = at.In(zone); at.Year() != Who(ctx).Now.In(zone).Year() {
		return at.Format("Jan 2, 2006")
	}
	return at.Format("Jan 2")
}

// Dates writes the days from one instant to another: "Sep 1 – Sep 30".
func Dates(ctx context.Context, from, to models.Time, zone *time.Location) string {
	first := Date(ctx, from.Time(), zone)
	last := Date(ctx, to.Time(), zone)
	if first == last {
		return first
	}
	return first + " – " + last
}

// When writes an instant in the reader's zone, for a sentence: "Sep 28, 14:02 CEST".
func When(ctx context.Context, at models.Time) string {
	return moment(ctx, at, Who(ctx).Zone) + at.Time().In(Who(ctx).Zone).Format(" MST")
}

func moment(ctx context.Context, at models.Time, zone *time.Location) string {
	return fmt.Sprintf("%s, %s", Date(ctx, at.Time(), zone), at.Time().In(zone).Format("15:04"))
}

// LocalMinute is the layout of a datetime-local field.
const LocalMinute = "2006-01-02T15:04"

// TimeText writes an instant for a date or a datetime-local field, and nothing for none.
func TimeText(at models.Time, zone *time.Location, layout string) string {
	if at == 0 {
		return ""
	}
	return at.Time().In(zone).Format(layout)
}

func modelLabel(model string) string {
	if models.IsOffline(model) {
		return model + " (offline)"
	}
	return model
}
