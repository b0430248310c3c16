package digest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/workflows/source"
	"github.com/farecap/farecap/workflows/steps"
)

const (
	fetchesAtOnce = 4
	// mostChanges bounds a digest's length, and takes in the first reading of most pages. The rest are still new next time.
	mostChanges = 1000
)

// reading is one source's lines, or why it has none.
type reading struct {
	Name    string        `json:"name"`
	Lines   []source.Line `json:"lines,omitzero"`
	Problem string        `json:"problem,omitzero"`
}

func readAll(ctx context.Context, run *steps.Run, client *http.Client, sources []source.Source) ([]reading, error) {
	readings, tick := make([]reading, len(sources)), run.Count(ctx, Fetch, len(sources))
	var fetches errgroup.Group
	fetches.SetLimit(fetchesAtOnce)
	for at, watched := range sources {
		fetches.Go(func() error {
			lines, err := watched.Read(ctx, client)
			if readings[at] = (reading{Name: watched.Name, Lines: lines}); err != nil {
				readings[at].Problem = prose.Clip(prose.Tidy(err.Error()), longestSummary)
			}
			tick()
			return ctx.Err()
		})
	}
	return readings, fetches.Wait()
}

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

// compare finds the changes, tells each by rules, and works out the baselines that follow from reporting them.
func compare(readings []reading, baselines Baselines) (found brief, next Baselines) {
	diffs, places := map[string]source.Diff{}, map[source.Change]int{}
	for _, read := range readings {
		if read.Problem != "" {
			found.Unread = append(found.Unread, read)
			continue
		}
		diffs[read.Name] = source.Compare(baselines[read.Name], read.Lines)
		for turn, changed := range diffs[read.Name].Changes() {
			place, repeated := places[changed]
			if !repeated {
				place, places[changed] = len(found.Changes), len(found.Changes)
				found.Changes = append(found.Changes, change{Change: changed, turn: turn})
			}
			if known := &found.Changes[place]; !slices.Contains(known.Sources, read.Name) {
				known.Sources = append(known.Sources, read.Name)
			}
		}
	}
	found.Read = len(diffs)
	reported, next := found.choose(), Baselines{}
	for name, diff := range diffs {
		next[name] = diff.Baseline(func(changed source.Change) bool { return reported[changed] })
	}
	return found, next
}

// choose puts edits before new items, and takes the sources in turn, so that one long page crowds out no other.
func (b *brief) choose() map[source.Change]bool {
	slices.SortStableFunc(b.Changes, func(x, y change) int {
		return cmp.Or(trueFirst(x.Old != "", y.Old != ""), cmp.Compare(x.turn, y.turn))
	})
	b.Left = max(len(b.Changes)-mostChanges, 0)
	b.Changes = b.Changes[:len(b.Changes)-b.Left]
	chosen := map[source.Change]bool{}
	for at := range b.Changes {
		c := &b.Changes[at]
		c.Summary = c.Describe()
		c.Red, chosen[c.Change] = prose.Weighty(c.Summary), true
	}
	return chosen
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
