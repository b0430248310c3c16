package source

import (
	"slices"
	"strings"

	"github.com/farecap/farecap/internal/prose"
)

// MaxPassageLength bounds the bytes of text on each side of a Change.
const MaxPassageLength = 2000

// Change is a new item, a removed one, or a changed passage.
type Change struct {
	Under string `json:"under,omitzero"`
	prose.Revision
}

// edit is a Change as lines: removed gave way to after[from:to].
type edit struct {
	removed  []OutlineLine
	from, to int
}

// Diff is how a source differs from its last reading.
type Diff struct {
	after []OutlineLine
	edits []edit
	// dropped are the lines of entries that have left a feed.
	dropped []OutlineLine
}

// Compare finds the differences between two readings, in linear time.
func Compare(before, after []OutlineLine) Diff {
	before, dropped := alignEntries(before, after)
	m := match(before, after)
	diff := Diff{after: after, dropped: dropped}
	// Each matched line, and the start, is followed by a gap in each reading. The one replaced the other.
	gap := func(origin, from int) {
		end := origin
		to := from
		for end < len(before) && !m.taken[end] {
			end++
		}
		for to < len(after) && m.origin[to] == unmatched {
			to++
		}
		diff.replace(before[origin:end], from, to)
		for at := origin; at < end; at++ {
			m.taken[at] = true
		}
	}
	gap(0, 0)
	for at, origin := range m.origin {
		if origin == unmatched {
			continue
		}
		if before[origin].Text != after[at].Text {
			diff.edits = append(diff.edits, edit{before[origin : origin+1], at, at + 1})
		}
		gap(origin+1, at+1)
	}
	diff.edits = slices.DeleteFunc(diff.edits, diff.isLayoutOnly)
	return diff
}

// isLayoutOnly is true of the same words in the same place, broken into other lines.
func (d Diff) isLayoutOnly(e edit) bool {
	if len(e.removed) == 0 || e.from == e.to || e.removed[0].place() != d.after[e.from].place() {
		return false
	}
	words := func(lines []OutlineLine) []string { return strings.Fields(strings.ReplaceAll(textOf(lines), ":", " ")) }
	return slices.Equal(words(e.removed), words(d.after[e.from:e.to]))
}

// replace cuts both sides into passages, and pairs them in order.
func (d *Diff) replace(removed []OutlineLine, from, to int) {
	for len(removed) > 0 || from < to {
		old := passageLength(removed)
		added := passageLength(d.after[from:to])
		if old > 0 && added > 0 && removed[0].Entry != d.after[from].Entry {
			added = 0
		}
		d.edits = append(d.edits, edit{removed[:old], from, from + added})
		removed = removed[old:]
		from += added
	}
}

// passageLength counts the lines of the first item, as far as they fit a passage. A lone heading stays
// with the section that follows it.
func passageLength(lines []OutlineLine) int {
	size := 0
	for at, line := range lines {
		size += len(line.Text)
		subsection := at == 1 && line.Under != lines[0].Under && strings.HasSuffix(line.Under, lines[0].Text)
		leavesCard := lines[0].Card != "" && line.Card != lines[0].Card
		if at > 0 && (size > MaxPassageLength || line.Opens && !subsection || leavesCard) {
			return at
		}
	}
	return len(lines)
}

func (d Diff) change(e edit) Change {
	added := d.after[e.from:e.to]
	change := Change{Revision: prose.Revision{Old: textOf(e.removed), New: textOf(added)}}
	if len(added) > 0 {
		change.Under = added[0].place()
	} else {
		change.Under = e.removed[0].place()
	}
	return change
}

// Changes lists the differences in the order of the source.
func (d Diff) Changes() []Change {
	changes := make([]Change, len(d.edits))
	for at, e := range d.edits {
		changes[at] = d.change(e)
	}
	return changes
}

// Baseline returns the lines to compare the next reading with: this one's, with every change that was
// not reported undone, so that it is still new then.
func (d Diff) Baseline(reported func(Change) bool) []OutlineLine {
	var lines []OutlineLine
	done := 0
	for _, e := range d.edits {
		if !reported(d.change(e)) {
			lines = append(append(lines, d.after[done:e.from]...), e.removed...)
			done = e.to
		}
	}
	return slices.Concat(lines, d.after[done:], d.dropped)
}
