package panel_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// htmlForm is a form as a page has it, and as a browser would send it.
type htmlForm struct {
	action   string
	controls []control
}

// control is one field. kind is its type, or "select" or "textarea".
type control struct {
	name, kind, value string
	options           []string
	unchecked         bool
}

func (s *site) parse(answer apptest.Response) *goquery.Document {
	page, err := goquery.NewDocumentFromReader(strings.NewReader(answer.Body))
	testkit.Must(s.t, err)
	return page
}

// formIn finds the form with that action.
func (s *site) formIn(answer apptest.Response, action string) htmlForm {
	s.t.Helper()
	element := s.parse(answer).Find("form[method=post]").FilterFunction(func(_ int, form *goquery.Selection) bool {
		return form.AttrOr("action", "") == action
	})
	if element.Length() != 1 {
		s.t.Fatalf("%d forms go to %s in a page with status %d", element.Length(), action, answer.Status)
	}
	form := htmlForm{action: action}
	for _, field := range element.Find("input, select, textarea").Not("[disabled]").EachIter() {
		form.controls = append(form.controls, controlOf(field))
	}
	return form
}

// form opens a page, and finds the form that goes to the same path.
func (s *site) form(who visitor, path string) htmlForm {
	s.t.Helper()
	return s.formIn(who.send(http.MethodGet, path, nil), path)
}

func controlOf(field *goquery.Selection) control {
	found := control{name: field.AttrOr("name", ""), kind: field.AttrOr("type", goquery.NodeName(field)), value: field.AttrOr("value", "")}
	switch found.kind {
	case "checkbox":
		found.unchecked = !field.Is("[checked]")
	case "textarea":
		found.value = strings.ReplaceAll(field.Text(), "\n", "\r\n")
	case "select":
		found.options = field.Find("option").Map(func(_ int, option *goquery.Selection) string { return option.AttrOr("value", "") })
		found.value = field.Find("option[selected]").AttrOr("value", found.options[0])
	}
	return found
}

// with returns the form with names and values, in turn, filled in. Any value but "" turns a switch on.
func (f htmlForm) with(pairs ...string) htmlForm {
	f.controls = slices.Clone(f.controls)
	for pair := range slices.Chunk(pairs, 2) {
		field := f.control(pair[0])
		if field.kind == "checkbox" {
			field.unchecked = pair[1] == ""
		} else {
			field.value = pair[1]
		}
	}
	return f
}

func (f htmlForm) control(name string) *control {
	at := slices.IndexFunc(f.controls, func(field control) bool { return field.name == name })
	if at < 0 {
		panic("the form has no field " + name)
	}
	return &f.controls[at]
}

func (f htmlForm) values() url.Values {
	values := url.Values{}
	for _, field := range f.controls {
		if !field.unchecked {
			values.Add(field.name, field.value)
		}
	}
	return values
}

func (v visitor) submit(form htmlForm) apptest.Response {
	return v.send(http.MethodPost, form.action, form.values())
}

// save sends a form that must be accepted.
func (s *site) save(who visitor, form htmlForm) {
	s.t.Helper()
	if answer := who.submit(form); answer.Status != http.StatusSeeOther {
		s.t.Fatalf("%s answered %d: %v", form.action, answer.Status, s.problems(answer))
	}
}

// problems returns the lines of a refused form's summary, headline first.
func (s *site) problems(answer apptest.Response) []string {
	lines := s.parse(answer).Find("main > [role=alert]").Find("p, li")
	return lines.Map(func(_ int, line *goquery.Selection) string { return strings.Join(strings.Fields(line.Text()), " ") })
}
