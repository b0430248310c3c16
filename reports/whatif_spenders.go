package reports

import (
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// pastSpenders are the users and the limited keys of the replayed calls, as they stood before those calls.
type pastSpenders struct {
	users    map[string]*models.UserAccount
	keys     map[string]*models.KeyAccount
	keyTerms map[int64]*models.KeyTerms
}

// loadSpenders reads today's accounts, and takes the replayed entries out of them. That costs the same however
// long the ledger is, but says nothing of a day or a period that an account has since left.
func (r *replay) loadSpenders(tx *gorm.DB) (err error) {
	users := map[string]bool{}
	keys := map[int64]bool{}
	note := func(runID int64, spender models.Spender, makers []int64) {
		name, _ := rules.UserAccountOf(&r.byID[runID].Run, spender)
		users[name] = true
		for id := range rules.KeysOf(spender, makers) {
			keys[id] = true
		}
	}
	for _, entry := range r.entries {
		note(entry.RunID, entry.Spender, entry.Detail.Makers)
	}
	for _, event := range r.events {
		note(event.RunID, event.Spender, event.Detail.Makers)
	}
	past := &r.spenders
	past.keyTerms, err = auth.KeyTerms(tx, slices.Collect(maps.Keys(keys)))
	if err != nil {
		return err
	}
	var keyNames []string
	for id := range past.keyTerms {
		keyNames = append(keyNames, models.KeyAccountName(id))
	}
	ofTenant := tx.Where("tenant_id = ?", r.terms.Tenant.ID).Session(&gorm.Session{})
	past.users, err = loadByName(ofTenant, slices.Collect(maps.Keys(users)), func(user *models.UserAccount) string { return user.Name })
	if err != nil {
		return err
	}
	past.keys, err = loadByName(ofTenant, keyNames, func(key *models.KeyAccount) string { return key.Name })
	if err != nil {
		return err
	}
	r.rewindSpenders()
	return nil
}

func loadByName[T any](query *gorm.DB, names []string, nameOf func(*T) string) (map[string]*T, error) {
	var rows []*T
	err := query.Where("name IN ?", names).Find(&rows).Error
	byName := map[string]*T{}
	for _, row := range rows {
		byName[nameOf(row)] = row
	}
	return byName, err
}

func (r *replay) rewindSpenders() {
	for _, entry := range r.entries {
		amount := entry.Charge + entry.Unconfirmed
		if name, counts := rules.UserAccountOf(&r.byID[entry.RunID].Run, entry.Spender); counts && r.spenders.users[name] != nil {
			r.spenders.users[name].Add(entry.At, -amount)
		}
		for id := range rules.KeysOf(entry.Spender, entry.Detail.Makers) {
			if key := r.spenders.keys[models.KeyAccountName(id)]; key != nil {
				key.Add(entry.At, -amount)
			}
		}
	}
	for _, user := range r.spenders.users {
		user.Suspended = false
		user.Recent = nil
	}
}

// refFor names a run as one of its past steps did.
func (r *replay) refFor(run *pastRun) rules.RunRef {
	ref := rules.RunRef{TenantID: run.TenantID, Name: run.Name, WorkflowID: run.WorkflowID, User: r.spender.UserLabel, KeyID: r.spender.KeyID}
	if parent := r.byID[run.ParentID]; parent != nil {
		ref.Parent = parent.Name
	}
	ref.Caller.Key = r.spenders.keyTerms[ref.KeyID]
	return ref
}
