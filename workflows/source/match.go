package source

import (
	"strings"

	"github.com/farecap/farecap/internal/prose"
)

const unmatched = -1

// matching pairs the lines of two readings through maps, so it takes linear time, and a line that only
// moved is no change.
type matching struct {
	before, after []Line
	// origin gives each line of after its index in before, and taken marks those indexes.
	origin []int
	taken  []bool
	// lasting are the headings in both readings. Lines under others match wherever they are, so that
	// renaming a heading doesn't make all beneath it new.
	lasting map[string]bool
}

func match(before, after []Line) *matching {
	m := &matching{before: before, after: after, origin: make([]int, len(after)), taken: make([]bool, len(before)), lasting: map[string]bool{}}
	headings, entries := map[string]bool{}, map[string]bool{}
	for at, line := range after {
		m.origin[at], headings[line.Under], entries[line.Entry] = unmatched, true, true
	}
	for _, line := range before {
		m.lasting[line.Under] = headings[line.Under]
	}
	m.pair(func(line Line) (string, bool) { return line.Text, line.Entry == "" || m.lasting[line.Under] })
	for at, line := range before { // An entry that has dropped off the end of a feed is not news.
		m.taken[at] = m.taken[at] || line.Entry != "" && !entries[line.Entry]
	}
	m.pair(func(line Line) (string, bool) { return line.Entry + line.Text, true })
	m.pair(func(line Line) (string, bool) { return line.Entry + shape(line.Text), prose.HasDigit(line.Text) })
	return m
}

// pair matches, in order, the free lines that have a likeness in common and stand under the same headings.
func (m *matching) pair(likeness func(Line) (string, bool)) {
	type key struct {
		under, likeness string
		lasting         bool
	}
	keyOf := func(line Line) (key, bool) {
		text, ok := likeness(line)
		if m.lasting[line.Under] {
			return key{line.Under, text, true}, ok
		}
		return key{likeness: text}, ok
	}
	free := map[key][]int{}
	for at, line := range m.before {
		if m.taken[at] {
			continue
		}
		if key, ok := keyOf(line); ok {
			free[key] = append(free[key], at)
		}
	}
	for at, line := range m.after {
		if m.origin[at] != unmatched {
			continue
		}
		if key, ok := keyOf(line); ok && len(free[key]) > 0 {
			m.origin[at], m.taken[free[key][0]], free[key] = free[key][0], true, free[key][1:]
		}
	}
}

// shape is what is left of a line without its numbers.
func shape(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' || r == '.' || r == ',' {
			return -1
		}
		return r
	}, text)
}
