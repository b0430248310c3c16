package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// job is what a tenant's app does in a run.
type job struct {
	name  string
	steps []step
}

// step is a typical call, in tokens, with the tool that its reply calls, if any.
type step struct {
	task          string
	input, output int64
	tool          string
}

var (
	contractReview = job{"contract-review", []step{{"triage", 3000, 60, ""}, {"extract", 42_000, 1200, "search_clauses"}, {"review", 26_000, 1900, ""}}}
	intakeSummary  = job{"intake-summary", []step{{"triage", 2000, 40, ""}, {"extract", 30_000, 900, ""}, {"summarize", 24_000, 1500, ""}}}
	invoiceAudit   = job{"invoice-audit", []step{{"extract", 50_000, 1400, "get_invoice"}, {"review", 22_000, 1100, ""}}}
)

// largestPrompt leaves space for an answer in the offline models' context window.
const largestPrompt = 180_000

// inParts splits a step whose prompt is too large into several calls, of which the last calls the tool.
func (s step) inParts() []step {
	count := 1 + s.input/largestPrompt
	parts := slices.Repeat([]step{{task: s.task, input: s.input / count, output: s.output / count}}, int(count))
	parts[count-1].tool = s.tool
	return parts
}

// sampleRun is one run with its random parts already drawn, so that runs can be made in parallel.
type sampleRun struct {
	terms *models.Terms
	ref   ledger.RunRef
	steps []step
	// repeats says that its first call on a cached route has been seen before.
	repeats bool
}

func (d *Demo) drawRun(random *rand.Rand, tenant sampleTenant) sampleRun {
	terms := d.terms[tenant.slug]
	run := sampleRun{terms: terms, repeats: random.IntN(3) == 0, ref: ledger.RunRef{
		TenantID: terms.Tenant.ID, Name: fmt.Sprintf("%s-%06x", tenant.job.name, random.IntN(1<<24)), User: fmt.Sprint("user-", 1+random.IntN(9)),
	}}
	run.ref.Caller = d.callers[tenant.slug]
	run.ref.KeyID = run.ref.Caller.KeyID()
	// Most runs are near the typical size, and a few are several times it.
	size := int64(tenant.size * (30 + random.IntN(50) + random.IntN(50) + 700/(2+random.IntN(60))) / 100)
	for _, typical := range tenant.job.steps {
		typical.input = typical.input * size / 100
		typical.output = typical.output * (50 + random.Int64N(100)) / 100
		run.steps = append(run.steps, typical.inParts()...)
	}
	return run
}

// play makes a run's calls until one is refused, as an app would.
func (d *Demo) play(ctx context.Context, run sampleRun) error {
	for at, next := range run.steps {
		err := d.call(ctx, run, next, run.repeats && at == 0)
		if models.Is(err, models.BudgetExceeded) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *Demo) call(ctx context.Context, run sampleRun, next step, repeated bool) error {
	_, route := run.terms.Policy.Route(next.task, "")
	call := ledger.Call{Run: run.ref, Task: next.task, Asked: models.Asked{Protocol: "chat", Model: next.task, Output: 2 * next.output}}
	for _, name := range route.Models {
		model, err := d.app.Catalog.Model(ctx, name)
		if err != nil {
			return err
		}
		option := budget.Option{Model: name, Output: call.Asked.Output, Bound: budget.Bound{Input: next.input + next.input/20, Choices: 1}}
		option.Price, _ = model.PriceAt(d.clock.now(), "")
		option.MinOutput, option.MaxOutput = run.terms.Policy.OutputRange(route, model.MaxOutput)
		call.Options = append(call.Options, option)
	}
	usage := budget.Usage{Input: next.input, Output: next.output}
	if first := call.Options[0]; repeated && route.CacheTTLSeconds > 0 {
		hit := ledger.Hit{Run: run.ref, Task: next.task, Model: first.Model, Asked: call.Asked, Passes: []budget.Pass{first.Price.Pass(usage)}}
		_, err := d.app.Ledger.CacheHit(ctx, hit, nil)
		return err
	}
	authorization, err := d.app.Ledger.Hold(ctx, call, nil)
	if err != nil {
		return err
	}
	if next.tool != "" {
		_, err = d.app.Ledger.Judge(ctx, authorization, ledger.ToolCall{Name: next.tool})
	}
	usage.Output = min(usage.Output, authorization.Output)
	_, settleErr := d.app.Ledger.Settle(ctx, authorization, ledger.Outcome{Passes: []budget.Pass{call.Options[authorization.Option].Price.Pass(usage)}}, nil)
	return errors.Join(err, settleErr)
}
