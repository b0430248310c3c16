package views

import (
	"context"
	"fmt"
	"hash/fnv"
	"net/url"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Form is what someone typed, and what is wrong with it. Name its fields as the API does, and an
// operation's error lands beside the right one.
type Form struct {
	// Action is the path that it was sent to, which tells it from the page's other forms.
	Action string
	Values url.Values
	// Problems has a sentence for each field at fault. Message is a fault that no field shows.
	Problems map[string]string
	Message  string
}

// Text gives a field, less the spaces around it, with line ends as \n.
func (f *Form) Text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(f.Values.Get(name), "\r\n", "\n"))
}

// Checked reports whether a switch is on.
func (f *Form) Checked(name string) bool { return f.Values.Get(name) != "" }

// List gives the names in a field that separates them with commas or line ends.
func (f *Form) List(name string) (names []string) {
	for part := range strings.FieldsFuncSeq(f.Text(name), func(r rune) bool { return r == ',' || r == '\n' }) {
		if part = strings.TrimSpace(part); part != "" {
			names = append(names, part)
		}
	}
	return names
}

// Optional reads a field with one of budget's Parse functions. It is nil if empty or at fault.
func Optional[T any](f *Form, name string, parse func(string) (T, error)) *T {
	if f.Text(name) == "" {
		return nil
	}
	value, err := parse(f.Text(name))
	if err != nil {
		f.Fault(name, err.Error())
		return nil
	}
	return &value
}

// OrZero is Optional for a field where empty means zero.
func OrZero[T any](f *Form, name string, parse func(string) (T, error)) (value T) {
	if typed := Optional(f, name, parse); typed != nil {
		return *typed
	}
	return value
}

// Money reads dollars that must be given.
func (f *Form) Money(name string) budget.Money {
	if f.Text(name) == "" {
		f.Fault(name, "must not be empty")
	}
	return OrZero(f, name, budget.ParseMoney)
}

// Version gives the version of the row that the form was made from. 0 stands for a new row.
func (f *Form) Version() *int64 { return new(OrZero(f, "version", budget.ParseCount)) }

// Fault notes a problem, which reads on from the field's name: "must be a number".
func (f *Form) Fault(name, problem string) {
	if f.Problems == nil {
		f.Problems = map[string]string{}
	}
	f.Problems[name] = "This " + problem + "."
}

// Err is an error once a field is at fault.
func (f *Form) Err() error {
	if len(f.Problems) == 0 {
		return nil
	}
	return models.Errorf(models.InvalidValue, "Nothing was changed.")
}

// Refuse puts an operation's error beside the field that it names, or else above the form.
func (f *Form) Refuse(fault *models.Error) {
	if f.Values.Has(fault.Field) {
		f.Fault(fault.Field, fault.Problem)
	}
	switch f.Message = fault.Message; len(f.Problems) {
	case 0:
	case 1:
		f.Message = "Nothing was changed: 1 field needs fixing."
	default:
		f.Message = fmt.Sprintf("Nothing was changed: %d fields need fixing.", len(f.Problems))
	}
}

type actionKey struct{}

// inForm marks what is rendered next as part of the form with that action.
func inForm(ctx context.Context, action string) context.Context {
	return context.WithValue(ctx, actionKey{}, action)
}

// Refused gives the form with that action if it was just sent and refused, and otherwise nil.
func Refused(ctx context.Context, action string) *Form {
	if posted := Who(ctx).Posted; posted != nil && posted.Action == action {
		return posted
	}
	return nil
}

func currentAction(ctx context.Context) string {
	action, _ := ctx.Value(actionKey{}).(string)
	return action
}

// idOf makes an element's id from any text.
func idOf(parts ...string) string {
	hash := fnv.New64a()
	hash.Write([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("e%x", hash.Sum64())
}
