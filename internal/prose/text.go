package prose

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Tidy puts a text on one line, with single spaces and without invisible characters.
func Tidy(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), r == '\uFEFF', r == '\u200B', r == '\u00AD':
			return -1
		}
		return r
	}, text)), " ")
}

// Cut splits a text within that many bytes: at a space if there is one, else between characters but
// not inside a number.
func Cut(text string, maximum int) (head, rest string) {
	if len(text) <= maximum {
		return text, ""
	}
	if space := strings.LastIndexByte(text[:maximum+1], ' '); space > maximum/2 {
		return text[:space], text[space+1:]
	}
	for !utf8.RuneStart(text[maximum]) && maximum > 1 {
		maximum--
	}
	if whole := strings.TrimRight(text[:maximum], "0123456789.,"); whole != "" {
		maximum = len(whole)
	}
	return text[:maximum], text[maximum:]
}

// Clip shortens a text to about that many bytes, and marks the cut.
func Clip(text string, maximum int) string {
	head, rest := Cut(text, maximum)
	if rest != "" {
		return strings.TrimSpace(head) + "…"
	}
	return head
}

// Sentences splits a tidy text after each full stop, question mark or exclamation mark.
func Sentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for at, r := range text {
			end := at + utf8.RuneLen(r)
			if r == '。' || strings.ContainsRune(".!?", r) && strings.HasPrefix(text[end:], " ") {
				if !yield(strings.TrimSpace(text[start:end])) {
					return
				}
				start = end
			}
		}
		if last := strings.TrimSpace(text[start:]); last != "" {
			yield(last)
		}
	}
}

// Words returns the words of a text that can tell it from another, in lower case.
func Words(text string) map[string]bool {
	const minLength = 4
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(word) >= minLength {
			words[word] = true
		}
	}
	return words
}

// Shared counts the words that two sets have in common.
func Shared(few, many map[string]bool) (count int) {
	for word := range few {
		if many[word] {
			count++
		}
	}
	return count
}
