package models

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxNameLength is the most characters in the name of a tenant, run, task, model or anything else.
const MaxNameLength = 200

// CheckName refuses a name that is empty, too long, or not printable text.
func CheckName(field, name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return Invalid(field, "must not be empty")
	case len(name) > MaxNameLength && utf8.RuneCountInString(name) > MaxNameLength:
		return Invalid(field, "may have at most %d characters", MaxNameLength)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return Invalid(field, "must be UTF-8 text without control characters")
	}
	return nil
}

// CheckID is CheckName for a name that goes in a URL's path, where "." and ".." would vanish.
func CheckID(field, name string) error {
	if name == "." || name == ".." {
		return Invalid(field, "must be more than dots")
	}
	return CheckName(field, name)
}

// Storable makes text from outside safe for any database, and cuts it to that many characters.
func Storable(text string, maxLength int) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	for at := range text {
		maxLength--
		if maxLength < 0 {
			return text[:at]
		}
	}
	return text
}

// OtherTasks is the task under which reports sum the tasks that came after too many others on one day.
const OtherTasks = "(other tasks)"
