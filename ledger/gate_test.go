package ledger_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

var usd = testkit.USD

// bench is one tenant on a ledger with a clock that stands still.
type bench struct {
	*ledgertest.Node
	t      *testing.T
	clock  *testkit.Clock
	tenant int64
}

func newBench(t *testing.T, limits budget.Limits) *bench {
	clock := testkit.NewClock("2027-03-10T12:00:00Z")
	node := ledgertest.New(t, clock.Now)
	return &bench{node, t, clock, node.Tenant("acme", limits)}
}

func runCap(dollars string) budget.Limits { return budget.Limits{MaxUSDPerRun: new(usd(dollars))} }

func (b *bench) ref(run string) ledger.RunRef { return ledger.RunRef{TenantID: b.tenant, Name: run} }

func (b *bench) unitCall(run string) ledger.Call {
	return ledger.Call{Run: b.ref(run), Task: "chat", Options: []budget.Option{ledgertest.Option("S", testkit.Strong, testkit.UnitCall)}}
}

// aDollarPerMillion makes amounts easy to read: 10,000 output tokens are a cent.
var aDollarPerMillion = budget.Price{Rates: budget.PlainRates(0, testkit.Rate("1"))}

func tokensFor(dollars string) budget.Usage {
	return budget.Usage{Output: int64(usd(dollars) / budget.MicroDollar)}
}

func (b *bench) callFor(run, dollars string) ledger.Call {
	return ledger.Call{Run: b.ref(run), Options: []budget.Option{ledgertest.Option("M", aDollarPerMillion, tokensFor(dollars))}}
}

func (b *bench) hold(call ledger.Call) *ledger.Authorization {
	b.t.Helper()
	authorization, err := b.Hold(b.t.Context(), call, nil)
	testkit.Must(b.t, err)
	return authorization
}

func (b *bench) settle(authorization *ledger.Authorization, outcome ledger.Outcome) *models.Entry {
	b.t.Helper()
	receipt, err := b.Settle(b.t.Context(), authorization, outcome, nil)
	testkit.Must(b.t, err)
	return receipt.Entry
}

func (b *bench) spend(run, dollars string) *models.Entry {
	b.t.Helper()
	entry, err := b.Spend(b.tenant, run, "M", aDollarPerMillion, tokensFor(dollars))
	testkit.Must(b.t, err)
	return entry
}

func (b *bench) standing(run string) ledger.Standing {
	b.t.Helper()
	standing, err := b.Standing(b.t.Context(), b.tenant, run)
	testkit.Must(b.t, err)
	return standing
}

type money struct{ used, held budget.Money }

func moneyOf(standing ledger.Standing, kind *budget.Kind) money {
	counted := standing.Count(kind)
	return money{budget.Money(counted.Used), budget.Money(counted.Held)}
}

func (b *bench) entries() (entries []models.Entry) {
	testkit.Must(b.t, b.Store.Current(b.t.Context()).Order("seq").Find(&entries).Error)
	return entries
}

func (b *bench) alerts() (types []models.AlertType) {
	testkit.Must(b.t, b.Store.Current(b.t.Context()).Model(&models.Alert{}).Order("id").Pluck("type", &types).Error)
	return types
}

type answer struct {
	authorization *ledger.Authorization
	err           error
}

// start asks for a hold in the background, and returns once it is waiting.
func (b *bench) start(ctx context.Context, call ledger.Call) <-chan answer {
	b.t.Helper()
	before := b.Waiting()
	answered := make(chan answer, 1)
	go func() {
		authorization, err := b.Hold(ctx, call, nil)
		answered <- answer{authorization, err}
	}()
	testkit.Eventually(b.t, "the call waits", func() bool { return b.Waiting() > before })
	return answered
}

func TestTheUsageIsBookedAndNotTheWorstCase(t *testing.T) {
	b := newBench(t, runCap("0.05"))
	authorization := b.hold(b.unitCall("r"))
	testkit.Equal(t, "held", moneyOf(b.standing("r"), budget.USDPerRun).held, usd("0.0063"))

	receipt, err := b.Settle(t.Context(), authorization, ledgertest.Used(testkit.Strong, budget.Usage{Input: 120, Output: 80}), nil)
	testkit.Must(t, err)
	testkit.Equal(t, "charge", receipt.Entry.Charge, usd("0.00156"))
	testkit.Equal(t, "remaining", receipt.Remaining, usd("0.04844"))
	testkit.Equal(t, "holds", len(b.standing("r").Holds), 0)
}

func TestTheAlertForARefusedFirstCallSaysWhyItWasRefused(t *testing.T) {
	b := newBench(t, runCap("0.0001"))
	_, err := b.Hold(t.Context(), b.unitCall("r"), nil)
	testkit.Refused(t, err, models.BudgetExceeded)

	var alert models.Alert
	testkit.Must(t, b.Store.Current(t.Context()).Where("type = ?", models.LimitNear).Take(&alert).Error)
	testkit.Equal(t, "message", alert.Message,
		"A call was refused: S needed up to $0.0063, and $0.0001 was left. Used so far this run: $0 of $0.0001 (max_usd_per_run).")
}

func TestARefusalLeavesAnEventAndNoEntry(t *testing.T) {
	b := newBench(t, runCap("0.05"))
	b.spend("r", "0.049")
	_, err := b.Hold(t.Context(), b.unitCall("r"), nil)

	testkit.Equal(t, "message", testkit.Refused(t, err, models.BudgetExceeded).Message,
		"A call in the run r was refused by a Farecap limit: max_usd_per_run is $0.05, with $0.049 used, and S needed $0.0063. "+
			"Start a new run or session, or ask whoever manages your budget to raise the limit.")
	testkit.Equal(t, "entries", len(b.entries()), 1)
	testkit.Equal(t, "flags", b.standing("r").Run.Flags.Names(), []string{"refused"})

	_, err = b.Hold(t.Context(), b.unitCall("r"), nil)
	testkit.Refused(t, err, models.BudgetExceeded)
	testkit.Equal(t, "each alert fires once", b.alerts(), []models.AlertType{models.LimitNear, models.LimitReached})

	testkit.Must(t, b.SetLimits(t.Context(), ledgertest.Admin, b.ref("r"), ledger.LimitsChange{Set: runCap("0.06")}))
	b.hold(b.unitCall("r"))
}

func TestFiftyCallsAtOnceLetExactlySevenOut(t *testing.T) {
	b := newBench(t, runCap("0.05"))
	var out, refused atomic.Int64
	var calls sync.WaitGroup
	provider := make(chan struct{})
	for range 50 {
		calls.Go(func() {
			authorization, err := b.Hold(t.Context(), b.unitCall("r"), nil)
			if models.Is(err, models.BudgetExceeded) {
				refused.Add(1)
			} else if err == nil {
				out.Add(1)
				<-provider
				b.settle(authorization, ledgertest.Used(testkit.Strong, testkit.UnitCall))
			}
		})
	}
	testkit.Eventually(t, "the rest wait", func() bool { return b.Waiting() == 43 })
	close(provider)
	calls.Wait()
	testkit.Equal(t, "out, refused", []int64{out.Load(), refused.Load()}, []int64{7, 43})
	testkit.Equal(t, "charge", b.standing("r").Run.Charge, usd("0.0441"))
}

func TestACallThatFitsGoesPastAWaiter(t *testing.T) {
	b := newBench(t, runCap("1"))
	first := b.hold(b.callFor("r", "0.90"))
	large := b.start(t.Context(), b.callFor("r", "0.80"))
	b.spend("r", "0.01")

	b.clock.Advance(3 * time.Second)
	b.settle(first, ledgertest.Used(aDollarPerMillion, tokensFor("0.10")))
	testkit.Equal(t, "waited", (<-large).authorization.WaitedMS(), 3000)
}

func TestFreedMoneyIsSetAsideForTheOldestWaiter(t *testing.T) {
	b := newBench(t, runCap("1"))
	first := b.hold(b.callFor("r", "0.45"))
	second := b.hold(b.callFor("r", "0.45"))
	large := b.start(t.Context(), b.callFor("r", "0.80"))
	b.clock.Advance(rules.SetAsideAfter)
	b.hold(b.callFor("r", "0.06")) // It was free before, and so stays open to any call.

	b.settle(first, ledger.Outcome{Failed: true})
	b.hold(b.callFor("r", "0.04"))
	b.hold(b.callFor("another", "0.50"))
	small := b.start(t.Context(), b.callFor("r", "0.01"))

	b.settle(second, ledger.Outcome{Failed: true})
	testkit.Must(t, (<-large).err)
	testkit.Must(t, (<-small).err)
}

func TestAWaiterGivesUpOnlyWhenNothingEnds(t *testing.T) {
	b := newBench(t, runCap("1"))
	b.hold(b.callFor("r", "0.60"))
	ending := b.hold(b.callFor("r", "0.10"))
	waiter := b.start(t.Context(), b.callFor("r", "0.50"))

	b.clock.Advance(rules.MaxWait - time.Second)
	b.settle(ending, ledger.Outcome{Failed: true})
	b.clock.Advance(rules.MaxWait - time.Second)
	b.spend("another", "0.01")
	testkit.Equal(t, "waiting", b.Waiting(), 1)

	b.clock.Advance(time.Second)
	testkit.Refused(t, (<-waiter).err, models.BudgetBusy)
}

func TestAWaiterThatLeavesHoldsNothing(t *testing.T) {
	b := newBench(t, runCap("1"))
	first := b.hold(b.callFor("r", "0.60"))
	ctx, leave := context.WithCancel(t.Context())
	waiter := b.start(ctx, b.callFor("r", "0.60"))
	leave()
	b.settle(first, ledger.Outcome{Failed: true})
	if left := <-waiter; left.err == nil {
		t.Fatal("it was authorized a hold")
	}
	testkit.Equal(t, "holds", len(b.standing("r").Holds), 0)
}

func TestTheMarkupIsFixedWithTheHold(t *testing.T) {
	b := newBench(t, runCap("1"))
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) { plan.Markup = 20 * budget.OnePercent })
	authorization := b.hold(b.unitCall("r"))
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) { plan.Markup = 90 * budget.OnePercent })
	entry := b.settle(authorization, ledgertest.Used(testkit.Strong, testkit.UnitCall))
	testkit.Equal(t, "cost, charge", []budget.Money{entry.Cost, entry.Charge}, []budget.Money{usd("0.0063"), usd("0.00756")})
}

func TestALooseBoundIsCountedOnlyWhenItMatters(t *testing.T) {
	b := newBench(t, runCap("0.5"))
	counts := 0
	call := b.unitCall("r")
	call.Options[0].Bound.Input = 4000
	call.Options[0].Countable = true
	hold := func() *ledger.Authorization {
		authorization, err := b.Hold(t.Context(), call, func(context.Context, int) ledger.InputCount {
			counts++
			return ledger.InputCount{Tokens: 1000}
		})
		testkit.Must(t, err)
		return authorization
	}

	testkit.Equal(t, "bound with room", b.settle(hold(), ledger.Outcome{Failed: true}).Detail.Asked.Bound.Input, 4000)
	b.spend("r", "0.49")
	testkit.Equal(t, "bound without", hold().Bound.Input, 1000)
	testkit.Equal(t, "counts", counts, 1)
}

func TestMoneyKeptForALaterStepIsNotSpent(t *testing.T) {
	b := newBench(t, runCap("0.05"))
	call := b.unitCall("r")
	call.Keep = usd("0.044")
	_, err := b.Hold(t.Context(), call, nil)
	testkit.Refused(t, err, models.BudgetExceeded)
	call.Keep = usd("0.0437")
	b.hold(call)
}

func TestAnObservingPlanRefusesAndClipsNothing(t *testing.T) {
	b := newBench(t, runCap("0.001"))
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) { plan.ObserveOnly = true })
	entry := b.settle(b.hold(b.unitCall("r")), ledgertest.Used(testkit.Strong, budget.Usage{Input: 1000, Output: 1000}))
	testkit.Equal(t, "charge", entry.Charge, usd("0.018"))
	testkit.Equal(t, "flags", entry.Flags.Names(), []string{"would_refuse"})
	testkit.Equal(t, "limit", entry.Detail.Reason.Limit, "max_usd_per_run")
}
