package ledger

import (
	"maps"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// EntryUser is SQL for the end user of an entry, called e, whose run is called r. A key's call has its own user or none.
// Other entries, and those from before keys were recorded, are for their run's user unless they name one.
const EntryUser = "CASE WHEN e.key_id = 0 AND e.user_label = '' THEN COALESCE(r.user_label, '') ELSE e.user_label END"

// usersThatDiffer lists the users whose account their entries don't bear out. A row that is both stored and counted appears twice.
// The windows of an account whose latest entry was made under a clock that was ahead are left out.
var usersThatDiffer = `SELECT DISTINCT name FROM (
	SELECT name, total, CASE WHEN last_at < day_end THEN day_used ELSE 0 END AS in_day, CASE WHEN last_at < month_end THEN month_used ELSE 0 END AS in_month
	FROM user_accounts WHERE tenant_id = @tenant AND (total <> 0 OR day_used <> 0 OR month_used <> 0)
	UNION ALL
	SELECT spent.name, SUM(amount), ` + sumInWindow("day") + `, ` + sumInWindow("month") + ` FROM (
		SELECT COALESCE(NULLIF(` + EntryUser + `, ''), '` + budget.NoUser + `') AS name, e.at, e.charge + e.unconfirmed AS amount
		FROM entries e JOIN runs r ON r.id = e.run_id WHERE e.tenant_id = @tenant AND (e.key_id <> 0 OR r.workflow_id = 0)
	) AS spent LEFT JOIN user_accounts u ON u.tenant_id = @tenant AND u.name = spent.name GROUP BY spent.name HAVING SUM(amount) <> 0
) AS both_ways GROUP BY name, total, in_day, in_month HAVING COUNT(*) <> 2`

func sumInWindow(window string) string {
	return store.Sum("CASE WHEN at >= " + window + "_start AND at < " + window + "_end AND last_at < " + window + "_end THEN amount ELSE 0 END")
}

// keyTally counts a tenant's key accounts again as its entries are read.
type keyTally map[string]*talliedKey

type talliedKey struct{ stored, counted models.Spent }

func (v *verifier) loadKeys(tenantID int64) error {
	v.keys = keyTally{}
	return store.TableOf[models.KeyAccount](v.tx).Read(v.tx.Table("key_accounts").Where("tenant_id = ?", tenantID), func(key *models.KeyAccount) {
		counted := models.Spent{Day: models.SpentIn{Span: key.Day.Span}, Month: models.SpentIn{Span: key.Month.Span}}
		v.keys[key.Name] = &talliedKey{key.Spent, counted}
	})
}

func (t keyTally) add(entry *models.Entry) {
	for id := range rules.KeysOf(entry.Spender, entry.Detail.Makers) {
		name := models.KeyAccountName(id)
		if t[name] == nil {
			t[name] = &talliedKey{}
		}
		t[name].counted.Add(entry.At, entry.Charge+entry.Unconfirmed)
	}
}

// verifySpenders follows the entries, which it needs to have been tallied. A closed tenant's accounts are erased.
func (v *verifier) verifySpenders(tenantID int64, closed bool) error {
	if closed {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(v.keys)) {
		stored := v.keys[name].stored
		counted := v.keys[name].counted
		windowsDiffer := stored.LastAt < stored.Day.End && (stored.Day != counted.Day || stored.Month != counted.Month)
		if stored.Total != counted.Total || windowsDiffer {
			v.differs("the account of key %s is %+v, and its entries make it %+v", name, stored, counted)
		}
	}
	return v.listDifferences("the account of user", usersThatDiffer, tenantID)
}

// verifyTrees checks that what each parent has of its descendants is the sum of its children's trees.
func (v *verifier) verifyTrees(tenantID int64) error {
	counted := map[int64]models.RunTree{}
	inTrees := v.tx.Table("runs").Where("parent_id <> 0 AND +tenant_id = ?", tenantID)
	runs := store.TableOf[models.Run](v.tx)
	err := runs.Read(inTrees, func(child *models.Run) {
		tree := counted[child.ParentID]
		tree.Descendants += 1 + child.State.Tree.Descendants
		tree.Used.Add(child.TreeUsed())
		tree.Unconfirmed += child.Unconfirmed + child.State.Tree.Unconfirmed
		counted[child.ParentID] = tree
	})
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(counted)), store.BatchSize) {
		err = runs.Read(v.tx.Table("runs").Where("id IN ?", ids), func(parent *models.Run) {
			stored := parent.State.Tree
			tree := counted[parent.ID]
			if stored.Descendants != tree.Descendants || stored.Used != tree.Used || stored.Unconfirmed != tree.Unconfirmed {
				v.differs("the tree of run %s differs from its children", parent.Name)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
