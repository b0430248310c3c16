package source

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/farecap/farecap/internal/prose"
)

const (
	maxLineLength    = 1000
	maxHeadingLength = 100
	maxLines         = 50_000
	maxTextBytes     = 2 << 20
)

// OutlineLine is a paragraph, list item, table row or heading.
type OutlineLine struct {
	Text string `json:"t"`
	// Under names the headings above it, which tell one plan's "$49" from another's.
	Under string `json:"u,omitzero"`
	// Card names the plan whose card it is on, where the headings don't.
	Card string `json:"c,omitzero"`
	// Opens marks the first line of an item: a section, a feed's entry, a paragraph of plain text.
	Opens bool `json:"o,omitzero"`
	// Entry is the id of the feed entry that it belongs to.
	Entry string `json:"e,omitzero"`
}

// place names where a line stands, for people.
func (l OutlineLine) place() string {
	if l.Under == "" || l.Card == "" {
		return l.Under + l.Card
	}
	return l.Under + " › " + l.Card
}

// outline gathers a source's lines as a reader finds them.
type outline struct {
	lines []OutlineLine
	// headings are by level. Level 0 is a feed entry's title.
	headings [7]string
	under    string
	entry    string
	opens    bool
	// joinable says that the last line may take a bare figure or a "Yes" that follows it.
	joinable bool
	size     int
}

func (o *outline) add(text string) {
	text = withoutFetchTimes(tidy(text))
	switch last := len(o.lines) - 1; {
	case text == "":
	case o.joinable && !o.opens && (isBareFigure(text) || isAnswer(text)) && len(o.lines[last].Text) < maxHeadingLength:
		o.lines[last].Text += " " + text // A price card's "Pro" and "$49" mean little apart.
	case len(text) <= maxLineLength:
		o.push(text)
	default: // By sentence, so that an edit doesn't move every later cut.
		for sentence := range prose.Sentences(text) {
			for sentence != "" {
				var head string
				head, sentence = prose.Cut(sentence, maxLineLength)
				o.push(head)
			}
		}
	}
}

// tidy also drops the marks that link to a paragraph.
func tidy(text string) string { return strings.TrimRight(prose.Tidy(text), " ¶§") }

// item makes what read adds an item of its own, if it is long enough to be a piece of news. Short ones,
// such as a plan's features, stay together. In a feed, only entries are items.
func (o *outline) item(read func()) {
	const minLength = 50
	first := len(o.lines)
	before := o.size
	read()
	if o.size-before >= minLength && o.entry == "" && first < len(o.lines) {
		o.lines[first].Opens = true
		o.opens = true
	}
}

func (o *outline) push(text string) {
	o.size += len(text)
	if len(o.lines) <= maxLines {
		o.lines = append(o.lines, OutlineLine{Text: text, Under: o.under, Opens: o.opens, Entry: o.entry})
	}
	o.opens = false
	o.joinable = true
}

func (o *outline) heading(level int, text string) {
	text = tidy(text)
	if text == "" || level > 0 && isBareFigure(text) && prose.Marked(text) != nil {
		o.add(text)
		return
	}
	o.setHeading(level, "")
	o.opens = o.entry == "" || level == 0
	o.add(text)
	o.setHeading(level, prose.Clip(withoutFetchTimes(text), maxHeadingLength))
}

// setHeading ends all deeper sections. Lines then stand under the two nearest headings.
func (o *outline) setHeading(level int, text string) {
	clear(o.headings[level:])
	o.headings[level] = text
	o.joinable = false
	var path []string
	for _, heading := range o.headings {
		if heading != "" {
			path = append(path, heading)
		}
	}
	o.under = strings.Join(path[max(len(path)-2, 0):], " › ")
}

// isBareFigure is true of "$49" and "49 € / month", and not of "Pro $49".
func isBareFigure(text string) bool {
	const maxLength = 24
	if len(text) > maxLength || strings.Contains(text, "|") {
		return false
	}
	figures := prose.Figures(text)
	if len(figures) != 1 || !strings.HasPrefix(text, figures[0].Text) {
		return false
	}
	return figures[0].Unit != prose.Bare || !strings.ContainsFunc(text, unicode.IsLetter)
}

func (o *outline) finish() ([]OutlineLine, error) {
	switch {
	case len(o.lines) == 0:
		return nil, errors.New("it is empty, or needs JavaScript to show any text")
	case len(o.lines) > maxLines || o.size > maxTextBytes:
		return nil, fmt.Errorf("it has more than %d MiB or %d lines of text", maxTextBytes>>20, maxLines)
	}
	return withoutRepeats(o.lines), nil
}

// withoutRepeats keeps short repeats that are apart: "SSO included" says something new on each price card.
func withoutRepeats(lines []OutlineLine) []OutlineLine {
	const short = 40
	seen := map[OutlineLine]bool{}
	kept := lines[:0]
	for _, line := range lines {
		key := OutlineLine{Text: line.Text, Under: line.Under, Card: line.Card, Entry: line.Entry}
		if !seen[key] || len(line.Text) < short && line.Entry == "" && line.Text != kept[len(kept)-1].Text {
			kept = append(kept, line)
		}
		seen[key] = true
	}
	return kept
}
