// Package digest watches sources and reports what changed. Its paid steps step down to rules, so it
// ends with a digest whatever money and models it has.
package digest

import (
	"context"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/models"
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

// LoadBaseline returns the lines that a source's reading is compared with: none, the first time.
type LoadBaseline func(ctx context.Context, sourceName string) ([]source.OutlineLine, error)

// SourceOutcome is what a digest made of one source. It has either a Problem or a BaselineStep.
type SourceOutcome struct {
	Name string
	// Problem says why the source could not be read.
	Problem string
	// BaselineStep names the saved step that holds the source's next baseline.
	BaselineStep string
}

// Result is a digest.
type Result struct {
	Markdown string
	// Changes counts those that it reports, and Drafts the drafts written for it.
	Changes, Drafts int64
	// Doubt says why a person should review it. It is empty if the digest passed its check.
	Doubt string
	// ByRules says that no model wrote it.
	ByRules bool
	Sources []SourceOutcome
}

// Make runs the steps, or those that an earlier attempt at the same run had not finished.
func Make(ctx context.Context, run *steps.Run, reader *Reader, sources []source.Source, baseline LoadBaseline) (Result, error) {
	read := &readings{reader: reader, run: run, sources: sources, baseline: baseline}
	if err := read.fetchAll(ctx); err != nil {
		return Result{}, err
	}
	run.Report(ctx, steps.Progress{Stage: Diff})
	found, err := steps.Once(ctx, run, BriefStep, func() (brief, error) {
		found, err := read.findChanges(ctx)
		if err == nil {
			err = found.prepare(ctx, run)
		}
		return found, err
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{Markdown: found.markdown("")}
	switch {
	case len(found.Changes) > 0:
		result, err = (&writer{run: run, brief: found, readings: read}).write(ctx)
	case found.Read == 0:
		result.Doubt = "None of its sources could be read."
	}
	if err == nil {
		result.Sources, err = read.saveBaselines(ctx, &found)
	}
	return result, err
}

// Redraft writes a digest again after a person sent it back. round counts the times that they have.
// The result is ByRules if no draft could be paid for.
func Redraft(ctx context.Context, run *steps.Run, round int64, previous, comment string) (Result, error) {
	w, err := rewriter(ctx, run, previous)
	if err != nil {
		return Result{}, err
	}
	w.round = round
	w.comment = comment
	return w.write(ctx)
}

func rewriter(ctx context.Context, run *steps.Run, previous string) (*writer, error) {
	const maxQuotedLength = 4000
	found, _, err := steps.Saved[brief](ctx, run, BriefStep)
	return &writer{run: run, brief: found, last: attempt{text: prose.Clip(previous, maxQuotedLength)}}, err
}

// CheckRedraft fails with a Conflict if the policy or the run's limits would refuse even the shortest new draft.
func CheckRedraft(ctx context.Context, run *steps.Run, previous string) error {
	policy := run.Policy()
	if !policy.MayDraft(0) {
		return models.Errorf(models.Conflict, "The policy allows no drafts.")
	}
	w, err := rewriter(ctx, run, previous)
	if err != nil {
		return err
	}
	minOutput, maxOutput := policy.OutputRange(policy.Routes[Draft], outputLimit(policy, Draft))
	minOutput = min(minOutput, maxOutput)
	w.told = w.brief.mostImportant(sizeThatFits(minOutput))
	shortest := w.prompt()
	shortest.MaxOutput = minOutput
	byModel, err := run.Worst(ctx, Draft, shortest)
	if err != nil {
		return err
	}
	left, err := run.Left(ctx)
	if err != nil {
		return err
	}
	switch need, fits := byModel.Within(left); {
	case need.Tokens == 0:
		return models.Errorf(models.Conflict, "No model on the draft's route can be used.")
	case fits:
		return nil
	case need.Money > left.Money:
		return models.Errorf(models.Conflict, "Another draft needs up to %s, and the caps leave this run %s.", need.Money.Dollars(), left.Money.Dollars())
	}
	return models.Errorf(models.Conflict, "This run has too few turns or tokens left for another draft.")
}
