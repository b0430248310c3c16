package digest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/workflows/steps"
)

// RulesAlone starts the Doubt of a digest that no model wrote.
const RulesAlone = "This digest was written without a model. "

// writer is the draft-and-check loop.
type writer struct {
	run   *steps.Run
	brief brief
	// readings is nil once the digest has ended.
	readings *readings
	// round and comment are set when a person has sent the digest back.
	round   int64
	comment string

	// told are the changes that the draft is asked to tell.
	told       []change
	last, best attempt
	drafts     int64
}

// attempt is a draft and what its check found. The heavier its faults, the worse it is.
type attempt struct {
	text   string
	faults []string
	weight int
}

func (w *writer) write(ctx context.Context) (Result, error) {
	policy := w.run.Policy()
	maxBytes, err := steps.Once(ctx, w.run, w.step("room"), func() (int, error) { return w.maxChangeBytes(ctx) })
	if err != nil {
		return Result{}, err
	}
	w.told = w.brief.mostImportant(maxBytes)
	doubt := "max_iterations allows no draft."
	for policy.MayDraft(w.drafts) {
		w.run.Report(ctx, steps.Progress{Stage: Draft, Done: int(w.drafts), Of: int(policy.Iterations())})
		reply, err := w.run.Ask(ctx, steps.Call{Step: w.step(Draft), Task: Draft, Prompt: w.prompt()})
		if err != nil {
			return Result{}, err
		}
		if reply.Refusal != "" {
			return w.result("No further draft could be written. " + reply.Refusal), nil
		}
		w.last, err = w.check(ctx, reply.Answer)
		if err != nil {
			return Result{}, err
		}
		w.drafts++
		if w.best.text == "" || w.last.weight <= w.best.weight {
			w.best = w.last
		}
		if w.last.faults == nil {
			return w.result(""), nil
		}
		doubt = fmt.Sprintf("No draft passed its check within the limit of %d.", policy.Iterations())
	}
	return w.result(doubt), nil
}

// maxChangeBytes is draftBudget, or less if money or tokens are so short that the draft's output limit may be lowered.
func (w *writer) maxChangeBytes(ctx context.Context) (int, error) {
	policy := w.run.Policy()
	whole := draftBudget(policy)
	byModel, err := w.run.Worst(ctx, Draft, promptFor(policy, Draft, gradedList(w.brief.mostImportant(whole))))
	if err != nil {
		return 0, err
	}
	left, err := w.run.Left(ctx)
	if minimum, _ := policy.OutputRange(policy.Routes[Draft], 0); !left.Covers(byModel[0]) {
		return min(whole, sizeThatFits(minimum)), err
	}
	return whole, err
}

func (w *writer) step(task string) string { return fmt.Sprintf("%s/%d/%d", task, w.round, w.drafts) }

func (w *writer) result(doubt string) Result {
	result := Result{Markdown: w.brief.markdown(w.best.text), Changes: int64(len(w.brief.Changes)), Drafts: w.drafts, Doubt: doubt}
	result.ByRules = w.best.text == ""
	if result.ByRules {
		result.Doubt = RulesAlone + strings.Replace(doubt, "further ", "", 1)
	} else if doubt != "" {
		result.Doubt += " This is the best one. " + strings.Join(w.best.faults, " ")
	}
	return result
}

// mostImportant picks red changes first, as many as fit that many bytes, and at least one.
func (b *brief) mostImportant(remaining int) []change {
	changes := slices.Clone(b.Changes)
	slices.SortStableFunc(changes, func(x, y change) int { return trueFirst(x.Red, y.Red) })
	remaining -= len(gradedList(nil))
	for at := range changes {
		remaining -= len(changes[at].graded())
		if remaining < 0 && at > 0 {
			return changes[:at]
		}
	}
	return changes
}

// prompt shows a redraft only the draft before it, so that the loop's cost per draft doesn't grow.
func (w *writer) prompt() wire.Conversation {
	prompt := promptFor(w.run.Policy(), Draft, gradedList(w.told))
	if w.last.text == "" {
		return prompt
	}
	request := fmt.Sprintf("Write the whole digest again, as draft %d. %s", w.drafts+1, strings.Join(w.last.faults, " "))
	if w.comment != "" {
		request += "\nIts reader asks: " + w.comment
	}
	prompt.Messages = append(prompt.Messages, wire.AssistantText(w.last.text), wire.UserText(request))
	return prompt
}

func (a *attempt) fault(weight int, format string, args ...any) {
	const maxLength = 500
	a.faults = append(a.faults, prose.Clip(fmt.Sprintf(format, args...), maxLength))
	a.weight += weight
}
