package source

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/farecap/farecap/internal/prose"
)

const (
	longestLine    = 1000
	longestHeading = 100
	mostLines      = 50_000
	mostText       = 2 << 20
)

// Line is a paragraph, list item, table row or heading.
type Line struct {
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
func (l Line) place() string {
	if l.Under == "" || l.Card == "" {
		return l.Under + l.Card
	}
	return l.Under + " › " + l.Card
}

// outline gathers a source's lines as a reader finds them.
type outline struct {
	lines []Line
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
	case o.joinable && !o.opens && (isBareFigure(text) || isAnswer(text)) && len(o.lines[last].Text) < longestHeading:
		o.lines[last].Text += " " + text // A price card's "Pro" and "$49" mean little apart.
	case len(text) <= longestLine:
		o.push(text)
	default: // By sentence, so that an edit doesn't move every later cut.
		for sentence := range prose.Sentences(text) {
			for sentence != "" {
				var head string
				head, sentence = prose.Cut(sentence, longestLine)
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
	const shortest = 50
	first, before := len(o.lines), o.size
	if read(); o.size-before >= shortest && o.entry == "" && first < len(o.lines) {
		o.lines[first].Opens, o.opens = true, true
	}
}

func (o *outline) push(text string) {
	if o.size += len(text); len(o.lines) <= mostLines {
		o.lines = append(o.lines, Line{Text: text, Under: o.under, Opens: o.opens, Entry: o.entry})
	}
	o.opens, o.joinable = false, true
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
	o.setHeading(level, prose.Clip(withoutFetchTimes(text), longestHeading))
}

// setHeading ends all deeper sections. Lines then stand under the two nearest headings.
func (o *outline) setHeading(level int, text string) {
	clear(o.headings[level:])
	o.headings[level], o.joinable = text, false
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
	const longest = 24
	if len(text) > longest || strings.Contains(text, "|") {
		return false
	}
	figures := prose.Figures(text)
	if len(figures) != 1 || !strings.HasPrefix(text, figures[0].Text) {
		return false
	}
	return figures[0].Unit != prose.Bare || !strings.ContainsFunc(text, unicode.IsLetter)
}

func (o *outline) finish() ([]Line, error) {
	switch {
	case len(o.lines) == 0:
		return nil, errors.New("it is empty, or needs JavaScript to show any text")
	case len(o.lines) > mostLines || o.size > mostText:
		return nil, fmt.Errorf("it has more than %d MiB or %d lines of text", mostText>>20, mostLines)
	}
	return withoutRepeats(o.lines), nil
}

// withoutRepeats keeps short repeats that are apart: "SSO included" says something new on each price card.
func withoutRepeats(lines []Line) []Line {
	const short = 40
	seen := map[Line]bool{}
	kept := lines[:0]
	for _, line := range lines {
		key := Line{Text: line.Text, Under: line.Under, Card: line.Card, Entry: line.Entry}
		if !seen[key] || len(line.Text) < short && line.Entry == "" && line.Text != kept[len(kept)-1].Text {
			kept = append(kept, line)
		}
		seen[key] = true
	}
	return kept
}
