package ledger

import (
	"fmt"
	"strings"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// tables holds the statements that every commit may run.
type tables struct {
	account store.Table[models.Account]
	hold    store.Table[models.Hold]
	run     store.Table[models.Run]

	createAccounts, lockAccounts, loadAccounts, touchAccounts *store.Statement[int64]
	loadHolds, endHolds                                       *store.Statement[int64]
	loadRuns                                                  *store.Statement[runKey]

	saveAccounts            *store.Statement[*models.Account]
	saveRuns, saveRunTotals *store.Statement[*models.Run]
	addHolds                *store.Statement[*models.Hold]
	addEntries              *store.Statement[*models.Entry]
	addEvents               *store.Statement[*models.Event]
	addToRollups            *store.Statement[*models.Rollup]
}

func newTables(s *store.Store) tables {
	db := s.Write
	t := tables{account: store.TableOf[models.Account](db), hold: store.TableOf[models.Hold](db), run: store.TableOf[models.Run](db)}
	t.createAccounts = byID("INSERT INTO accounts (tenant_id) VALUES ", "(?)", " ON CONFLICT DO NOTHING")
	t.lockAccounts = byID("SELECT tenant_id, version, ("+store.SelectGeneration+") FROM accounts WHERE tenant_id IN (", "?", ") ORDER BY tenant_id FOR UPDATE")
	t.loadAccounts = byID("SELECT "+t.account.Columns()+" FROM accounts WHERE tenant_id IN (", "?", ")")
	t.touchAccounts = byID("UPDATE accounts SET version = version + 1 WHERE tenant_id IN (", "?", ")")
	t.loadHolds = byID("SELECT "+t.hold.Columns()+" FROM holds WHERE tenant_id IN (", "?", ")")
	t.endHolds = byID("DELETE FROM holds WHERE id IN (", "?", ")")
	t.loadRuns = &store.Statement[runKey]{
		Head: "WITH wanted (tenant, run) AS (VALUES ", Row: "(CAST(? AS BIGINT), CAST(? AS TEXT))",
		Tail:       ") SELECT " + t.run.Columns() + " FROM wanted CROSS JOIN runs WHERE tenant_id = tenant AND name = run",
		Bind:       func(args []any, key runKey) []any { return append(args, key.tenantID, key.name) },
		Repeatable: true,
	}

	t.saveAccounts = t.account.Upsert()
	fixed := []string{"tenant_id", "name", "user_label", "workflow_id", "started"}
	t.saveRuns = t.run.Upsert(fixed...)
	t.saveRunTotals = t.run.Upsert(append(fixed, "status", "flags")...)
	t.addHolds = t.hold.Insert()
	t.addEntries = store.TableOf[models.Entry](db).Insert()
	t.addEvents = store.TableOf[models.Event](db).Insert()
	t.addToRollups = store.TableOf[models.Rollup](db).Merge(mergeRollup)
	return t
}

func byID(head, row, tail string) *store.Statement[int64] {
	bind := func(args []any, id int64) []any { return append(args, id) }
	return &store.Statement[int64]{Head: head, Row: row, Tail: tail, Bind: bind, Repeatable: true}
}

func mergeRollup(column string) string {
	const keep = "CASE WHEN rollups.%[1]s %[2]s excluded.%[1]s THEN rollups.%[1]s ELSE excluded.%[1]s END"
	switch {
	case strings.HasPrefix(column, "first_"):
		return fmt.Sprintf(keep, column, "<")
	case strings.HasPrefix(column, "last_"):
		return fmt.Sprintf(keep, column, ">")
	}
	return fmt.Sprintf("rollups.%[1]s + excluded.%[1]s", column)
}
