package reports

import (
	"context"
	"strconv"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Entry is an entry as an actor may see it.
type Entry struct {
	Seq int64
	// At fixes its day and period. Happened differs only for a release, and is 0 if it is not known.
	At, Happened models.Time
	Kind         models.EntryKind
	Task, Model  string
	// Spender is the call's own user, and its key.
	Spender models.Spender
	Flags   models.Flags
	// InputTokens includes CachedTokens, those that the provider read from its prompt cache.
	InputTokens, CachedTokens, OutputTokens int64
	budget.Quantities
	OutputLimit, WaitedMS     int64
	Charge, Held, Unconfirmed budget.Money
	Owed, Credited, Saved     budget.Money
	// Drawn is the part of Charge that prepaid credit paid for, and Granted any other change of the balance.
	Drawn, Granted budget.Money
	// RequestID is the provider's own id for the call.
	RequestID string
	// Why explains, in plain sentences, whatever was unusual about it.
	Why string
	// Provider is the one that was called, if the model had several. It is empty for all but admins.
	Provider string
	// Cost, Markup and Passes, which have the rates, are nil for all but admins.
	Cost   *budget.Money
	Markup *budget.Percent
	Passes []budget.Pass
}

// EntryFor returns what an actor may see of an entry.
func EntryFor(actor models.Actor, row *models.Entry) Entry {
	detail := &row.Detail
	entry := Entry{
		Seq: row.Seq, At: row.At, Happened: row.Happened(), Kind: row.Kind, Task: row.Task, Model: row.Model, Spender: row.Spender, Flags: row.Flags, Quantities: row.Quantities,
		InputTokens: row.InputTokens, OutputTokens: row.OutputTokens, OutputLimit: detail.OutputLimit, WaitedMS: detail.WaitedMS,
		Charge: row.Charge, Held: detail.Held, Unconfirmed: row.Unconfirmed, Owed: row.Owed, Credited: row.Credited, Saved: row.Saved,
		Drawn: row.Drawn, Granted: row.Granted, RequestID: detail.RequestID, Why: explainEntry(row), Cost: costFor(actor, row.Cost),
	}
	if !row.Flags.Has(models.Cached) {
		for _, pass := range detail.Passes {
			entry.CachedTokens += pass.Usage.CacheRead
		}
	}
	if actor.IsAdmin() && row.PossibleLoss > 0 {
		entry.Why = sentences(entry.Why, "The provider may bill you up to "+row.PossibleLoss.Dollars()+" more for it.")
	}
	if actor.IsAdmin() {
		entry.Provider = detail.Provider
		entry.Markup = new(detail.Markup)
		entry.Passes = detail.Passes
	}
	return entry
}

// Entries returns a page of a run's entries, in the order that they were booked.
func (s *Service) Entries(ctx context.Context, actor models.Actor, tenantID int64, name string, paging store.Paging) (store.Page[Entry], error) {
	run, err := s.findRun(ctx, actor, tenantID, name)
	if err != nil {
		return store.Page[Entry]{}, err
	}
	after, err := cursorNumbers(paging.Cursor, 1)
	if err != nil {
		return store.Page[Entry]{}, err
	}
	rows, err := s.entriesAfter(ctx, run.ID, after[0], paging.Size()+1)
	page := store.Cut(rows, paging, func(row models.Entry) string { return cursorOf(row.Seq) })
	return store.MapPage(page, func(row models.Entry) Entry { return EntryFor(actor, &row) }), err
}

func (s *Service) entriesAfter(ctx context.Context, runID, seq int64, maximum int) (rows []models.Entry, err error) {
	err = s.store.Current(ctx).Where("run_id = ? AND seq > ?", runID, seq).Order("seq").Limit(maximum).Find(&rows).Error
	return rows, err
}

func (s *Service) findRun(ctx context.Context, actor models.Actor, tenantID int64, name string) (models.Run, error) {
	return ledger.FindRunFor(s.store.Current(ctx), actor, tenantID, name)
}

// cursorOf and cursorNumbers write and read a cursor made of numbers. No cursor reads as zeros.
func cursorOf(numbers ...int64) string {
	parts := make([]string, len(numbers))
	for index, number := range numbers {
		parts[index] = strconv.FormatInt(number, 10)
	}
	return strings.Join(parts, ".")
}

func cursorNumbers(cursor string, count int) ([]int64, error) {
	numbers := make([]int64, count)
	if cursor == "" {
		return numbers, nil
	}
	parts := strings.Split(cursor, ".")
	for index := range min(count, len(parts)) {
		numbers[index], _ = strconv.ParseInt(parts[index], 10, 64)
	}
	if cursorOf(numbers...) != cursor {
		return nil, store.BadCursor()
	}
	return numbers, nil
}
