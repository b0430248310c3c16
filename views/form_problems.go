package views

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/farecap/farecap/models"
)

// Fault notes a field's problem, unless it has one. It reads on from the field's name: "must be a number".
func (f *Form) Fault(name, problem string) {
	if f.problems == nil {
		f.problems = map[string]string{}
	}
	f.problems[name] = cmp.Or(f.problems[name], problem)
}

var errBadFields = models.Errorf(models.InvalidValue, "Nothing was changed.")

// Err is an error once a field is at fault.
func (f *Form) Err() error {
	if len(f.problems) == 0 {
		return nil
	}
	return errBadFields
}

// Refuse puts each of an operation's errors beside the field that it names, or else above the form.
func (f *Form) Refuse(err error) {
	for _, fault := range models.FieldErrors(err) {
		f.Fault(fault.Field, fault.Problem)
	}
	first := models.AsError(err)
	f.conflict = first.Code == models.Conflict
	f.blocked = first.Code == models.TenantSuspended
	if first.Field == "" && first != errBadFields {
		f.Message = first.Message
	}
}

// OmitBlockedReason shortens the message of a form that a halt or a suspension refused, for a page
// whose banner already gives that reason.
func (f *Form) OmitBlockedReason() {
	if f.blocked {
		f.Message = "That can’t be done while calls are blocked."
	}
}

// headline says why the form was refused.
func (f *Form) headline() string {
	switch {
	case f.overtaken:
		return "Someone else changed this since you opened it, or you did in another tab. What you typed is still here, and is not saved."
	case f.Message != "" || len(f.problems) == 0:
		return f.withLabels(f.Message)
	case len(f.problems) == 1:
		return "Nothing was changed: 1 field needs fixing."
	}
	return fmt.Sprintf("Nothing was changed: %d fields need fixing.", len(f.problems))
}

// summary lists every problem under its field's label. One whose field is not on the page has no link.
func (f *Form) summary() (lines []Link) {
	unlisted := maps.Clone(f.problems)
	for _, field := range f.fields {
		if problem, found := unlisted[field.Name]; found {
			lines = append(lines, Link{"#" + idOf(f.Action, field.Name), field.Label + " " + f.withLabels(problem) + "."})
			delete(unlisted, field.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		lines = append(lines, Link{Label: Title(plainLimits(name)) + " " + f.withLabels(unlisted[name]) + "."})
	}
	return lines
}

var apiName = regexp.MustCompile(`\b[a-z]+(_[a-z0-9]+)+\b`)

// withLabels replaces the API's names of fields in a sentence with the labels that the page has for them.
func (f *Form) withLabels(sentence string) string {
	return apiName.ReplaceAllStringFunc(plainLimits(sentence), func(name string) string {
		if at := slices.IndexFunc(f.fields, func(field Field) bool { return field.Name == name }); at >= 0 {
			return "“" + f.fields[at].Label + "”"
		}
		return name
	})
}

// marksEveryProblem reports whether all that is wrong shows beside the form's fields.
func (f *Form) marksEveryProblem() bool {
	return f.Message == "" && !slices.ContainsFunc(f.summary(), func(line Link) bool { return line.Href == "" })
}
