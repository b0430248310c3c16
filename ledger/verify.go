package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// maxListed is how many differences a Report spells out.
const maxListed = 100

// Report is what Verify found.
type Report struct {
	Tenants, Entries int64
	// Differences counts the stored figures that the ledger doesn't bear out. Listed describes the first few.
	Differences int64
	Listed      []string
}

type verifier struct {
	tx      *gorm.DB
	entries store.Table[models.Entry]
	ordered map[int64]entryOrder
	tenant  string
	grants  grantsLeft
	keys    keyTally
	Report
}

// Verify recomputes every total from the entries and events, and every entry's amounts from its own
// usage and rates. It reads one moment of the database, beside a running server. Its memory grows only with a tenant's keys and parent runs.
func Verify(ctx context.Context, s *store.Store) (Report, error) {
	v := verifier{entries: store.TableOf[models.Entry](s.Read)}
	err := s.Snapshot(ctx, func(tx *gorm.DB) error {
		v.tx = tx
		if err := v.readRanges(); err != nil {
			return err
		}
		var tenants []models.Tenant
		if err := tx.Select("id, slug, closed").Order("id").Find(&tenants).Error; err != nil {
			return err
		}
		for _, tenant := range tenants {
			v.tenant = tenant.Slug
			v.Tenants++
			if err := v.verifyTenant(tenant.ID, tenant.Closed != 0); err != nil {
				return err
			}
		}
		return nil
	})
	return v.Report, err
}

func (v *verifier) differs(format string, args ...any) {
	v.Differences++
	if len(v.Listed) < maxListed {
		v.Listed = append(v.Listed, v.tenant+": "+fmt.Sprintf(format, args...))
	}
}

func (v *verifier) verifyTenant(tenantID int64, closed bool) error {
	stored := models.Account{TenantID: tenantID}
	if err := v.tx.Where("tenant_id = ?", tenantID).Find(&stored).Error; err != nil {
		return err
	}
	counted := models.Account{TenantID: tenantID, Version: stored.Version, LastAt: stored.LastAt, Backdated: stored.Backdated, Recent: stored.Recent, Balance: stored.Balance}
	v.grants = grantsLeft{}
	for _, step := range []func() error{
		func() error { return v.loadKeys(tenantID) },
		func() error { return v.verifyEntries(&counted) },
		func() error { return v.verifySpenders(tenantID, closed) },
		func() error { return v.verifyTrees(tenantID) },
		func() error { return v.countWindows(&stored, &counted) },
		func() error { return v.listDifferences("the totals of run", runsThatDiffer, tenantID) },
		func() error { return v.listDifferences("the rollup of", rollupsThatDiffer, tenantID) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	v.verifyBalance(&stored)
	v.verifyRanges(&counted)
	if !reflect.DeepEqual(stored, counted) {
		v.differs("the account is %+v, and its entries make it %+v", stored, counted)
	}
	return nil
}

func (v *verifier) verifyEntries(counted *models.Account) error {
	inOrder := v.tx.Table("entries").Where("tenant_id = ?", counted.TenantID).Order("seq")
	return v.entries.Read(inOrder, func(entry *models.Entry) {
		if entry.Seq != counted.Seq+1 {
			v.differs("entry %d follows entry %d", entry.Seq, counted.Seq)
		}
		if problem := mispriced(entry); problem != "" {
			v.differs("entry %d %s", entry.Seq, problem)
		}
		v.verifyParts(entry)
		v.keys.add(entry)
		v.Entries++
		counted.Seq = entry.Seq
		rules.AddToAccount(counted, entry)
	})
}

// verifyRanges checks that the order of all tenants' entries has each of this tenant's once.
func (v *verifier) verifyRanges(counted *models.Account) {
	if order := v.ordered[counted.TenantID]; order.broken || order.last != counted.Seq {
		v.differs("the order of all entries doesn't have each of its %d entries once", counted.Seq)
	}
}

// entryOrder is how far the ranges of one tenant's entries reach.
type entryOrder struct {
	last   int64
	broken bool
}

func (v *verifier) readRanges() error {
	v.ordered = map[int64]entryOrder{}
	return store.TableOf[models.EntryRange](v.tx).Read(v.tx.Table("entry_ranges").Order("id"), func(next *models.EntryRange) {
		order := v.ordered[next.TenantID]
		v.ordered[next.TenantID] = entryOrder{next.LastSeq, order.broken || next.FirstSeq != order.last+1}
	})
}

func mispriced(entry *models.Entry) string {
	if billed := entry.Covered + entry.Drawn + entry.Owed; billed != 0 && billed != entry.Charge {
		return fmt.Sprintf("has a charge of %s, but %s is included, prepaid or owed", entry.Charge.Dollars(), billed.Dollars())
	}
	detail := &entry.Detail
	reported := detail.Reported
	switch {
	case entry.Kind == models.ChargeEntry && len(detail.Passes) == 0:
		reported = &entry.Cost
	case entry.Kind != models.CallEntry && entry.Kind != models.ChargeEntry, entry.Flags.Has(models.Cached | models.Estimated):
		return ""
	}
	sums := rules.SumsOf(detail.Passes, reported, detail.Markup)
	cost := sums.Cost
	charge := sums.Charge
	if entry.Flags.Has(models.Overrun) {
		charge = detail.Held
	}
	if entry.Flags.Has(models.CallFailed) {
		charge = 0
	} else if sums.Quantities != entry.Quantities {
		return fmt.Sprintf("counts %+v, but its usage gives %+v", entry.Quantities, sums.Quantities)
	}
	if cost != entry.Cost || charge != entry.Charge {
		return fmt.Sprintf("costs %s and charges %s, but its usage and rates give %s and %s",
			entry.Cost.Dollars(), entry.Charge.Dollars(), cost.Dollars(), charge.Dollars())
	}
	return ""
}

func (v *verifier) countWindows(stored, counted *models.Account) (err error) {
	entriesIn := func(span models.Span) *gorm.DB {
		return v.tx.Table("entries").Where("tenant_id = ? AND at >= ? AND at < ?", stored.TenantID, span.Start, span.End)
	}
	counted.Counters = slices.Clone(stored.Counters)
	for index, counter := range stored.Counters {
		counted.Counters[index].Used, err = countUsed(v.tx, entriesIn(counter.Span), stored.TenantID, counter.Span)
		if err != nil {
			return err
		}
	}
	recount := func(period models.Period) (models.Period, error) {
		covered, err := countCovered(entriesIn(period.Span), period.Span)
		period.Covered = covered.Covered
		period.CoveredOffline = covered.CoveredOffline
		return period, err
	}
	counted.Month, err = recount(stored.Month)
	if err != nil {
		return err
	}
	counted.Prior, err = recount(stored.Prior)
	return err
}

func (v *verifier) listDifferences(what, query string, tenantID int64) error {
	var names []string
	err := v.tx.Raw(query+" LIMIT @limit", sql.Named("tenant", tenantID), sql.Named("limit", maxListed)).Scan(&names).Error
	for _, name := range names {
		v.differs("%s %s differs from its entries and events", what, name)
	}
	return err
}

var (
	runsThatDiffer = `SELECT name FROM runs r WHERE tenant_id = @tenant AND (
		(calls, cache_hits, turns, tokens, charge, cost, unconfirmed, saved) <> (SELECT ` + sumCalls + `, ` + store.Sum(countsAsTurn) + `, ` +
		store.Sum("input_tokens + output_tokens") + `, ` + store.SumsOf("charge", "cost", "unconfirmed", "saved") + ` FROM entries e WHERE e.run_id = r.id)
		OR (tool_calls, risk, irreversible) <> (SELECT COUNT(*), ` + store.SumsOf("risk", "irreversible") +
		` FROM events e WHERE e.run_id = r.id AND e.kind = 'tool'))`

	rollupColumns = "slot, task, model, first_at, last_at, first_seq, last_seq, runs, calls, cache_hits, " + strings.Join(sumColumns, ", ")

	// A row that is both stored and counted appears twice.
	rollupsThatDiffer = `SELECT DISTINCT task || ' on ' || model || ' in slot ' || slot FROM (
		SELECT ` + rollupColumns + ` FROM rollups WHERE tenant_id = @tenant
		UNION ALL
		SELECT slot, ` + RollupTask + `, model, MIN(at), MAX(at), MIN(seq), MAX(seq), ` +
		store.Sum(countsAsRun) + `, ` + sumCalls + `, ` + store.SumsOf(sumColumns...) + `
		FROM entries e WHERE tenant_id = @tenant GROUP BY 1, 2, 3
	) AS both_ways GROUP BY ` + rollupColumns + ` HAVING COUNT(*) <> 2`
)
