package views

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/budget"
)

// Form is what someone typed, and what is wrong with it. Name its fields as the API does, and an
// operation's error appears beside the right one.
type Form struct {
	// Action is the path that it was sent to, which tells it from the page's other forms.
	Action string
	Values url.Values
	// Message is an error that is about no one field.
	Message string
	// Trial is set if the form was only tried out.
	Trial *Trial
	// SavedAt is the path of the page that shows what is stored, if that is known.
	SavedAt string

	// problems read on from the name of each field at fault: "must be a number".
	problems map[string]string
	// fields are those that the page has for this form, in order. Rendering the page notes them.
	fields []Field
	// conflict says that the operation found a conflict, and overtaken that it is someone else's save.
	conflict, overtaken bool
	// blocked says that a halt or a suspension refused the operation.
	blocked bool
}

// Text returns a field, less the spaces around it, with line ends as \n.
func (f *Form) Text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(f.Values.Get(name), "\r\n", "\n"))
}

// Checked reports whether a switch is on.
func (f *Form) Checked(name string) bool { return f.Values.Get(name) != "" }

// YesOrNo reads a choice of "true" or "false". It is nil if neither was made.
func (f *Form) YesOrNo(name string) *bool {
	if f.Text(name) == "" {
		return nil
	}
	return new(f.Text(name) != "false")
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

// Version returns the version of the row that the form was made from. 0 stands for a new row.
func (f *Form) Version() *int64 { return new(OrZero(f, "version", budget.ParseCount)) }

// VersionOf is Version for a form that edits only part of a row, and that names the part with BasedOn.
// If only the rest of the row has changed since, it returns the row's current version.
func VersionOf[T any](f *Form, current int64, part T) *int64 {
	if f.Text("based_on") == Fingerprint(part) {
		return &current
	}
	return f.Version()
}

// Fingerprint is the same for two values with the same JSON.
func Fingerprint[T any](value T) string {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // What forms show is stored as JSON too.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

type actionKey struct{}

// inForm marks what is rendered next as part of the form with that action.
func inForm(ctx context.Context, action string) context.Context {
	return context.WithValue(ctx, actionKey{}, action)
}

// Refused returns the form with that action if it was just sent and refused, and otherwise nil.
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
