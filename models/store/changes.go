package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// Difference is one field that an edit changed. A side on which it was not set is empty.
type Difference struct {
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Changes are the before and after of an edit, for the audit log.
type Changes []Difference

// Revise is Change for an edit that notes its before and after.
func (s *Store) Revise(ctx context.Context, actor models.Actor, edit Edit, do func(*gorm.DB, *Changes) error) error {
	edit.changes = &Changes{}
	return s.Change(ctx, actor, edit, func(tx *gorm.DB) error { return do(tx, edit.changes) })
}

// What a Difference has after it in place of a secret.
const (
	SecretChanged = "(changed)"
	SecretRemoved = "(removed)"
)

// NoteSecret records that a secret differs from before, without showing either value.
func (c *Changes) NoteSecret(field string, differs, isSet bool) {
	switch {
	case differs && isSet:
		*c = append(*c, Difference{Field: field, After: SecretChanged})
	case differs:
		*c = append(*c, Difference{Field: field, After: SecretRemoved})
	}
}

// Compare adds to c the fields in which two values' JSON differs, under names such as
// "policy.max_usd_per_run". The values must hold no secret.
func Compare[T any](c *Changes, before, after T) error {
	old, err := fieldsOf(before)
	if err != nil {
		return err
	}
	now, err := fieldsOf(after)
	if err != nil {
		return err
	}
	either := maps.Clone(old)
	maps.Copy(either, now)
	for _, field := range slices.Sorted(maps.Keys(either)) {
		if old[field] != now[field] && field != "version" {
			*c = append(*c, Difference{field, old[field], now[field]})
		}
	}
	return nil
}

func fieldsOf[T any](value T) (map[string]string, error) {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	fields := map[string]string{}
	return fields, flatten(fields, "", text)
}

func flatten(fields map[string]string, path string, value jsontext.Value) error {
	switch value.Kind() {
	case 'n':
	case '"':
		text, err := jsontext.AppendUnquote(nil, value)
		fields[path] = string(text)
		return err
	case '{':
		return flattenObject(fields, path, value)
	default:
		fields[path] = string(value)
	}
	return nil
}

func flattenObject(fields map[string]string, path string, object jsontext.Value) error {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(object, &members); err != nil {
		return err
	}
	if len(members) == 0 && strings.Contains(path, ".") { // An entry with all its defaults, such as a tool's.
		fields[path] = "{}"
	}
	if path != "" {
		path += "."
	}
	for name, member := range members {
		if err := flatten(fields, path+name, member); err != nil {
			return err
		}
	}
	return nil
}
