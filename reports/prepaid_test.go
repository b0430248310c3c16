package reports_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/test/testkit"
)

// grant gives credit that lasts some days, or with 0 for ever.
func (f *firm) grant(terms *models.Terms, id string, amount, paid budget.Money, days time.Duration) {
	grant := rules.NewGrant{GrantTerms: models.GrantTerms{ID: id, Amount: amount, Paid: paid}}
	if days > 0 {
		grant.Expires = models.At(f.clock.Now().Add(days * 24 * time.Hour))
	}
	_, _, err := f.ledger.AddGrant(f.t.Context(), models.Farecap, terms.Tenant.ID, grant)
	testkit.Must(f.t, err)
}

func TestPaidCreditIsRevenueWhenItIsUsedOrExpires(t *testing.T) {
	f := newFirm(t)
	f.plan("team", "0", "0", 100, true)
	terms := f.tenant("a", "team")
	want := func(when, figures, owed string) {
		t.Helper()
		f.clock.Advance(time.Second)
		testkit.Must(t, f.ledger.UpdateBalances(t.Context()))
		margins := f.margins(april)
		testkit.Equal(t, when, marginFigures(margins.Total)[0], margins.Total.Name+": "+figures)
		testkit.Equal(t, "credit owed "+when, fmt.Sprint(margins.CreditOwed.Balance, " for ", margins.CreditOwed.Paid), owed)
	}
	f.grant(terms, "free", 4*budget.Dollar, 0, 1)
	f.grant(terms, "bought", 100*budget.Dollar, 80*budget.Dollar, 5)
	want("before any use", "0 - 0 = 0", "104 for 80")
	f.spend(terms, "run", "", "chat", "2")
	want("after the free credit", "0 - 2 = -2", "100 for 80")
	f.spend(terms, "run", "", "chat", "5")
	want("after a tenth of the rest", "8 - 7 = 1", "90 for 72")
	f.clock.Advance(5 * 24 * time.Hour)
	want("after the expiry", "80 - 7 = 73", "0 for 0")
}

func TestAPastMonthKeepsTheCreditThatWasOwedAtItsEnd(t *testing.T) {
	f := newFirm(t)
	f.plan("team", "0", "0", 100, true)
	terms := f.tenant("a", "team")
	f.grant(terms, "bought", 100*budget.Dollar, 80*budget.Dollar, 25)
	f.spend(terms, "april", "", "chat", "5")
	wantUnchanged := func(after string) {
		t.Helper()
		f.clock.Advance(time.Second)
		testkit.Equal(t, "after "+after, f.margins(april).CreditOwed, reports.CreditOwed{Balance: 90 * budget.Dollar, Paid: 72 * budget.Dollar})
	}
	f.clock.Set(april.End.Time())
	f.spend(terms, "may", "", "chat", "10")
	wantUnchanged("use")
	f.refund(terms, "april", "4")
	wantUnchanged("a refund")
	f.grant(terms, "more", 50*budget.Dollar, 45*budget.Dollar, 0)
	wantUnchanged("a purchase")
	for _, total := range []budget.Money{20 * budget.Dollar, 10 * budget.Dollar} {
		_, err := f.ledger.Withdraw(t.Context(), models.Farecap, terms.Tenant.ID, models.Withdrawal{Grant: "more", Total: total}, "")
		testkit.Must(t, err)
		wantUnchanged("a withdrawal of " + total.Dollars() + " in all")
	}
	f.clock.Advance(10 * 24 * time.Hour)
	testkit.Must(t, f.ledger.UpdateBalances(t.Context()))
	wantUnchanged("an expiry")
	testkit.Equal(t, "now", f.margins(models.Span{}).CreditOwed, reports.CreditOwed{Balance: 40 * budget.Dollar, Paid: 36 * budget.Dollar})
}

func TestABalanceSaysHowLongItLasts(t *testing.T) {
	for name, c := range map[string]struct {
		lifetime time.Duration
		want     string
	}{
		"without an expiry":      {0, "Apr 23"},
		"when it expires sooner": {5, "Apr 16"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFirm(t)
			f.plan("team", "0", "0", 0, true)
			terms := f.tenant("a", "team")
			f.grant(terms, "it", 24*budget.Dollar, 0, c.lifetime)
			f.spend(terms, "run", "", "chat", "4")
			f.clock.Advance(2 * 24 * time.Hour)

			balance, err := f.Balance(t.Context(), models.Farecap, terms)
			testkit.Must(t, err)
			testkit.Equal(t, "a day", balance.PerDay, 2*budget.Dollar)
			testkit.Equal(t, "runs out", balance.RunsOut.Time().Format("Jan 2"), c.want)
			testkit.Equal(t, "something expires", balance.NextToExpire() != nil, c.lifetime > 0)
		})
	}
}

func TestPrepaidFiguresAgreeToTheCent(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			amount := func() budget.Money { return budget.Cent + budget.Money(random.Int64N(int64(5*budget.Dollar))) }
			f := newFirm(t)
			f.plan("team", "0", "1.005", 0, true)
			terms := f.tenant("a", "team")
			for step := range 15 {
				if step%3 == 0 {
					f.grant(terms, fmt.Sprint("grant-", step), 2*amount(), amount()*budget.Money(random.IntN(2)), time.Duration(random.IntN(3)))
				}
				f.spend(terms, "run", "", "chat", amount().String())
				f.clock.Advance(20 * time.Hour)
				testkit.Must(t, f.ledger.UpdateBalances(t.Context()))
				exact, err := f.Statement(t.Context(), models.Farecap, terms, april.Start)
				testkit.Must(t, err)
				f.wantPrepaidToAddUp(exact.InCents())
			}
		})
	}
}

func (f *firm) wantPrepaidToAddUp(s reports.Statement) {
	b := s.Balance
	const maxRounding = 2 * budget.Cent // Half a cent for each of five figures.
	testkit.Equal(f.t, "the line for rounding is small", max(b.Unexplained(), -b.Unexplained()) <= maxRounding, true)
	testkit.Equal(f.t, "used", b.Used, s.Drawn)
	testkit.Equal(f.t, "the total", s.Usage.Charge-s.Included-s.Drawn, s.Total)
	testkit.Equal(f.t, "revenue", s.Total+s.Earned, f.margins(april).InCents().Total.Revenue)
}

func TestAPackThatSellsBelowCostCanLoseMoney(t *testing.T) {
	for price, want := range map[string]bool{"7.99": true, "8": false} {
		t.Run(price, func(t *testing.T) {
			packs := []models.CreditPack{{Price: testkit.USD(price), Currency: "usd", Credit: 10 * budget.Dollar}}
			worst := reports.WorstCaseOf(models.Plan{BillUsage: true, Markup: 25 * budget.OnePercent, CreditPacks: packs})
			testkit.Equal(t, worst.Sentence, worst.CanLose, want)
		})
	}
}

func (f *firm) refund(terms *models.Terms, run, amount string) {
	_, err := f.ledger.Credit(f.t.Context(), models.Farecap, terms.Tenant.ID, ledger.Credit{Run: run, Amount: testkit.USD(amount)})
	testkit.Must(f.t, err)
}

func TestARefundedChargeSetsNoPace(t *testing.T) {
	f := newFirm(t)
	f.plan("team", "0", "0", 0, true)
	terms := f.tenant("a", "team")
	wantPace := func(when, perDay string, lasts time.Duration) {
		t.Helper()
		balance, err := f.Balance(t.Context(), models.Farecap, terms)
		testkit.Must(t, err)
		testkit.Equal(t, "a day, "+when, balance.PerDay, testkit.USD(perDay))
		testkit.Equal(t, "how long it lasts, "+when, balance.RunsOut.Time().Sub(f.clock.Now()), lasts)
	}
	f.grant(terms, "it", 15*budget.Dollar, 0, 0)
	f.spend(terms, "old", "", "chat", "9")
	wantPace("with $6 left", "9", 16*time.Hour)
	f.refund(terms, "old", "6")
	wantPace("after a refund", "3", 4*24*time.Hour)

	f.clock.Advance(10 * 24 * time.Hour)
	f.spend(terms, "new", "", "chat", "7")
	f.refund(terms, "old", "3")
	wantPace("after a refund of an earlier week's charge", "1", 8*24*time.Hour)
}

func TestARefundComesOffTheTasksThatEarnedIt(t *testing.T) {
	f := newFirm(t)
	f.plan("team", "0", "0", 50, true)
	terms := f.tenant("a", "team")
	f.grant(terms, "bought", 20*budget.Dollar, 10*budget.Dollar, 0)
	f.spend(terms, "run", "", "chat", "6")
	f.refund(terms, "run", "9")
	testkit.Equal(t, "tasks", marginFigures(f.margins(april).Tasks...), []string{"chat: 0 - 6 = -6"})
}
