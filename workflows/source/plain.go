package source

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/farecap/farecap/internal/prose"
)

var (
	lineEnds        = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	markdownHeading = regexp.MustCompile(`^(#{1,6}) (.*)`)
)

// plain reads text whose items are its paragraphs and its long lines.
func (o *outline) plain(text string) {
	var pending []string
	flush := func() {
		o.item(func() { o.add(strings.Join(pending, " ")) })
		pending = pending[:0]
	}
	for line := range strings.Lines(lineEnds.Replace(text)) {
		line = prose.Tidy(line)
		if len(pending) > 0 && !wraps(pending[len(pending)-1], line) {
			flush()
		}
		switch heading := markdownHeading.FindStringSubmatch(line); {
		case line == "":
			o.opens = o.under == ""
		case heading != nil:
			o.heading(len(heading[1]), heading[2])
		case strings.Trim(line, "=-_*~") != "":
			pending = append(pending, line)
		}
	}
	flush()
}

// wraps reports whether next goes on with a sentence that was broken to fit a width.
func wraps(line, next string) bool {
	const narrowest = 50
	first, _ := utf8.DecodeRuneInString(next)
	return len(line) >= narrowest && unicode.IsLower(first) && !strings.HasSuffix(line, ".")
}
