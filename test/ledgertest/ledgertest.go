// Package ledgertest gives tests a real ledger with plain tenants, without the packages above it.
package ledgertest

import (
	"context"
	"errors"
	"testing"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

// Admin is an actor who may do everything.
var Admin = models.Actor{Kind: models.Admin, Name: "admin@example.com"}

// Node is a started ledger and its store.
type Node struct {
	*ledger.Ledger
	Store *store.Store
	terms *store.Cache[int64, *models.Terms]
	t     testing.TB
}

// New starts a ledger on a new database. A nil clock is the system's.
func New(t testing.TB, clock models.Clock) *Node {
	t.Helper()
	return On(t, testkit.Store(t, clock))
}

// On starts a ledger on a store. When the test ends, the ledger must verify.
func On(t testing.TB, s *store.Store) *Node {
	t.Helper()
	node := &Node{Store: s, t: t}
	node.terms = store.NewCache(s, node.loadTerms)
	node.Restart()
	t.Cleanup(func() {
		node.Close()
		Verify(t, s)
	})
	return node
}

// Verify fails the test if any total differs from the ledger.
func Verify(t testing.TB, s *store.Store) {
	t.Helper()
	report, err := ledger.Verify(context.Background(), s)
	testkit.Must(t, err)
	testkit.Equal(t, "differences", report.Listed, nil)
}

// Restart replaces the writer with a new one, as after a crash: open holds are left behind.
func (n *Node) Restart() {
	n.t.Helper()
	if n.Ledger != nil {
		n.Close()
	}
	started, err := ledger.Start(n.t.Context(), n.Store, ledger.Config{Terms: n.Terms})
	testkit.Must(n.t, err)
	n.Ledger = started
}

// Terms returns a tenant's terms.
func (n *Node) Terms(ctx context.Context, tenantID int64) (*models.Terms, error) {
	return n.terms.Get(ctx, tenantID)
}

func (n *Node) loadTerms(ctx context.Context, tenantID int64) (*models.Terms, error) {
	tenant, plan, err := rows(n.Store.Read.WithContext(ctx), tenantID)
	if err != nil {
		return nil, err
	}
	return models.NewTerms(tenant, plan, nil, false)
}

func rows(db *gorm.DB, tenantID int64) (tenant models.Tenant, plan models.Plan, err error) {
	if err = db.Take(&tenant, tenantID).Error; err == nil {
		err = db.Take(&plan, tenant.PlanID).Error
	}
	return tenant, plan, err
}

// Tenant adds a tenant with a plan of its own, which bills usage and has these limits, and gives its id.
func (n *Node) Tenant(slug string, limits budget.Limits) int64 {
	n.t.Helper()
	plan := models.Plan{Name: slug, BillUsage: true, MembersMay: []models.Power{models.MayCaps}, Policy: budget.Policy{Limits: limits}}
	testkit.Must(n.t, store.Put(n.Store.Write, &plan))
	tenant := models.Tenant{Slug: slug, Name: slug, PlanID: plan.ID, TimeZone: "UTC", Created: n.Store.Clock.Now()}
	testkit.Must(n.t, store.Put(n.Store.Write, &tenant))
	return tenant.ID
}

// Edit changes a tenant and its plan.
func (n *Node) Edit(tenantID int64, edit func(*models.Tenant, *models.Plan)) {
	n.t.Helper()
	testkit.Must(n.t, n.Store.Change(n.t.Context(), Admin, store.Edit{Refresh: true}, func(tx *gorm.DB) error {
		tenant, plan, err := rows(tx, tenantID)
		if err != nil {
			return err
		}
		edit(&tenant, &plan)
		return errors.Join(store.Put(tx, &tenant), store.Put(tx, &plan))
	}))
}

// Option is a model for a call whose input size and output limit are those of usage, and can't be lowered.
func Option(model string, price budget.Price, usage budget.Usage) budget.Option {
	return budget.Option{
		Model: model, Price: price, Bound: budget.Bound{Input: usage.Input, Choices: 1},
		Output: usage.Output, MinOutput: usage.Output,
	}
}

// Used is the outcome of a call that ended with usage.
func Used(price budget.Price, usage budget.Usage) ledger.Outcome {
	return ledger.Outcome{Passes: []budget.Pass{price.Pass(usage)}}
}

// Spend holds and settles one call that uses all that it asked for.
func (n *Node) Spend(tenantID int64, run, model string, price budget.Price, usage budget.Usage) (*models.Entry, error) {
	ctx := n.t.Context()
	authorization, err := n.Hold(ctx, ledger.Call{
		Run: ledger.RunRef{TenantID: tenantID, Name: run}, Task: "chat", Options: []budget.Option{Option(model, price, usage)},
	}, nil)
	if err != nil {
		return nil, err
	}
	receipt, err := n.Settle(ctx, authorization, Used(price, usage), nil)
	return receipt.Entry, err
}
