package digest

import (
	"context"
	"regexp"
	"strings"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/workflows/steps"
)

// What each fault weighs. A figure that was left out can be added beneath the draft; a false one can't be mended.
const (
	criticised = 1
	leftOut    = 2
	cutShort   = 50
	invented   = 1000
	empty      = 1 << 30
)

var (
	listNumber = regexp.MustCompile(`(?m)^[ #*]*\d{1,2}[.)] `)
	passed     = regexp.MustCompile(`(?i)^\W*pass|(?-i:\bPASS\b)`)
	failed     = regexp.MustCompile(`(?i)^\W*fail\w*\W*|(?-i:\bFAIL\b)\W*`)
	fenced     = regexp.MustCompile("(?s)^```\\w*\n(.*)\n```$")
)

// check applies the rules, which are free, and asks the critic only about a draft that passes them.
func (w *writer) check(ctx context.Context, answer wire.Answer) (attempt, error) {
	draft := attempt{text: fenced.ReplaceAllString(strings.TrimSpace(answer.Text), "$1")}
	if draft.text == "" {
		draft.fault(empty, "It was empty.")
	}
	if answer.Cut {
		draft.fault(cutShort, "It was cut off, so it must be shorter.")
	}
	unsourced, err := w.inNoSource(ctx, draft.text)
	if err != nil {
		return draft, err
	}
	if unsourced != nil {
		draft.fault(invented*len(unsourced), "These figures are in no source: %s.", strings.Join(unsourced, ", "))
	}
	if figures := w.leftOutOf(draft.text); figures != nil {
		draft.fault(leftOut*len(figures), "It leaves out figures that changed: %s.", strings.Join(figures, ", "))
	}
	if draft.faults != nil {
		return draft, nil
	}
	w.run.Report(ctx, steps.Progress{Stage: Critique, Done: int(w.drafts), Of: int(w.run.Policy().Iterations())})
	prompt := promptFor(w.run.Policy(), Critique, gradedList(w.told)+"\nDraft:\n"+draft.text)
	reply, err := w.run.Ask(ctx, steps.Call{Step: w.step(Critique), Task: Critique, Prompt: prompt})
	// With no critic to be had, the rules' check stands.
	if verdict := prose.Tidy(reply.Text); verdict != "" && (!passed.MatchString(verdict) || failed.MatchString(verdict)) {
		draft.fault(criticised, "The critic said: %s", failed.ReplaceAllString(verdict, ""))
	}
	return draft, err
}

func (w *writer) inNoSource(ctx context.Context, draft string) (unsourced []string, err error) {
	figures := prose.Figures(listNumber.ReplaceAllString(draft, ""))
	known := prose.FiguresIn(w.comment)
	for at := range w.brief.Changes {
		known.Add(w.brief.Changes[at].sources() + "\n" + w.brief.Changes[at].passage())
	}
	if known.Lacks(figures) != nil && w.readings != nil { // Only then is it worth reading the whole of every source.
		figures, err = w.readings.figuresInNone(ctx, figures)
	}
	return known.Lacks(figures), err
}

func (w *writer) leftOutOf(draft string) []string {
	var changed []prose.Figure
	for _, c := range w.told {
		if c.Replaces() {
			before, after := c.Figures()
			changed = append(append(changed, before...), after...)
		}
	}
	return prose.FiguresIn(draft).Lacks(changed)
}
