package digest

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/workflows/source"
	"github.com/farecap/farecap/workflows/steps"
)

// reading is one source's lines, or why it has none.
type reading struct {
	Name    string               `json:"name"`
	Lines   []source.OutlineLine `json:"lines,omitzero"`
	Problem string               `json:"problem,omitzero"`
}

// readings are a run's sources. Each reading is a saved step, and is in memory only while it is being used.
type readings struct {
	reader   *Reader
	run      *steps.Run
	sources  []source.Source
	baseline LoadBaseline
}

func readingStep(index int) string { return fmt.Sprintf("reading/%d", index) }

func (r *readings) fetchAll(ctx context.Context) error {
	tick := r.run.Count(ctx, Fetch, len(r.sources))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchesPerTenant)
	for index, watched := range r.sources {
		group.Go(func() error {
			defer tick()
			return withSlots(ctx, func() error {
				_, err := steps.Once(ctx, r.run, readingStep(index), func() (reading, error) { return r.fetch(ctx, watched) })
				return err
			}, r.reader.tenantSlots(r.run.Terms.Tenant.ID), r.reader.fetches)
		})
	}
	return group.Wait()
}

// fetch fails only if the run can't go on. A source's own failure is the reading's Problem.
func (r *readings) fetch(ctx context.Context, watched source.Source) (reading, error) {
	document, problem := watched.Fetch(ctx, r.reader.client)
	if problem != nil {
		return unreadable(watched, problem), ctx.Err()
	}
	var lines []source.OutlineLine
	err := withSlots(ctx, func() error {
		lines, problem = source.Parse(document.Body, document.ContentType)
		if problem != nil || watched.URL == "" {
			return nil
		}
		last, err := r.baseline(ctx, watched.Name)
		problem = source.CheckGenuine(last, lines)
		return err
	}, r.reader.parsing)
	if problem != nil {
		return unreadable(watched, problem), err
	}
	return reading{Name: watched.Name, Lines: lines}, err
}

func unreadable(watched source.Source, problem error) reading {
	return reading{Name: watched.Name, Problem: prose.Clip(prose.Tidy(problem.Error()), maxSummaryLength)}
}

// each calls use with the saved readings, one at a time.
func (r *readings) each(ctx context.Context, use func(index int, read reading) error) error {
	for index := range r.sources {
		err := withSlots(ctx, func() error {
			read, _, err := steps.Saved[reading](ctx, r.run, readingStep(index))
			if err != nil {
				return err
			}
			return use(index, read)
		}, r.reader.parsing)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *readings) compare(ctx context.Context, read reading) (source.Diff, error) {
	last, err := r.baseline(ctx, read.Name)
	return source.Compare(last, read.Lines), err
}

// findChanges compares each reading with its baseline, and tells the changes by rules.
func (r *readings) findChanges(ctx context.Context) (found brief, err error) {
	err = r.each(ctx, func(_ int, read reading) error {
		if read.Problem != "" {
			found.Unread = append(found.Unread, read)
			return nil
		}
		diff, err := r.compare(ctx, read)
		found.Read++
		found.add(read.Name, diff.Changes())
		return err
	})
	found.describeByRules()
	return found, err
}

// saveBaselines works out what each source's next reading is to be compared with, once the brief is reported.
func (r *readings) saveBaselines(ctx context.Context, reported *brief) (outcomes []SourceOutcome, err error) {
	err = r.each(ctx, func(index int, read reading) error {
		if read.Problem != "" {
			outcomes = append(outcomes, SourceOutcome{Name: read.Name, Problem: read.Problem})
			return nil
		}
		step := fmt.Sprintf("baseline/%d", index)
		outcomes = append(outcomes, SourceOutcome{Name: read.Name, BaselineStep: step})
		_, err := steps.Once(ctx, r.run, step, func() ([]source.OutlineLine, error) {
			diff, err := r.compare(ctx, read)
			told := reported.changesOf(read.Name)
			return diff.Baseline(func(changed source.Change) bool { return told[changed] }), err
		})
		return err
	})
	return outcomes, err
}

// figuresInNone returns those of the figures that no source has.
func (r *readings) figuresInNone(ctx context.Context, figures []prose.Figure) ([]prose.Figure, error) {
	err := r.each(ctx, func(_ int, read reading) error {
		known := prose.Known{}
		for _, line := range read.Lines {
			known.Add(line.Text)
		}
		figures = slices.DeleteFunc(figures, func(figure prose.Figure) bool { return known.Lacks([]prose.Figure{figure}) == nil })
		return nil
	})
	return figures, err
}
