package source

import (
	"slices"
	"strings"

	"github.com/farecap/farecap/internal/prose"
)

const unmatched = -1

// matching pairs the lines of two readings through maps, so it takes linear time, and a line that only
// moved is no change.
type matching struct {
	before, after []OutlineLine
	// origin gives each line of after its index in before, and taken marks those indexes.
	origin []int
	taken  []bool
	// lastingHeadings and lastingCards are those in both readings. Lines under others match wherever they are, so
	// that renaming a heading or a plan doesn't make all beneath it new.
	lastingHeadings, lastingCards map[string]bool
}

func match(before, after []OutlineLine) *matching {
	m := &matching{
		before: before, after: after, origin: slices.Repeat([]int{unmatched}, len(after)), taken: make([]bool, len(before)),
		lastingHeadings: inBoth(before, after, func(line OutlineLine) string { return line.Under }),
		lastingCards:    inBoth(before, after, func(line OutlineLine) string { return line.Card }),
	}
	m.pair(func(line OutlineLine) (string, bool) { return line.Entry + line.Text, true })
	m.pair(func(line OutlineLine) (string, bool) { return line.Entry + shape(line.Text), prose.HasDigit(line.Text) })
	return m
}

func inBoth(before, after []OutlineLine, name func(OutlineLine) string) map[string]bool {
	inAfter := map[string]bool{}
	for _, line := range after {
		inAfter[name(line)] = true
	}
	both := map[string]bool{}
	for _, line := range before {
		both[name(line)] = inAfter[name(line)]
	}
	return both
}

// pair matches, in order, the free lines that have a likeness in common and stand under the same headings, on the same card.
func (m *matching) pair(likeness func(OutlineLine) (string, bool)) {
	type key struct {
		under, card, likeness string
		lasting               bool
	}
	keyOf := func(line OutlineLine) (key, bool) {
		text, ok := likeness(line)
		found := key{likeness: text, lasting: m.lastingHeadings[line.Under]}
		if found.lasting {
			found.under = line.Under
		}
		if m.lastingCards[line.Card] {
			found.card = line.Card
		}
		return found, ok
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
			m.origin[at] = free[key][0]
			m.taken[free[key][0]] = true
			free[key] = free[key][1:]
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
