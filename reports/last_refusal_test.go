package reports_test

import (
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func TestATenantsRefusalLastsAsLongAsItsDay(t *testing.T) {
	f := newFirm(t)
	f.plan("open", "0", "0", 0, true)
	other := f.tenant("other", "open")
	f.tenant("a", "open")
	terms, err := f.tenants.PutPolicy(t.Context(), models.Farecap, "a", budget.Policy{Limits: budget.Limits{MaxUSDPerDay: new(budget.Dollar)}}, nil)
	testkit.Must(t, err)
	_, err = f.ledger.Charge(t.Context(), models.Farecap, ledger.RunRef{TenantID: terms.Tenant.ID, Name: "r"}, ledger.Outside{Cost: 2 * budget.Dollar})
	testkit.Refused(t, err, models.BudgetExceeded)
	refused := func() [2]bool {
		refusals, err := f.TenantRefusals(t.Context(), models.Farecap, terms, other)
		testkit.Must(t, err)
		return [2]bool{refusals[terms.Tenant.ID] != nil, refusals[other.Tenant.ID] != nil}
	}
	testkit.Equal(t, "on the day", refused(), [2]bool{true, false})
	f.clock.Advance(24 * time.Hour)
	testkit.Equal(t, "on the next", refused(), [2]bool{false, false})

	_, err = f.TenantRefusals(t.Context(), models.Actor{Kind: models.Member, TenantID: other.Tenant.ID}, terms)
	testkit.Refused(t, err, models.NotFound)
}
