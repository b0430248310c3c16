package ledger_test

import (
	"fmt"
	"math/rand/v2"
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

// wallet is one tenant with grants, on a clock that the test moves.
type wallet struct {
	*ledgertest.Node
	t     *testing.T
	clock *testkit.Clock
	id    int64
}

// dollarPerToken makes a call's charge its number of output tokens.
var dollarPerToken = budget.Price{Rates: budget.PlainRates(0, 1_000_000_000_000)}

func newWallet(t *testing.T, plan models.Plan) *wallet {
	clock := testkit.NewClock("2027-04-10T12:00:00Z")
	w := &wallet{Node: ledgertest.New(t, clock.Now), t: t, clock: clock}
	w.id = w.Tenant("a", budget.Limits{})
	w.Edit(w.id, func(_ *models.Tenant, stored *models.Plan) {
		stored.Prepaid = plan.Prepaid
		stored.Rollover = plan.Rollover
		stored.Included = plan.Included
	})
	return w
}

func (w *wallet) grant(id string, dollars, paid budget.Money, lifetime time.Duration) {
	w.t.Helper()
	terms := models.GrantTerms{ID: id, Amount: dollars * budget.Dollar, Paid: paid * budget.Dollar}
	if lifetime != 0 {
		terms.Expires = models.At(w.clock.Now().Add(lifetime))
	}
	_, _, err := w.AddGrant(w.t.Context(), models.Farecap, w.id, rules.NewGrant{GrantTerms: terms})
	testkit.Must(w.t, err)
}

func (w *wallet) tryCharge(dollars budget.Money) error {
	_, err := w.Charge(w.t.Context(), models.Farecap, ledger.RunRef{TenantID: w.id, Name: "run"}, ledger.Outside{Cost: dollars * budget.Dollar})
	return err
}

func (w *wallet) charge(dollars budget.Money) {
	w.t.Helper()
	testkit.Must(w.t, w.tryCharge(dollars))
}

func (w *wallet) tryHold(dollars int64) (*ledger.Authorization, error) {
	options := []budget.Option{ledgertest.Option("m", dollarPerToken, budget.Usage{Output: dollars})}
	return w.Hold(w.t.Context(), ledger.Call{Run: ledger.RunRef{TenantID: w.id, Name: "run"}, Task: "chat", Options: options}, nil)
}

func (w *wallet) hold(dollars int64) *ledger.Authorization {
	w.t.Helper()
	hold, err := w.tryHold(dollars)
	testkit.Must(w.t, err)
	return hold
}

func (w *wallet) settle(hold *ledger.Authorization, dollars int64) *models.Entry {
	w.t.Helper()
	receipt, err := w.Settle(w.t.Context(), hold, ledgertest.Used(dollarPerToken, budget.Usage{Output: dollars}), nil)
	testkit.Must(w.t, err)
	return receipt.Entry
}

func (w *wallet) withdraw(withdrawal models.Withdrawal) {
	w.t.Helper()
	_, err := w.Withdraw(w.t.Context(), models.Farecap, w.id, withdrawal, "")
	testkit.Must(w.t, err)
}

func (w *wallet) refund(dollars budget.Money) (*models.Entry, error) {
	return w.Credit(w.t.Context(), models.Farecap, w.id, ledger.Credit{Run: "run", Amount: dollars * budget.Dollar})
}

func (w *wallet) standing() ledger.Standing {
	w.t.Helper()
	standing, err := w.Standing(w.t.Context(), w.id, "")
	testkit.Must(w.t, err)
	return standing
}

// want checks what is left of each grant, what is owed less credits, and the revenue from credit.
func (w *wallet) want(want string) {
	w.t.Helper()
	testkit.Must(w.t, w.UpdateBalances(w.t.Context()))
	account := w.standing().Account
	var got string
	for _, grant := range account.Balance.Grants {
		got += fmt.Sprintf("%s %s, ", grant.ID, grant.Left)
	}
	sums, err := ledger.HistoryIn(w.Store.Read, w.id).Sums(models.Span{End: models.Forever})
	testkit.Must(w.t, err)
	testkit.Equal(w.t, "the balance", fmt.Sprintf("%sowed %s, earned %s", got, account.Owed-account.Credited, sums.Earned), want)
}

func TestAChargeUsesIncludedUsageAndThenTheGrantThatExpiresSoonest(t *testing.T) {
	w := newWallet(t, models.Plan{Prepaid: true, Included: 10 * budget.Dollar})
	w.grant("large", 20, 10, 0)
	w.grant("soon", 5, 0, 24*time.Hour)
	w.charge(17)
	w.want("large 18, owed 0, earned 1")

	refusal := testkit.Refused(t, w.tryCharge(19), models.BudgetExceeded)
	testkit.Equal(t, "the limit", refusal.Reason.Limit, "balance")
	w.charge(18)
	w.want("owed 0, earned 10")
}

func TestAGrantCountsOnce(t *testing.T) {
	w := newWallet(t, models.Plan{})
	w.grant("one", 5, 0, 0)
	w.grant("one", 5, 0, 0)
	w.want("one 5, owed 0, earned 0")
	for name, c := range map[string]struct {
		terms models.GrantTerms
		code  models.Code
	}{
		"another amount": {models.GrantTerms{ID: "one", Amount: budget.Dollar}, models.Conflict},
		"nothing":        {models.GrantTerms{ID: "two"}, models.InvalidValue},
		"expired":        {models.GrantTerms{ID: "two", Amount: budget.Dollar, Expires: 1}, models.InvalidValue},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := w.AddGrant(t.Context(), models.Farecap, w.id, rules.NewGrant{GrantTerms: c.terms})
			testkit.Refused(t, err, c.code)
		})
	}
}

func TestAPlanThatBillsNoUsageDrawsOnNoGrant(t *testing.T) {
	w := newWallet(t, models.Plan{Prepaid: true})
	w.Edit(w.id, func(_ *models.Tenant, plan *models.Plan) { plan.BillUsage = false })
	w.grant("one", 5, 5, 0)
	w.charge(50)
	w.want("one 5, owed 0, earned 0")
}

func TestCreditThatEndsDuringACallStillPaysForIt(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*wallet)
		earned string
	}{
		"expired": {func(w *wallet) { w.clock.Advance(2 * time.Minute) }, "10"},
		"revoked": {func(w *wallet) { w.withdraw(models.Withdrawal{Grant: "ending", Revoked: true}) }, "3"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWallet(t, models.Plan{Prepaid: true})
			w.grant("ending", 10, 10, time.Minute)
			w.grant("other", 2, 0, 0)
			early := w.hold(4)
			c.end(w)
			_, err := w.tryHold(3)
			testkit.Refused(t, err, models.BudgetExceeded)
			w.settle(w.hold(2), 1)
			testkit.Equal(t, "drawn", w.settle(early, 3).Drawn, 3*budget.Dollar)
			w.want("other 1, owed 0, earned " + c.earned)
		})
	}
}

func TestAnIdleTenantsCreditExpiresOnItsDay(t *testing.T) {
	w := newWallet(t, models.Plan{})
	w.grant("one", 10, 8, time.Hour)
	expiry := models.At(w.clock.Now().Add(time.Hour))
	w.clock.Advance(40 * 24 * time.Hour)
	w.want("owed 0, earned 8")
	var last models.Entry
	testkit.Must(t, ledger.GrantEntries(w.Store.Read, w.id).Order("seq DESC").Take(&last).Error)
	testkit.Equal(t, "when", last.At, expiry)
}

func TestARefundRestoresTheGrantsThatPaid(t *testing.T) {
	w := newWallet(t, models.Plan{Included: budget.Dollar})
	w.grant("first", 2, 0, time.Hour)
	w.grant("second", 4, 2, 0)
	w.charge(10)
	w.want("owed 3, earned 2")

	first, err := w.refund(5)
	testkit.Must(t, err)
	w.want("first 1, second 4, owed 3, earned 0")
	_, err = w.ReverseCredit(t.Context(), models.Farecap, w.id, first.Seq, "")
	testkit.Must(t, err)
	w.want("owed 3, earned 2")

	_, err = w.refund(10)
	testkit.Refused(t, err, models.InvalidValue)
	w.clock.Advance(2 * time.Hour)
	w.withdraw(models.Withdrawal{Grant: "second", Total: budget.Dollar})
	whole, err := w.refund(9)
	testkit.Must(t, err)
	w.want("second 3, owed 0, earned 0")
	_, err = w.ReverseCredit(t.Context(), models.Farecap, w.id, whole.Seq, "")
	testkit.Refused(t, err, models.Conflict)
}

func TestAWithdrawalIsATotalThatCanGoDownAgain(t *testing.T) {
	w := newWallet(t, models.Plan{Prepaid: true})
	w.grant("pack", 100, 50, 0)
	w.charge(40)
	for _, step := range []struct {
		withdrawal models.Withdrawal
		left       string
	}{
		{models.Withdrawal{Total: 10 * budget.Dollar}, "pack 50, "}, {models.Withdrawal{Total: 10 * budget.Dollar}, "pack 50, "},
		{models.Withdrawal{Total: 100 * budget.Dollar}, ""}, {models.Withdrawal{Total: 10 * budget.Dollar}, "pack 50, "},
		{models.Withdrawal{Revoked: true}, ""}, {models.Withdrawal{}, ""},
	} {
		step.withdrawal.Grant = "pack"
		w.withdraw(step.withdrawal)
		w.want(step.left + "owed 0, earned 20")
	}
}

func TestUnconfirmedMoneyLowersABalanceFor15MinutesAtMost(t *testing.T) {
	for name, leaveUnconfirmed := range map[string]func(*wallet){
		"a crash":    func(w *wallet) { w.hold(5); w.Restart() },
		"an overrun": func(w *wallet) { w.grant("for the hold", 1, 0, time.Hour); w.settle(w.hold(1), 6) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWallet(t, models.Plan{Prepaid: true})
			w.grant("one", 6, 0, 0)
			leaveUnconfirmed(w)
			w.clock.Advance(14 * time.Minute)
			testkit.Equal(t, "unconfirmed", testkit.Refused(t, w.tryCharge(2), models.BudgetExceeded).Reason.Unconfirmed, 5*budget.Dollar)
			w.clock.Advance(time.Minute)
			w.charge(6)
		})
	}
}

func TestUnusedIncludedUsageRollsOverForOnePeriod(t *testing.T) {
	w := newWallet(t, models.Plan{Rollover: true, Included: 10 * budget.Dollar})
	for _, month := range []struct {
		start      string
		left, used budget.Money
	}{{"04-10", 10, 4}, {"05-01", 16, 2}, {"06-01", 20, 15}, {"07-01", 15, 16}, {"08-01", 10, 1}, {"11-01", 20, 1}} {
		w.clock.Set(testkit.Time("2027-" + month.start + "T12:00:00Z"))
		standing := w.standing()
		testkit.Equal(t, "left on "+month.start, standing.Balance().IncludedLeft, month.left*budget.Dollar)
		w.charge(month.used)
	}
	w.want("owed 1, earned 0")

	w.clock.Set(testkit.Time("2027-12-01T12:00:00Z"))
	w.Edit(w.id, func(_ *models.Tenant, plan *models.Plan) { plan.Included = 100 * budget.Dollar })
	standing := w.standing()
	testkit.Equal(t, "after a move to a larger plan", standing.Balance().IncludedLeft, 110*budget.Dollar)
}

func TestALowAndAnEmptyBalanceAlertOnceForEachGrant(t *testing.T) {
	w := newWallet(t, models.Plan{Prepaid: true})
	for _, id := range []string{"one", "two"} {
		w.grant(id, 10, 0, 0)
		for range 12 {
			_ = w.tryCharge(1) // The last two are refused.
		}
	}
	w.standing()
	var types []models.AlertType
	testkit.Must(t, w.Store.Read.Model(&models.Alert{}).Order("id").Pluck("type", &types).Error)
	testkit.Equal(t, "alerts", types, []models.AlertType{models.BalanceLow, models.BalanceEmpty, models.BalanceLow, models.BalanceEmpty})
}

func TestVerifyFindsABalanceThatDiffers(t *testing.T) {
	w := newWallet(t, models.Plan{})
	w.grant("one", 10, 0, 0)
	w.charge(3)
	w.standing()
	change := func(from, to string) {
		testkit.Must(t, w.Store.Write.Exec("UPDATE accounts SET balance = REPLACE(balance, ?, ?)", from, to).Error)
	}
	change(`"left":"7"`, `"left":"8"`)
	report, err := ledger.Verify(t.Context(), w.Store)
	testkit.Must(t, err)
	testkit.Equal(t, "differences", report.Differences, 1)
	change(`"left":"8"`, `"left":"7"`)
}

// TestEveryPrepaidCallIsPaidFor interleaves calls with grants that come and go. Whatever was admitted must find its credit.
func TestEveryPrepaidCallIsPaidFor(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			included := budget.Money(seed%3) * 4 * budget.Dollar
			w := newWallet(t, models.Plan{Prepaid: true, Included: included})
			var open []*ledger.Authorization
			covered := map[time.Month]budget.Money{}
			grants := 0
			for range 150 {
				switch dollars := 1 + random.Int64N(5); random.IntN(8) {
				case 0:
					grants++
					w.grant(fmt.Sprint(grants), budget.Money(2*dollars), budget.Money(random.Int64N(8)), time.Duration(random.IntN(4))*72*time.Hour)
				case 1:
					w.clock.Advance(time.Duration(random.IntN(100)) * time.Hour)
				case 2:
					if grants > 0 {
						w.withdraw(models.Withdrawal{Grant: fmt.Sprint(1 + random.IntN(grants)), Total: budget.Money(dollars-1) * 2 * budget.Dollar})
					}
				case 3, 4, 5:
					if limit, _ := budget.Find(w.standing().Limits, budget.Balance); limit.Free() >= dollars*int64(budget.Dollar) {
						open = append(open, w.hold(dollars))
					}
				default:
					if len(open) > 0 {
						at := random.IntN(len(open))
						entry := w.settle(open[at], min(open[at].Output, 2*dollars))
						open = append(open[:at], open[at+1:]...)
						covered[entry.At.Time().Month()] += entry.Covered
						testkit.Equal(t, "owed", entry.Owed, 0)
					}
				}
			}
			for month, amount := range covered {
				if amount > included {
					t.Errorf("in %s, %s was not paid for", month, amount-included)
				}
			}
		})
	}
}

func TestCallsAtOnceNeverOverdrawABalance(t *testing.T) {
	w := newWallet(t, models.Plan{Prepaid: true})
	w.grant("one", 1, 1, 0)
	var charged, refused atomic.Int64
	var callers sync.WaitGroup
	for n := range 500 {
		callers.Go(func() {
			entry, err := w.Spend(w.id, fmt.Sprint("run ", n), "strong", testkit.Strong, testkit.UnitCall)
			if models.Is(err, models.BudgetExceeded) {
				refused.Add(1)
			} else if err == nil {
				charged.Add(int64(entry.Charge))
			}
		})
	}
	callers.Wait()
	testkit.Equal(t, "charged and refused", fmt.Sprint(budget.Money(charged.Load()), " ", refused.Load()), "0.9954 342")
	w.want("one 0.0046, owed 0, earned 0.9954")
}
