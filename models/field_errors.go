package models

import "errors"

// JoinErrors joins the errors of several checks, so that a form can mark every field at fault.
// AsError returns the first of them, whichever package it came from.
func JoinErrors(errs ...error) error {
	var all []error
	for _, err := range flatten(errors.Join(errs...)) {
		all = append(all, AsError(err))
	}
	return errors.Join(all...)
}

// FieldErrors returns every error about one field that err holds, in order.
func FieldErrors(err error) (fields []*Error) {
	for _, part := range flatten(err) {
		if fault := AsError(part); fault.Field != "" {
			fields = append(fields, fault)
		}
	}
	return fields
}

// RenameFields returns err with another name for each field that it is about.
func RenameFields(err error, rename func(field string) string) error {
	parts := flatten(err)
	for at, part := range parts {
		if fault := AsError(part); fault.Field != "" {
			parts[at] = Invalid(rename(fault.Field), "%s", fault.Problem)
		}
	}
	return errors.Join(parts...)
}

func flatten(err error) (parts []error) {
	if err == nil {
		return nil
	}
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return []error{err}
	}
	for _, part := range joined.Unwrap() {
		parts = append(parts, flatten(part)...)
	}
	return parts
}
