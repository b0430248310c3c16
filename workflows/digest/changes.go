package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/workflows/source"
)

// These bound a digest's length, and take in the first reading of most pages. The rest is still new next time.
const (
	maxChanges    = 1000
	maxChangeText = 1 << 20
)

// change is a source.Change with what the digest says of it.
type change struct {
	source.Change
	// Sources has more than one name if the same change was found in several.
	Sources []string `json:"sources"`
	Summary string   `json:"summary"`
	Red     bool     `json:"red"`
	// turn is its place among its source's changes.
	turn int
}

func (c *change) sources() string { return strings.Join(c.Sources, ", ") }

// brief is all that a draft is written from.
type brief struct {
	// Changes are in the order in which they deserve the money.
	Changes []change  `json:"changes"`
	Unread  []reading `json:"unread"`
	Read    int       `json:"read"`
	// Left counts the changes that are left for next time.
	Left int `json:"left"`
}

// add takes in one source's changes. A change that another source has too is listed once.
func (b *brief) add(name string, changes []source.Change) {
	places := map[source.Change]int{}
	for place := range b.Changes {
		places[b.Changes[place].Change] = place
	}
	for turn, changed := range changes {
		place, repeated := places[changed]
		if !repeated {
			place = len(b.Changes)
			places[changed] = place
			b.Changes = append(b.Changes, change{Change: changed, turn: turn})
		}
		if known := &b.Changes[place]; !slices.Contains(known.Sources, name) {
			known.Sources = append(known.Sources, name)
		}
	}
	b.prioritize()
}

// prioritize puts edits before new items, and takes the sources in turn, so that one long page crowds out no other.
func (b *brief) prioritize() {
	slices.SortStableFunc(b.Changes, func(x, y change) int {
		return cmp.Or(trueFirst(x.Old != "", y.Old != ""), cmp.Compare(x.turn, y.turn))
	})
	size := 0
	for kept, c := range b.Changes {
		size += len(c.Old) + len(c.New)
		if kept == maxChanges || size > maxChangeText {
			b.Left += len(b.Changes) - kept
			b.Changes = slices.Clone(b.Changes[:kept])
			return
		}
	}
}

func (b *brief) describeByRules() {
	for at := range b.Changes {
		c := &b.Changes[at]
		c.Summary = c.Describe()
		c.Red = prose.Weighty(c.Summary)
	}
}

// changesOf returns those that are reported for one source.
func (b *brief) changesOf(name string) map[source.Change]bool {
	changes := map[source.Change]bool{}
	for _, c := range b.Changes {
		changes[c.Change] = slices.Contains(c.Sources, name)
	}
	return changes
}

func trueFirst(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return -1
	}
	return 1
}
