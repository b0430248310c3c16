package ledger_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

// The naive model keeps a list of calls and adds it up afresh for every question. It shares no code
// with budget or the ledger. Prices are whole micro-dollars a token, so it needs no rounding.
type naiveCall struct {
	tenant int
	run    string
	at     time.Time
	// rate is the provider's, and factor what the markup multiplies it by.
	rate, factor int64
	output       int64
	// In micro-dollars. held is 0 once the call has ended.
	held, charge, covered, unconfirmed, possibleLoss int64
	// interrupted says that a crash ended its hold, and lowered that it got less output than it asked for.
	interrupted, lowered, aboveShare bool
	authorization                    *ledger.Authorization
}

type naive struct {
	calls []*naiveCall
	// caps are each tenant's, per run, day and month.
	caps [2][3]int64
	// takeAll has the runs whose next long call may take all that is free.
	takeAll map[string]bool
	tools   []naiveTool
	paused  map[string]bool
	// markup is each tenant's, in hundreds of percent.
	markup [2]int64
}

const naiveInput, naiveMinimum, naiveFloor = 2000, 5000, 8192

const perRun, perDay, perMonth = 0, 1, 2

var naiveRates = []int64{5, 2}

func runKey(tenant int, run string) string { return fmt.Sprint(tenant, " ", run) }

func (n *naive) sum(tenant int, run string, now time.Time, scope int, of func(*naiveCall) int64) (total int64) {
	for _, call := range n.calls {
		same := [...]bool{call.run == run, call.at.Format("2006-01-02") == now.Format("2006-01-02"), call.at.Format("2006-01") == now.Format("2006-01")}
		if call.tenant == tenant && same[scope] {
			total += of(call)
		}
	}
	return total
}

func used(call *naiveCall) int64         { return call.charge + call.unconfirmed }
func held(call *naiveCall) int64         { return call.held }
func possibleLoss(call *naiveCall) int64 { return call.possibleLoss }

type naiveDecision struct {
	verdict, why string
	option       int
	output       int64
	aboveShare   bool
}

func (n *naive) decide(tenant int, run string, now time.Time, asked int64) naiveDecision {
	unspent := int64(1 << 62)
	free := int64(1 << 62)
	share := n.caps[tenant][perRun] / 4
	for scope, limit := range n.caps[tenant] {
		left := limit - n.sum(tenant, run, now, scope, used)
		leftFree := left - n.sum(tenant, run, now, scope, held)
		unspent = min(unspent, left)
		free = min(free, leftFree)
		if scope != perRun {
			share = min(share, leftFree/4)
		}
	}
	for option, rate := range naiveRates {
		rate *= 1 + n.markup[tenant]
		shared := min(asked, max(share/rate, naiveFloor))
		decision := naiveDecision{verdict: "go", why: "asked", option: option, output: asked}
		lower := func(to int64, why string) {
			if to < decision.output {
				decision.output = to
				decision.why = why
			}
		}
		if !n.takeAll[runKey(tenant, run)] {
			lower(shared, "share")
		}
		lower(unspent/rate-naiveInput, "unspent")
		if decision.output < min(asked, naiveMinimum) {
			continue
		}
		decision.aboveShare = decision.output > shared
		if free/rate-naiveInput < min(decision.output, naiveFloor) {
			return naiveDecision{verdict: "wait"}
		}
		lower(free/rate-naiveInput, "free")
		return decision
	}
	return naiveDecision{verdict: "refuse"}
}

type world struct {
	*bench
	naive
	random  *rand.Rand
	tenants [2]int64
	seen    map[string]int
	// unreliable makes most calls fail with a possible loss.
	unreliable bool
}

func naivePrice(rate int64) budget.Price {
	return budget.Price{Rates: budget.PlainRates(budget.Rate(rate*1_000_000), budget.Rate(rate*1_000_000))}
}

func micros(amount int64) budget.Money { return budget.Money(amount) * budget.MicroDollar }

func (w *world) ask() {
	tenant, run := w.someRun()
	now := w.clock.Now()
	asked := 1 + w.random.Int64N(40_000)
	call := ledger.Call{Run: ledger.RunRef{TenantID: w.tenants[tenant], Name: run}, Asked: models.Asked{Output: asked}}
	for _, rate := range naiveRates {
		option := ledgertest.Option(fmt.Sprint("m", rate), naivePrice(rate), budget.Usage{Input: naiveInput, Output: asked})
		option.MinOutput = naiveMinimum
		call.Options = append(call.Options, option)
	}
	decision := w.decide(tenant, run, now, asked)
	if w.paused[runKey(tenant, run)] {
		decision = naiveDecision{verdict: "paused"}
	}
	option := decision.option
	output := decision.output
	w.seen[decision.verdict+decision.why]++
	w.seen[fmt.Sprint("option ", option)]++
	switch decision.verdict {
	case "paused":
		_, err := w.Hold(w.t.Context(), call, nil)
		testkit.Refused(w.t, err, models.RunPaused)
	case "refuse":
		_, err := w.Hold(w.t.Context(), call, nil)
		testkit.Refused(w.t, err, models.BudgetExceeded)
	case "wait":
		ctx, leave := context.WithCancel(w.t.Context())
		waiter := w.start(ctx, call)
		leave()
		_, err := w.Open(w.t.Context(), call.Run, nil) // Any commit for the tenant drops it.
		testkit.Must(w.t, err)
		testkit.Equal(w.t, "a waiter's authorization", (<-waiter).authorization == nil, true)
	default:
		authorization := w.hold(call)
		rate := naiveRates[option]
		factor := 1 + w.markup[tenant]
		testkit.Equal(w.t, "option, output", []int64{int64(authorization.Option), authorization.Output}, []int64{int64(option), output})
		w.calls = append(w.calls, &naiveCall{
			tenant: tenant, run: run, at: now, rate: rate, factor: factor, output: output, held: (naiveInput + output) * rate * factor,
			lowered: output < asked, aboveShare: decision.aboveShare, authorization: authorization,
		})
		if decision.aboveShare {
			w.seen["above its share"]++
			delete(w.takeAll, runKey(tenant, run))
		}
	}
	w.compare(tenant, run)
}

func (w *world) end() {
	open := slices.DeleteFunc(slices.Clone(w.calls), func(call *naiveCall) bool { return call.authorization == nil })
	if len(open) == 0 {
		return
	}
	call := open[w.random.IntN(len(open))]
	usage := budget.Usage{Input: w.random.Int64N(naiveInput + 1), Output: w.random.Int64N(call.output + 1)}
	outcome := ledgertest.Used(naivePrice(call.rate), usage)
	wasReleased := call.interrupted && call.unconfirmed == 0
	cost := (usage.Input + usage.Output) * call.rate
	worst := (naiveInput + call.output) * call.rate
	call.charge = cost * call.factor
	call.unconfirmed = 0
	roll := w.random.IntN(8)
	if w.unreliable && roll >= 5 {
		roll = 1
	}
	outcome.Failed = roll <= 1
	outcome.Estimated = roll == 2 || roll == 3
	outcome.ReachedLimit = roll == 4
	if outcome.Failed {
		call.charge = 0
	}
	if roll == 1 || outcome.Estimated {
		outcome.AtMost = budget.Exactly(micros(worst))
		if w.sum(call.tenant, "", call.at, perDay, possibleLoss) >= w.caps[call.tenant][perDay] {
			w.seen["past the allowance for loss"]++
			call.unconfirmed = (worst - cost) * call.factor
		}
		call.possibleLoss = worst - cost
	}
	if wasReleased {
		w.seen["usage after a release"]++
		call.charge = 0
		call.unconfirmed = 0
	}
	if outcome.ReachedLimit && call.lowered || (outcome.Failed || wasReleased) && call.aboveShare {
		w.takeAll[runKey(call.tenant, call.run)] = true
	}
	w.settle(call.authorization, outcome)
	w.owe(call)
	call.held = 0
	call.authorization = nil
	call.interrupted = false
	w.compare(call.tenant, call.run)
}

// crash leaves the calls' authorizations in place, so that their usage can still arrive, as corrections.
func (w *world) crash() {
	w.Restart()
	for _, call := range w.calls {
		call.interrupted = call.interrupted || call.held > 0
		call.unconfirmed += call.held
		call.held = 0
	}
}

// pass lets time go by, after which the job that releases interrupted holds runs.
func (w *world) pass(maxLength time.Duration) {
	w.clock.Advance(time.Duration(w.random.Int64N(int64(maxLength))))
	testkit.Must(w.t, w.ReleaseInterrupted(w.t.Context()))
	for _, call := range w.calls {
		if call.interrupted && w.clock.Now().Sub(call.at) >= 15*time.Minute {
			call.unconfirmed = 0
		}
	}
}

func (w *world) compare(tenant int, run string) {
	w.t.Helper()
	standing, err := w.Standing(w.t.Context(), w.tenants[tenant], run)
	testkit.Must(w.t, err)
	w.compareAccount(tenant, standing.Account)
	testkit.Equal(w.t, "paused", standing.Run.Status == models.Paused, w.paused[runKey(tenant, run)])
	for scope, kind := range []*budget.Kind{perRun: budget.USDPerRun, perDay: budget.USDPerDay, perMonth: budget.USDPerMonth} {
		counted := moneyOf(standing, kind)
		want := []budget.Money{micros(w.sum(tenant, run, w.clock.Now(), scope, used)), micros(w.sum(tenant, run, w.clock.Now(), scope, held))}
		if got := []budget.Money{counted.used, counted.held}; !slices.Equal(got, want) {
			w.t.Fatalf("per %s: used and held are %v, and the model has %v", kind.Scope, got, want)
		}
		if want[0]+want[1] > micros(w.caps[tenant][scope]) {
			w.t.Fatalf("the cap per %s was passed: %v", kind.Scope, want)
		}
	}
}

func TestRandomOperationsAgreeWithANaiveModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{bench: newBench(t, budget.Limits{}), random: rand.New(rand.NewPCG(seed, 0)), seen: seen, unreliable: seed%2 == 1}
			w.takeAll = map[string]bool{}
			w.paused = map[string]bool{}
			for tenant := range w.tenants {
				caps := [3]int64{150_000 + w.random.Int64N(300_000), 200_000 + w.random.Int64N(900_000), 3_000_000 + w.random.Int64N(3_000_000)}
				w.tenants[tenant] = w.Tenant(fmt.Sprint("t", tenant), budget.Limits{
					MaxUSDPerRun: new(micros(caps[0])), MaxUSDPerDay: new(micros(caps[1])), MaxUSDPerMonth: new(micros(caps[2])),
					MaxCostPerRun: new(naiveRiskPerRun * budget.Unit), MaxToolCallsPerDay: new(int64(naiveToolsPerDay)),
				})
				w.caps[tenant] = caps
				w.Edit(w.tenants[tenant], func(_ *models.Tenant, plan *models.Plan) {
					plan.Included = micros(naiveIncluded)
					plan.Policy.ToolCosts = budget.ToolCosts{"refund": {Weight: new(naiveRefundRisk * budget.Unit)}}
				})
			}
			for range 500 {
				switch roll := w.random.IntN(125); {
				case roll < 48:
					w.ask()
				case roll < 90:
					w.end()
				case roll < 93:
					w.pass(20 * time.Minute)
				case roll < 97:
					w.pass([]time.Duration{9 * 24 * time.Hour, 9 * time.Hour}[seed%2])
				case roll < 100:
					w.crash()
				case roll < 114:
					w.callTool()
				case roll < 122:
					w.control()
				case roll < 124:
					w.changeMarkup()
				default:
					w.failCommit()
				}
			}
		})
	}
	if len(seen) != 20 {
		t.Errorf("the seeds reach only these of the 20 cases: %v", seen)
	}
}
