package ledger_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/internal/testkit"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/ledgertest"
	"github.com/farecap/farecap/models"
)

// The naive model keeps a list of calls and adds it up afresh for every question. It shares no code
// with budget or the ledger. Prices are whole micro-dollars a token, so it needs no rounding.
type naiveCall struct {
	tenant int
	run    string
	at     time.Time
	rate   int64
	output int64
	// In micro-dollars. held is 0 once the call has ended.
	held, charge, unconfirmed int64
	grant                     *ledger.Grant
}

type naive struct {
	calls []*naiveCall
	// caps are each tenant's, per run, day and month.
	caps [2][3]int64
}

const naiveInput, naiveMinimum = 20, 50

var naiveRates = []int64{5, 2}

func (n *naive) sum(tenant int, run string, now time.Time, scope int, of func(*naiveCall) int64) (total int64) {
	for _, call := range n.calls {
		same := [...]bool{call.run == run, call.at.Format("2006-01-02") == now.Format("2006-01-02"), call.at.Format("2006-01") == now.Format("2006-01")}
		if call.tenant == tenant && same[scope] {
			total += of(call)
		}
	}
	return total
}

func used(call *naiveCall) int64 { return call.charge + call.unconfirmed }
func held(call *naiveCall) int64 { return call.held }

func (n *naive) decide(tenant int, run string, now time.Time, asked int64) (verdict string, option int, output int64) {
	unspent, free := int64(1<<62), int64(1<<62)
	for scope, limit := range n.caps[tenant] {
		left := limit - n.sum(tenant, run, now, scope, used)
		unspent, free = min(unspent, left), min(free, left-n.sum(tenant, run, now, scope, held))
	}
	for option, rate := range naiveRates {
		for output = asked; output >= min(asked, naiveMinimum); output-- {
			if worst := (naiveInput + output) * rate; worst <= free && worst <= unspent {
				return "go", option, output
			} else if worst <= unspent {
				return "wait", 0, 0
			}
		}
	}
	return "refuse", 0, 0
}

type world struct {
	*bench
	naive
	random  *rand.Rand
	tenants [2]int64
	seen    map[string]int
}

func naivePrice(rate int64) budget.Price {
	return budget.Price{Rates: budget.PlainRates(budget.Rate(rate*1_000_000), budget.Rate(rate*1_000_000))}
}

func micros(amount int64) budget.Money { return budget.Money(amount) * budget.MicroDollar }

func (w *world) ask() {
	tenant, now, asked := w.random.IntN(2), w.clock.Now(), 1+w.random.Int64N(400)
	run := fmt.Sprint("run", len(w.calls)/12+w.random.IntN(2))
	call := ledger.Call{Run: ledger.RunRef{TenantID: w.tenants[tenant], Name: run}}
	for _, rate := range naiveRates {
		option := ledgertest.Option(fmt.Sprint("m", rate), naivePrice(rate), budget.Usage{Input: naiveInput, Output: asked})
		option.MinOutput = naiveMinimum
		call.Options = append(call.Options, option)
	}
	verdict, option, output := w.decide(tenant, run, now, asked)
	w.seen[fmt.Sprint(verdict, option, output < asked)]++
	switch verdict {
	case "refuse":
		_, err := w.Hold(w.t.Context(), call)
		testkit.Refused(w.t, err, models.BudgetExceeded)
	case "wait":
		ctx, leave := context.WithCancel(w.t.Context())
		waiter := w.start(ctx, call)
		leave()
		_, err := w.Open(w.t.Context(), call.Run, nil) // Any commit for the tenant drops it.
		testkit.Must(w.t, err)
		testkit.Equal(w.t, "a waiter's grant", (<-waiter).grant == nil, true)
	default:
		grant, rate := w.hold(call), naiveRates[option]
		testkit.Equal(w.t, "option, output", []int64{int64(grant.Option), grant.Output}, []int64{int64(option), output})
		w.calls = append(w.calls, &naiveCall{tenant, run, now, rate, output, (naiveInput + output) * rate, 0, 0, grant})
	}
	w.compare(tenant, run)
}

func (w *world) end() {
	open := slices.DeleteFunc(slices.Clone(w.calls), func(call *naiveCall) bool { return call.grant == nil })
	if len(open) == 0 {
		return
	}
	call := open[w.random.IntN(len(open))]
	usage := budget.Usage{Input: w.random.Int64N(naiveInput + 1), Output: w.random.Int64N(call.output + 1)}
	outcome := ledgertest.Used(naivePrice(call.rate), usage)
	call.charge, call.unconfirmed = (usage.Input+usage.Output)*call.rate, 0
	switch w.random.IntN(6) {
	case 0:
		outcome.Failed, call.charge = true, 0
	case 1:
		outcome.Estimated, call.unconfirmed = true, (naiveInput+call.output)*call.rate-call.charge
	}
	w.settle(call.grant, outcome)
	call.held, call.grant = 0, nil
	w.compare(call.tenant, call.run)
}

// crash leaves the calls' grants in place, so that their usage can still arrive, as corrections.
func (w *world) crash() {
	w.Restart()
	for _, call := range w.calls {
		call.unconfirmed, call.held = call.unconfirmed+call.held, 0
	}
}

func (w *world) compare(tenant int, run string) {
	w.t.Helper()
	standing, err := w.Standing(w.t.Context(), w.tenants[tenant], run)
	testkit.Must(w.t, err)
	for scope, tally := range standing.Totals {
		want := []budget.Money{micros(w.sum(tenant, run, w.clock.Now(), scope, used)), micros(w.sum(tenant, run, w.clock.Now(), scope, held))}
		if got := []budget.Money{tally.Used.Charge, tally.Held.Charge}; !slices.Equal(got, want) {
			w.t.Fatalf("per %s: used and held are %v, and the model has %v", budget.Scope(scope), got, want)
		}
		if want[0]+want[1] > micros(w.caps[tenant][scope]) {
			w.t.Fatalf("the cap per %s was passed: %v", budget.Scope(scope), want)
		}
	}
}

func TestRandomOperationsAgreeWithANaiveModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{bench: newBench(t, budget.Limits{}), random: rand.New(rand.NewPCG(seed, 0)), seen: seen}
			for tenant := range w.tenants {
				caps := [3]int64{1500 + w.random.Int64N(3000), 3000 + w.random.Int64N(6000), 8000 + w.random.Int64N(20_000)}
				w.caps[tenant], w.tenants[tenant] = caps, w.Tenant(fmt.Sprint("t", tenant), budget.Limits{
					MaxUSDPerRun: new(micros(caps[0])), MaxUSDPerDay: new(micros(caps[1])), MaxUSDPerMonth: new(micros(caps[2])),
				})
			}
			for range 300 {
				switch roll := w.random.IntN(100); {
				case roll < 55:
					w.ask()
				case roll < 90:
					w.end()
				case roll < 97:
					w.clock.Advance(time.Duration(w.random.Int64N(int64(9 * 24 * time.Hour))))
				default:
					w.crash()
				}
			}
		})
	}
	if len(seen) != 6 {
		t.Errorf("the seeds reach only these of the six kinds of decision: %v", seen)
	}
}
