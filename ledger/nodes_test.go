package ledger_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

// twoNodes returns one tenant as two nodes on one PostgreSQL see it.
func twoNodes(t *testing.T, cap string) (first, second *bench) {
	config := testkit.MigratedDatabase(t)
	if config.URL == "" {
		t.Skip("several nodes need PostgreSQL")
	}
	first = &bench{Node: ledgertest.On(t, testkit.Open(t, config)), t: t}
	first.tenant = first.Tenant("acme", runCap(cap))
	return first, &bench{Node: ledgertest.On(t, testkit.Open(t, config)), t: t, tenant: first.tenant}
}

func TestNodesShareOneCap(t *testing.T) {
	first, second := twoNodes(t, "0.63")
	var out atomic.Int64
	var calls sync.WaitGroup
	for n := range 400 {
		calls.Go(func() {
			node := [...]*bench{first, second}[n%2]
			if _, err := node.Spend(node.tenant, "r", "S", testkit.Strong, testkit.UnitCall); err == nil {
				out.Add(1)
			} else if !models.Is(err, models.BudgetExceeded) {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	testkit.Equal(t, "calls out", out.Load(), 100)
}

func TestEditsAndStopsReachTheOtherNode(t *testing.T) {
	first, second := twoNodes(t, "1")
	out := second.hold(second.callFor("r", "0.1"))
	first.Edit(first.tenant, func(_ *models.Tenant, plan *models.Plan) { plan.Policy.Limits = runCap("0") })
	_, err := second.Hold(t.Context(), second.unitCall("r"), nil)
	testkit.Refused(t, err, models.BudgetExceeded)

	testkit.Must(t, first.Stop(t.Context(), ledgertest.Admin, first.tenant, "r"))
	<-out.Out.Done()
}

func TestANodeThatWasOnlySlowStillSettles(t *testing.T) {
	slow, _ := twoNodes(t, "1")
	out := slow.hold(slow.unitCall("r"))
	testkit.Eventually(t, "a new node takes it for dead", func() bool {
		testkit.Must(t, slow.Store.Write.Exec("DELETE FROM nodes").Error)
		third, err := ledger.Start(t.Context(), slow.Store, ledger.Config{Terms: slow.Terms})
		testkit.Must(t, err)
		third.Close()
		return len(slow.entries()) == 1
	})
	entry := slow.settle(out, ledgertest.Used(testkit.Strong, testkit.UnitCall))
	testkit.Equal(t, "entry", bookedAs(entry), booked{[]string{"correction"}, "0.0063", "0.0063", "-0.0063"})
}
