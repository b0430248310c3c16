package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// tables holds the statements that every commit may run.
type tables struct {
	account columns[models.Account]
	hold    columns[models.Hold]
	run     columns[models.Run]

	createAccounts, lockAccounts, loadAccounts, touchAccounts *statement[int64]
	loadHolds, endHolds                                       *statement[int64]
	loadRuns                                                  *statement[runKey]

	saveAccounts *statement[*models.Account]
	saveRuns     *statement[*models.Run]
	addHolds     *statement[*models.Hold]
	addEntries   *statement[*models.Entry]
	addEvents    *statement[*models.Event]
	addToRollups *statement[*models.Rollup]
}

func newTables(s *store.Store) tables {
	t := tables{account: columnsOf[models.Account](s.Write), hold: columnsOf[models.Hold](s.Write), run: columnsOf[models.Run](s.Write)}
	forUpdate := ""
	if s.Postgres {
		forUpdate = " FOR UPDATE"
	}
	t.createAccounts = byID("INSERT INTO accounts (tenant_id) VALUES ", "(?)", " ON CONFLICT DO NOTHING")
	t.lockAccounts = byID("SELECT tenant_id, version, (SELECT generation FROM installation) FROM accounts WHERE tenant_id IN (",
		"?", ") ORDER BY tenant_id"+forUpdate)
	t.loadAccounts = byID("SELECT "+t.account.list()+" FROM accounts WHERE tenant_id IN (", "?", ")")
	t.touchAccounts = byID("UPDATE accounts SET version = version + 1 WHERE tenant_id IN (", "?", ")")
	t.loadHolds = byID("SELECT "+t.hold.list()+" FROM holds WHERE tenant_id IN (", "?", ")")
	t.endHolds = byID("DELETE FROM holds WHERE id IN (", "?", ")")
	t.loadRuns = &statement[runKey]{
		head: "WITH wanted (tenant, run) AS (VALUES ", row: "(CAST(? AS BIGINT), CAST(? AS TEXT))",
		tail:       ") SELECT " + t.run.list() + " FROM wanted CROSS JOIN runs WHERE tenant_id = tenant AND name = run",
		bind:       func(args []any, key runKey) []any { return append(args, key.tenantID, key.name) },
		repeatable: true,
	}

	t.saveAccounts = insert(t.account, upsert(t.account, []string{"tenant_id"}, replaceExcept()))
	t.saveRuns = insert(t.run, upsert(t.run, []string{"id"}, replaceExcept("tenant_id", "name", "user_label", "workflow_id", "started")))
	t.addHolds = insert(t.hold, "")
	t.addEntries = insert(columnsOf[models.Entry](s.Write), "")
	t.addEvents = insert(columnsOf[models.Event](s.Write), "")
	rollup := columnsOf[models.Rollup](s.Write)
	t.addToRollups = insert(rollup, upsert(rollup, []string{"slot", "tenant_id", "task", "model"}, mergeRollup))
	return t
}

func byID(head, row, tail string) *statement[int64] {
	bind := func(args []any, id int64) []any { return append(args, id) }
	return &statement[int64]{head: head, row: row, tail: tail, bind: bind, repeatable: true}
}

func insert[T any](c columns[T], tail string) *statement[*T] {
	return &statement[*T]{
		head: fmt.Sprintf("INSERT INTO %s (%s) VALUES ", c.table, c.list()),
		row:  "(?" + strings.Repeat(",?", len(c.names)-1) + ")",
		tail: tail, bind: c.bind,
	}
}

// upsert writes the ON CONFLICT clause. merged gives a column's new value, or nothing to leave it.
func upsert[T any](c columns[T], key []string, merged func(column string) string) string {
	var sets []string
	for _, column := range c.names {
		if value := merged(column); value != "" && !slices.Contains(key, column) {
			sets = append(sets, column+" = "+value)
		}
	}
	return fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s", strings.Join(key, ", "), strings.Join(sets, ", "))
}

// replaceExcept leaves alone the columns that never change, and so their indexes too.
func replaceExcept(fixed ...string) func(string) string {
	return func(column string) string {
		if slices.Contains(fixed, column) {
			return ""
		}
		return "excluded." + column
	}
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
