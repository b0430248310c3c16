package reports_test

import (
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

func TestMarginsThatWereReadBeforeStillCountEveryNewEntry(t *testing.T) {
	for _, late := range []time.Duration{time.Second, 2 * time.Minute, 3 * time.Hour, 72 * time.Hour} {
		f := newFirm(t)
		f.plan("metered", "0", "0", 0, true)
		terms := f.tenant("a", "metered")
		wantCost := func(want string) {
			t.Helper()
			margins, err := f.Margins(t.Context(), models.Farecap, april)
			testkit.Must(t, err)
			testkit.Equal(t, "cost with a call that ends after "+late.String(), margins.Total.Cost, testkit.USD(want))
		}
		f.clock.Set(testkit.Time("2027-04-11T23:59:00Z"))
		grant, err := f.ledger.Hold(t.Context(), ledger.Call{
			Run: ledger.RunRef{TenantID: terms.Tenant.ID, Name: "slow"}, Task: "t",
			Options: []budget.Option{ledgertest.Option("m", testkit.Strong, testkit.UnitCall)},
		}, nil)
		testkit.Must(t, err)
		f.clock.Advance(late)
		wantCost("0")
		f.spend(terms, "quick", "", "t", "0.01")
		wantCost("0.01")
		_, err = f.ledger.Settle(t.Context(), grant, ledgertest.Used(testkit.Strong, testkit.UnitCall), nil)
		testkit.Must(t, err)
		wantCost("0.0163")
	}
}
