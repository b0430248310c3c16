// Package reports has every read of spend: bills, usage, margins, statements and what-if. It is the
// one place that hides cost and markup from all but admins.
package reports

import (
	"context"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Service reads the ledger. It never writes.
type Service struct {
	store      *store.Store
	terms      TermsOf
	spendTable store.Table[spend]
	spendMemo  memo[*spend]
	daysMemo   memo[daySpend]
}

// TermsOf returns a tenant's terms in force.
type TermsOf func(ctx context.Context, tenantID int64) (*models.Terms, error)

// New makes the service.
func New(st *store.Store, terms TermsOf) *Service {
	return &Service{store: st, terms: terms, spendTable: store.TableOf[spend](st.Read), spendMemo: newMemo[*spend](), daysMemo: newMemo[daySpend]()}
}

// costFor returns a cost to an admin, and nil to anyone else.
func costFor(actor models.Actor, cost budget.Money) *budget.Money {
	if !actor.IsAdmin() {
		return nil
	}
	return &cost
}
