package ledger_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

func (b *bench) actor(kind models.ActorKind) models.Actor {
	return models.Actor{Kind: kind, Name: string(kind), TenantID: b.tenant, Run: "r"}
}

func TestWhoMayMoveARunsCap(t *testing.T) {
	b := newBench(t, runCap("1"))
	b.Edit(b.tenant, func(tenant *models.Tenant, _ *models.Plan) { tenant.Policy.Limits = runCap("0.5") })
	for _, step := range []struct {
		who     models.ActorKind
		cap     string
		refused models.Code
		after   string
	}{
		{models.RunKey, "0.4", "", "0.4"}, {models.TenantKey, "0.45", models.Forbidden, "0.4"}, {models.ServiceKey, "", models.Forbidden, "0.4"},
		{models.Member, "1", "", "1"}, {models.Member, "1.01", models.InvalidValue, "1"}, {models.Admin, "5", "", "5"},
		{models.Member, "3", "", "3"}, {models.Member, "4", models.InvalidValue, "3"}, {models.Member, "", "", "0.5"},
	} {
		t.Run(step.cap, func(t *testing.T) {
			change := ledger.LimitsChange{Reset: []*budget.Kind{budget.USDPerRun}}
			if step.cap != "" {
				change = ledger.LimitsChange{Set: runCap(step.cap)}
			}
			if err := b.SetLimits(t.Context(), b.actor(step.who), b.ref("r"), change); step.refused != "" {
				testkit.Refused(t, err, step.refused)
			} else {
				testkit.Must(t, err)
			}
			testkit.Equal(t, fmt.Sprint(step), b.standing("r").Run.Cap, usd(step.after))
		})
	}

	testkit.Refused(t, b.SetLimits(t.Context(), b.actor(models.TenantKey), b.ref("new"), ledger.LimitsChange{Set: runCap("9")}), models.Forbidden)
	_, err := b.Standing(t.Context(), b.tenant, "new")
	testkit.Refused(t, err, models.NotFound)
}

func TestStoppingCutsOpenCallsAndRefusesWaitingOnes(t *testing.T) {
	b := newBench(t, runCap("1"))
	out := b.hold(b.callFor("r", "0.6"))
	elsewhere := b.hold(b.callFor("another", "0.6"))
	waiter := b.start(t.Context(), b.callFor("r", "0.6"))
	testkit.Refused(t, b.Stop(t.Context(), b.actor(models.RunKey), b.tenant, "r"), models.Forbidden)
	testkit.Must(t, b.Stop(t.Context(), b.actor(models.Member), b.tenant, "r"))

	<-out.Out.Done()
	testkit.Refused(t, context.Cause(out.Out), models.RunStopped)
	testkit.Refused(t, (<-waiter).err, models.RunStopped)
	testkit.Refused(t, b.Resume(t.Context(), ledgertest.Admin, b.tenant, "r"), models.Conflict)

	b.Edit(b.tenant, func(tenant *models.Tenant, _ *models.Plan) { tenant.Suspended = true })
	<-elsewhere.Out.Done()
	testkit.Refused(t, context.Cause(elsewhere.Out), models.TenantSuspended)
	testkit.Equal(t, "still booked", b.settle(elsewhere, ledgertest.Used(aDollarPerMillion, tokensFor("0.1"))).Charge, usd("0.1"))
}

func TestAnIdleRunOpensAgainAndAFinishedOneDoesNot(t *testing.T) {
	b := newBench(t, runCap("1"))
	b.spend("r", "0.1")
	b.hold(b.callFor("busy", "0.1"))
	b.clock.Advance(ledger.IdleAfter + time.Second)
	testkit.Must(t, b.FinishIdle(t.Context()))
	testkit.Equal(t, "statuses", []models.RunStatus{b.standing("r").Run.Status, b.standing("busy").Run.Status},
		[]models.RunStatus{models.Finished, models.Running})

	b.spend("r", "0.1")
	testkit.Equal(t, "status", b.standing("r").Run.Status, models.Running)
	testkit.Must(t, b.Finish(t.Context(), b.actor(models.TenantKey), b.tenant, "r"))
	_, err := b.Hold(t.Context(), b.unitCall("r"), nil)
	testkit.Refused(t, err, models.RunFinished)
}

func TestRunsAndTimeRunOut(t *testing.T) {
	b := newBench(t, budget.Limits{MaxRunsPerDay: new(int64(1)), MaxSecondsPerRun: new(int64(60))})
	b.spend("r", "0.1")
	_, err := b.Hold(t.Context(), b.unitCall("second"), nil)
	testkit.Equal(t, "limit", testkit.Refused(t, err, models.BudgetExceeded).Reason.Limit, "max_runs_per_day")

	b.clock.Advance(time.Minute)
	b.spend("r", "0.1")
	b.clock.Advance(time.Millisecond)
	_, err = b.Hold(t.Context(), b.unitCall("r"), nil)
	testkit.Equal(t, "limit", testkit.Refused(t, err, models.BudgetExceeded).Reason.Limit, "max_seconds_per_run")
	testkit.Equal(t, "status", b.standing("r").Run.Status, models.Running)
}

func newToolBench(t *testing.T, limits budget.Limits) *bench {
	b := newBench(t, limits)
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) {
		plan.Policy.ToolCosts = budget.ToolCosts{
			"search": {Weight: new(budget.Unit / 2)}, "stripe_charge": {Weight: new(10 * budget.Unit), Irreversible: true},
		}
	})
	return b
}

func (b *bench) tool(run, id, name string, argument int) ledger.Judgement {
	b.t.Helper()
	call := ledger.ToolCall{ID: id, Name: name, Arguments: fmt.Appendf(nil, `{"n":%d}`, argument)}
	judgement, err := b.JudgeOutside(b.t.Context(), b.actor(models.TenantKey), b.ref(run), call)
	testkit.Must(b.t, err)
	return judgement
}

func TestAViolationPausesTheRunAfterOneClosingTurn(t *testing.T) {
	b := newToolBench(t, budget.Limits{MaxToolCallsPerRun: new(int64(40)), MaxCostPerRun: new(20 * budget.Unit)})
	for n := range 12 {
		b.tool("r", "", "search", n)
	}
	withTools := b.unitCall("r")
	withTools.OffersTools = true
	testkit.Equal(t, "line", b.hold(withTools).Line, "[Budget] Tool Calls Run: 28 | Cost Run: 14.0")
	allowed := ledger.Judgement{Allowed: []bool{true}, Line: "[Budget] Tool Calls Run: 27 | Cost Run: 4.0"}
	testkit.Equal(t, "a charge", b.tool("r", "a", "stripe_charge", 1), allowed)
	testkit.Equal(t, "its repeat", b.tool("r", "a", "stripe_charge", 1), allowed)
	testkit.Equal(t, "another", b.tool("r", "b", "stripe_charge", 2), ledger.Judgement{
		Allowed: []bool{false}, Line: allowed.Line,
		Violation: &budget.Reason{Limit: "max_cost_per_run", Max: 20_000_000, Used: 16_000_000, Needed: 10_000_000, Tool: "stripe_charge"},
	})
	testkit.Equal(t, "a light tool while paused", b.tool("r", "", "search", 99).Allowed, []bool{false})

	b.settle(b.hold(withTools), ledger.Outcome{Failed: true}) // A closing turn that fails is still owed.
	closing := b.hold(withTools)
	testkit.Equal(t, "tools off", closing.ToolsOff, true)
	entry := b.settle(closing, ledgertest.Used(testkit.Strong, testkit.UnitCall))
	testkit.Equal(t, "why its entry follows the pause", entry.Detail.Notes, []models.Note{{Kind: models.NoteClosingCall}})
	_, err := b.Hold(t.Context(), withTools, nil)
	testkit.Refused(t, err, models.RunPaused)

	raise := ledger.LimitsChange{Set: budget.Limits{MaxCostPerRun: new(30 * budget.Unit)}, Resume: true}
	testkit.Refused(t, b.Resume(t.Context(), b.actor(models.TenantKey), b.tenant, "r"), models.Forbidden)
	testkit.Must(t, b.SetLimits(t.Context(), ledgertest.Admin, b.ref("r"), raise))
	testkit.Equal(t, "after raising", b.tool("r", "b", "stripe_charge", 2).Allowed, []bool{true})
}

func TestEachCallOfAReplyStandsOnItsOwn(t *testing.T) {
	b := newToolBench(t, budget.Limits{MaxIrreversiblePerRun: new(int64(0))})
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) { plan.Policy.OnExceeded = budget.Stop })
	reply := b.hold(b.unitCall("r"))
	other := b.hold(b.unitCall("r"))
	judge := func(authorization *ledger.Authorization, calls ...ledger.ToolCall) []bool {
		judgement, err := b.Judge(t.Context(), authorization, calls...)
		testkit.Must(t, err)
		return judgement.Allowed
	}
	testkit.Equal(t, "the reply", judge(reply, ledger.ToolCall{Name: "stripe_charge"}, ledger.ToolCall{Name: "a\x00\xff"}), []bool{false, true})
	testkit.Equal(t, "another reply", judge(other, ledger.ToolCall{Name: "search"}), []bool{false})
	testkit.Equal(t, "status", b.standing("r").Run.Status, models.Stopped)
}

func TestParallelToolCallsShareTheDaysCounter(t *testing.T) {
	b := newToolBench(t, budget.Limits{MaxIrreversiblePerDay: new(int64(2))})
	var allowed atomic.Int64
	var calls sync.WaitGroup
	for n := range 100 {
		calls.Go(func() {
			if b.tool(fmt.Sprint("run", n%7), fmt.Sprint(n), "stripe_charge", n).Allowed[0] {
				allowed.Add(1)
			}
		})
	}
	calls.Wait()
	testkit.Equal(t, "allowed", allowed.Load(), 2)
}

func TestAStuckRunAlertsOrIsPaused(t *testing.T) {
	b := newToolBench(t, budget.Limits{})
	repeat := func(run string) (allowed []bool) {
		for range 4 {
			allowed = append(allowed, b.tool(run, "", "search", 1).Allowed...)
		}
		return allowed
	}
	testkit.Equal(t, "by default", repeat("polling"), []bool{true, true, true, true})
	testkit.Equal(t, "alerts", b.alerts(), []models.AlertType{models.RunStuck})

	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) { plan.Policy.OnStuck = budget.Enforce })
	testkit.Equal(t, "enforced", repeat("looping"), []bool{true, true, false, false})
	testkit.Equal(t, "status", b.standing("looping").Run.Status, models.Paused)
}

func TestTheLastTurnHasToolsOffUnlessOneIsForced(t *testing.T) {
	b := newBench(t, budget.Limits{MaxLLMTurnsPerRun: new(int64(2))})
	var off []bool
	for _, run := range []string{"r", "r", "forced", "forced"} {
		call := b.unitCall(run)
		call.OffersTools = true
		call.ForcesTool = run == "forced"
		off = append(off, b.hold(call).ToolsOff)
	}
	testkit.Equal(t, "tools off", off, []bool{false, true, false, false})
}

func TestAFailedClosingTurnDoesNotOpenAFinishedRun(t *testing.T) {
	b := newToolBench(t, budget.Limits{MaxIrreversiblePerRun: new(int64(0))})
	b.tool("r", "", "stripe_charge", 1)
	withTools := b.unitCall("r")
	withTools.OffersTools = true
	closing := b.hold(withTools)
	testkit.Must(t, b.Finish(t.Context(), ledgertest.Admin, b.tenant, "r"))
	b.settle(closing, ledger.Outcome{Failed: true})
	_, err := b.Hold(t.Context(), withTools, nil)
	testkit.Refused(t, err, models.RunFinished)
}

func TestAWithheldCallCountsForNothingInARunThatWasResumed(t *testing.T) {
	b := newToolBench(t, budget.Limits{MaxIrreversiblePerRun: new(int64(0))})
	b.tool("r", "", "stripe_charge", 1)
	withTools := b.unitCall("r")
	withTools.OffersTools = true
	closing := b.hold(withTools)
	testkit.Must(t, b.Resume(t.Context(), ledgertest.Admin, b.tenant, "r"))
	judgement, err := b.Judge(t.Context(), closing, ledger.ToolCall{Name: "search"})
	testkit.Must(t, err)
	run := b.standing("r").Run
	testkit.Equal(t, "allowed, counted, status", fmt.Sprint(judgement.Allowed, run.ToolCalls, " ", run.Status), "[false] 0 running")
}
