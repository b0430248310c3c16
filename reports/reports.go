// Package reports has every read of spend: bills, usage, margins, statements and what-if. It is the
// one place that hides cost and markup from all but admins.
package reports

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Service reads the ledger. It never writes.
type Service struct {
	store      *store.Store
	spendTable store.Table[spend]
	spendMemo  memo[*spend]
	daysMemo   memo[daySpend]
}

// New makes the service.
func New(st *store.Store) *Service {
	return &Service{store: st, spendTable: store.TableOf[spend](st.Read), spendMemo: newMemo[*spend](), daysMemo: newMemo[daySpend]()}
}

// costFor returns a cost to an admin, and nil to anyone else.
func costFor(actor models.Actor, cost budget.Money) *budget.Money {
	if !actor.IsAdmin() {
		return nil
	}
	return &cost
}
