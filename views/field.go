package views

import (
	"context"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
)

// Field describes one input. Value is what is stored: after a refusal, what was typed takes its place.
type Field struct {
	Name, Label, Hint  string
	Value, Placeholder string
	// Type is the input's, and text by default. Prefix and Suffix, such as "$", stand inside the box.
	Type, Autocomplete string
	Prefix, Suffix     string
	// Suggest is the id of a Suggestions list.
	Suggest string
	// Number asks a phone for its digits, and Full takes a whole row of a .fields grid.
	Number, Full bool
	// Address asks a phone for its keys for web addresses.
	Address            bool
	Required, Disabled bool
}

// Dollars makes the Field for an amount. Nil leaves it empty.
func Dollars(name, label, hint string, amount *budget.Money) Field {
	field := Field{Name: name, Label: label, Hint: hint, Prefix: "$", Number: true}
	if amount != nil {
		field.Value = moneyText(*amount)
	}
	return field
}

// moneyText writes an amount for a box: "0.50", and "1000" without the comma that could be misread.
func moneyText(amount budget.Money) string {
	return strings.NewReplacer("$", "", ",", "").Replace(amount.Dollars())
}

// Choice is one option of a Select.
type Choice struct{ Value, Label string }

func (f Field) id(ctx context.Context) string { return idOf(currentAction(ctx), f.Name) }

// isDisabled leaves a read-only admin the filters, which belong to no action.
func (f Field) isDisabled(ctx context.Context) bool {
	return f.Disabled || Who(ctx).Locked && currentAction(ctx) != ""
}

// isLoginPassword tells a person's password, which is never sent back, from a token or an API key.
// Those must come back with a refused form, or the next save would go without them.
func (f Field) isLoginPassword() bool { return f.Name == "password" || f.Name == "current_password" }

// register tells a refused form that the page has this field.
func (f Field) register(ctx context.Context) {
	if form := Refused(ctx, currentAction(ctx)); form != nil {
		form.fields = append(form.fields, f)
	}
}

func (f Field) typed(ctx context.Context) string {
	if form := Refused(ctx, currentAction(ctx)); form != nil && form.Values.Has(f.Name) && !f.isLoginPassword() {
		return form.Values.Get(f.Name)
	}
	return f.Value
}

func (f Field) problem(ctx context.Context) string {
	if form := Refused(ctx, currentAction(ctx)); form != nil && form.problems[f.Name] != "" {
		return "This " + form.withLabels(form.problems[f.Name]) + "."
	}
	return ""
}

func (f Field) checked(ctx context.Context, stored bool) bool {
	if form := Refused(ctx, currentAction(ctx)); form != nil && !f.Disabled {
		return slices.Contains(form.Values[f.Name], f.switchValue())
	}
	return stored
}

func (f Field) switchValue() string {
	if f.Value == "" {
		return "on"
	}
	return f.Value
}

func choicesOf(names []string) (choices []Choice) {
	for _, name := range names {
		choices = append(choices, Choice{name, name})
	}
	return choices
}

func (f Field) as(kind string) Field { f.Type = kind; return f }

func (f Field) saying(placeholder string) Field { f.Placeholder = placeholder; return f }

func (f Field) suggesting(list string) Field { f.Suggest = list; return f }
