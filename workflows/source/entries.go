package source

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// repeatedID separates an id that several entries of one reading share from the number that tells them apart.
	repeatedID = "#"
	// Entries that have left a feed are remembered up to these sizes, the most recent first.
	maxDroppedText  = 1 << 20
	maxDroppedLines = 20_000
)

// entry is the lines of one feed entry.
type entry []OutlineLine

func (e entry) id() string {
	id, _, _ := strings.Cut(e[0].Entry, repeatedID)
	return id
}

func (e entry) title() string { return e[0].Text }

func (e entry) text() string { return textOf(e) }

// resembles reports whether two entries share a line, apart from its numbers.
func (e entry) resembles(other entry) bool {
	shapes := map[string]bool{}
	for _, line := range e {
		shapes[shape(line.Text)] = true
	}
	return slices.ContainsFunc(other, func(line OutlineLine) bool { return shapes[shape(line.Text)] })
}

// entriesOf groups a reading's lines by entry, and leaves out those of a page.
func entriesOf(lines []OutlineLine) (entries []entry) {
	places := map[string]int{}
	for _, line := range lines {
		if line.Entry == "" {
			continue
		}
		place, known := places[line.Entry]
		if !known {
			place = len(entries)
			places[line.Entry] = place
			entries = append(entries, nil)
		}
		entries[place] = append(entries[place], line)
	}
	return entries
}

// alignEntries returns the lines of before, under the ids that their entries have in after. The lines of entries that
// after doesn't have are returned as dropped: an entry that leaves a feed is not news, and nor is its return.
func alignEntries(before, after []OutlineLine) (kept, dropped []OutlineLine) {
	old := entriesOf(before)
	if old == nil {
		return before, nil
	}
	m := entryMatching{before: old, after: entriesOf(after), newIDs: map[string]string{}, taken: map[string]bool{}}
	// Ids may be shared, reused or regenerated, so the text counts first, and an id only with some of the text.
	m.pairIdentical(func(e entry) string { return e[0].Entry + "\n" + e.text() })
	m.pairIdentical(entry.text)
	m.pairEdited(entry.id)
	m.pairEdited(entry.title)
	for _, line := range before {
		if id, matched := m.newIDs[line.Entry]; matched || line.Entry == "" {
			line.Entry = id
			kept = append(kept, line)
		}
	}
	return kept, m.dropped()
}

// entryMatching pairs the entries of two readings.
type entryMatching struct {
	before, after []entry
	// newIDs maps an entry's id in before to its id in after, which taken marks.
	newIDs map[string]string
	taken  map[string]bool
}

func (m *entryMatching) link(old, current entry) {
	m.newIDs[old[0].Entry] = current[0].Entry
	m.taken[current[0].Entry] = true
}

func (m *entryMatching) isMatched(old entry) bool { return m.newIDs[old[0].Entry] != "" }

func (m *entryMatching) pairIdentical(key func(entry) string) {
	free := groupBy(slices.DeleteFunc(slices.Clone(m.before), m.isMatched), key)
	for _, current := range m.after {
		if m.taken[current[0].Entry] {
			continue
		}
		if candidates := free[key(current)]; len(candidates) > 0 {
			m.link(candidates[0], current)
			free[key(current)] = candidates[1:]
		}
	}
}

// pairEdited trusts a key only if one entry has it in each reading.
func (m *entryMatching) pairEdited(key func(entry) string) {
	olds := groupBy(m.before, key)
	for shared, currents := range groupBy(m.after, key) {
		if len(currents) != 1 || len(olds[shared]) != 1 {
			continue
		}
		old := olds[shared][0]
		if !m.isMatched(old) && !m.taken[currents[0][0].Entry] && old.resembles(currents[0]) {
			m.link(old, currents[0])
		}
	}
}

func groupBy(entries []entry, key func(entry) string) map[string][]entry {
	groups := map[string][]entry{}
	for _, e := range entries {
		groups[key(e)] = append(groups[key(e)], e)
	}
	return groups
}

// dropped returns the lines of the unmatched old entries, under ids that no current entry can have.
func (m *entryMatching) dropped() (lines []OutlineLine) {
	size := 0
	for at, old := range m.before {
		if m.isMatched(old) {
			continue
		}
		size += len(old.text())
		if size > maxDroppedText || len(lines)+len(old) > maxDroppedLines {
			break
		}
		id := old.id() + repeatedID + "-" + strconv.Itoa(at)
		for _, line := range old {
			line.Entry = id
			lines = append(lines, line)
		}
	}
	return lines
}
