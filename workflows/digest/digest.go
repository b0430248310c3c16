// Package digest watches sources and reports what changed. Its paid steps step down to rules, so it
// ends with a digest whatever money and models it has.
package digest

import (
	"context"
	"net/http"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/workflows/source"
	"github.com/farecap/farecap/workflows/steps"
)

// The stages, in order. The paid ones are also the tasks on the bill.
const (
	Fetch    = "fetch"
	Diff     = "diff"
	Condense = "condense"
	Classify = "classify"
	Draft    = "digest_draft"
	Critique = "critique"
)

// BriefStep names the one saved step that Redraft needs once a digest has ended.
const BriefStep = "brief"

// Baselines holds, by source name, the lines that the next reading is compared with.
type Baselines map[string][]source.Line

// Result is a digest.
type Result struct {
	Markdown string
	// Changes counts those that it reports, and Drafts the drafts written for it.
	Changes, Drafts int64
	// Doubt says why a person should review it. It is empty if the digest passed its check.
	Doubt string
	// ByRules says that no model wrote it.
	ByRules bool
	// Baselines has the sources that were read.
	Baselines Baselines
}

// Make runs the steps, or those that an earlier attempt at the same run had not finished.
func Make(ctx context.Context, run *steps.Run, client *http.Client, sources []source.Source, baselines Baselines) (Result, error) {
	readings, err := steps.Once(ctx, run, Fetch, func() ([]reading, error) { return readAll(ctx, run, client, sources) })
	if err != nil {
		return Result{}, err
	}
	run.Report(ctx, steps.Progress{Stage: Diff})
	found, next := compare(readings, baselines)
	found, err = steps.Once(ctx, run, BriefStep, func() (brief, error) {
		err := found.prepare(ctx, run)
		return found, err
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{Markdown: found.markdown("")}
	switch {
	case len(found.Changes) > 0:
		result, err = (&writer{run: run, brief: found, readings: readings}).write(ctx)
	case len(next) == 0:
		result.Doubt = "None of its sources could be read."
	}
	result.Baselines = next
	return result, err
}

// Redraft writes a digest again after a person sent it back. round counts the times that they have.
// The result is ByRules if no draft could be paid for.
func Redraft(ctx context.Context, run *steps.Run, round int64, previous, comment string) (Result, error) {
	found, _, err := steps.Saved[brief](ctx, run, BriefStep)
	if err != nil {
		return Result{}, err
	}
	const longestQuoted = 4000
	w := writer{run: run, brief: found, round: round, comment: comment, last: attempt{text: prose.Clip(previous, longestQuoted)}}
	return w.write(ctx)
}
