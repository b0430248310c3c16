package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/models"
)

// resource is the GET and the PUT of one path. It lets the GET's answer be sent back to the PUT, as it is or edited.
// An answer shows defaults and prices that follow from elsewhere, so saving all of it would pin them. Instead,
// the PUT gets only the fields that differ from what the GET answers now.
type resource struct {
	// answer and body are the schemas of the GET's answer and of the PUT's body.
	answer, body *huma.Schema
	// get is the GET's handler, a getter of the path's parameters.
	get any
	// signature is the fields by which a body is known to be a whole answer.
	signature []string
}

// SendBack has what a PUT needs, beyond the usual, to take its GET's answer.
type SendBack struct {
	// Replaces says that the PUT takes all of its fields each time, edited or not.
	Replaces bool
	// Linked fields follow from each other, so if one of them is edited the PUT gets them all.
	Linked []string
	// ShownSettings are read-only fields that look like settings. An edit of one is refused, where others are ignored.
	ShownSettings []string
}

type getter[Params any] func(context.Context, Request[Params, None]) (any, error)

// object is a JSON object with its values unparsed.
type object map[string]jsontext.Value

// addToResource notes a GET or a PUT. The two must take the same parameters.
func addToResource[Params, Body, Answer any](a *API, op Op, handler func(context.Context, Request[Params, Body]) (Answer, error)) {
	method, path, _ := strings.Cut(op.Route, " ")
	r := cmp.Or(a.resources[path], &resource{})
	a.resources[path] = r
	switch method {
	case http.MethodGet:
		r.answer = a.schemas.Schema(reflect.TypeFor[Answer](), true, "")
		r.get = getter[Params](func(ctx context.Context, request Request[Params, None]) (any, error) {
			return handler(ctx, Request[Params, Body]{Actor: request.Actor, Terms: request.Terms, Params: request.Params})
		})
	case http.MethodPut:
		r.body = a.schemas.Schema(reflect.TypeFor[Body](), true, "")
	}
	r.pair(a.schemas)
}

// pair documents what only the answer has as read-only fields of the body, once both are known.
func (r *resource) pair(s *schemas) {
	if r.answer == nil || r.body == nil {
		return
	}
	r.answer = s.fieldsOf(r.answer)
	r.body = s.fieldsOf(r.body)
	s.addReadOnly(r.body, r.answer)
	r.signature = slices.DeleteFunc(slices.Clone(r.answer.Required), func(name string) bool { return !r.isReadOnly(name) })
	if len(r.signature) == 0 {
		r.signature = r.answer.Required
	}
}

// isFile reports whether the PUT takes a file in a format of its own, rather than fields.
func (r *resource) isFile() bool { return r.body.Properties == nil }

func (r *resource) isReadOnly(name string) bool {
	if r.isFile() {
		return r.answer.Properties[name] != nil
	}
	property := r.body.Properties[name]
	return property != nil && property.ReadOnly
}

func (r *resource) isWholeAnswer(sent object) bool {
	return len(r.signature) > 0 && !slices.ContainsFunc(r.signature, func(name string) bool { return sent[name] == nil })
}

// asAnswer returns the fields of a PUT's body if it was made from the GET's answer, and otherwise nil.
func (r *resource) asAnswer(body []byte) object {
	var sent object
	if r.get == nil || json.Unmarshal(body, &sent) != nil {
		return nil
	}
	if r.isWholeAnswer(sent) || !r.isFile() && slices.ContainsFunc(slices.Collect(maps.Keys(sent)), r.isReadOnly) {
		return sent
	}
	return nil
}

// sendBack reduces a PUT's body that was made from the GET's answer to the edits in it. If it has none, sendBack returns
// the GET's answer in place of a body. Any other body is returned as it is.
func sendBack[Params any](ctx context.Context, a *API, op Op, r *resource, request Request[Params, None], body []byte) (edits []byte, unchanged any, err error) {
	sent := r.asAnswer(body)
	if sent == nil {
		return body, nil, nil
	}
	answer, err := r.get.(getter[Params])(ctx, request)
	if models.Is(err, models.NotFound) {
		answer = nil
	} else if err != nil {
		return nil, nil, err
	}
	current, err := objectOf(answer)
	if err != nil {
		return nil, nil, err
	}
	edited, err := r.editedFields(op.SendBack, sent, current)
	if err != nil {
		return nil, nil, err
	}
	if len(edited) == 0 && answer != nil {
		return nil, answer, nil
	}
	kept := append([]string{"version"}, edited...)
	if slices.ContainsFunc(edited, func(name string) bool { return slices.Contains(op.SendBack.Linked, name) }) {
		kept = append(kept, op.SendBack.Linked...)
	}
	fields := object{}
	for name, value := range sent {
		if !r.isReadOnly(name) && (op.SendBack.Replaces || slices.Contains(kept, name)) {
			fields[name] = a.schemas.withoutReadOnly(r.body.Properties[name], value)
		}
	}
	edits, err = json.Marshal(fields, json.Deterministic(true))
	return edits, nil, err
}

// editedFields lists the fields that differ from the current ones. In a whole answer, the read-only ones may have moved on since it was read.
func (r *resource) editedFields(rules SendBack, sent, current object) (edited []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(sent)) {
		switch {
		case sameJSON(sent[name], current[name]):
		case !r.isReadOnly(name):
			edited = append(edited, name)
		case !r.isWholeAnswer(sent), current != nil && slices.Contains(rules.ShownSettings, name):
			return nil, models.Invalid(name, "is read-only, and differs from its current value")
		}
	}
	return edited, nil
}

func objectOf(answer any) (fields object, err error) {
	text, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		err = json.Unmarshal(text, &fields)
	}
	return fields, err
}

// sameJSON ignores spacing, escapes and the order of fields. A missing value equals nothing.
func sameJSON(a, b jsontext.Value) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// fieldsOf returns the schema that has the fields of a value, or of a list's elements. It looks through references and null.
func (s *schemas) fieldsOf(schema *huma.Schema) *huma.Schema {
	switch {
	case schema.Ref != "":
		return s.byRef[schema.Ref]
	case len(schema.AnyOf) > 0:
		return s.fieldsOf(schema.AnyOf[0])
	case schema.Items != nil:
		return s.fieldsOf(schema.Items)
	}
	return schema
}

func (s *schemas) addReadOnly(body, answer *huma.Schema) {
	if body == answer || body.Properties == nil {
		return
	}
	for name, shown := range answer.Properties {
		if taken := body.Properties[name]; taken != nil {
			s.addReadOnly(s.fieldsOf(taken), s.fieldsOf(shown))
			continue
		}
		readOnly := *shown
		readOnly.ReadOnly = true
		body.Properties[name] = &readOnly
	}
}

// withoutReadOnly removes the read-only fields within a value. What doesn't fit the schema is left for the decoder to refuse.
func (s *schemas) withoutReadOnly(schema *huma.Schema, value jsontext.Value) jsontext.Value {
	if schema == nil || s.fieldsOf(schema).Properties == nil {
		return value
	}
	var list []jsontext.Value
	var fields object
	switch {
	case value.Kind() == '[' && json.Unmarshal(value, &list) == nil:
		for at, element := range list {
			if element.Kind() == '{' {
				list[at] = s.withoutReadOnly(schema, element)
			}
		}
		value, _ = json.Marshal(list) // It was valid JSON.
	case value.Kind() == '{' && json.Unmarshal(value, &fields) == nil:
		for name, field := range fields {
			property := s.fieldsOf(schema).Properties[name]
			fields[name] = s.withoutReadOnly(property, field)
			if property != nil && property.ReadOnly {
				delete(fields, name)
			}
		}
		value, _ = json.Marshal(fields, json.Deterministic(true))
	}
	return value
}
