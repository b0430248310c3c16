package billing

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Credit gives a tenant a credit. It refuses to refund a run that was never billed.
func (s *Service) Credit(ctx context.Context, actor models.Actor, tenantID int64, credit ledger.Credit) (*models.Entry, error) {
	if err := actor.Reach(tenantID); err != nil {
		return nil, err
	}
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	if credit.Run != "" {
		if err := s.store.Snapshot(ctx, func(db *gorm.DB) error { return s.checkRefund(db, tenantID, credit) }); err != nil {
			return nil, err
		}
	}
	entry, err := s.config.Ledger.Credit(ctx, actor, tenantID, credit)
	if err != nil {
		return nil, err
	}
	return entry, s.auditCredit(ctx, actor, "credit.add", entry)
}

func (s *Service) checkRefund(db *gorm.DB, tenantID int64, credit ledger.Credit) error {
	run, err := ledger.FindRun(db, tenantID, credit.Run)
	if err != nil {
		return err
	}
	excluded, err := s.unbilledRanges(db, tenantID)
	if err != nil {
		return err
	}
	entries := func() *gorm.DB { return db.Table("entries").Where("run_id = ?", run.ID) }
	var free budget.Money
	for _, row := range excluded {
		var owed budget.Money
		if err = entries().Where("seq BETWEEN ? AND ?", row.FirstSeq, row.LastSeq).Select(store.Sum("owed")).Scan(&owed).Error; err != nil {
			return err
		}
		free += owed
	}
	var due budget.Money
	if err = entries().Select(store.Sum("owed + drawn - granted")).Scan(&due).Error; err != nil {
		return err
	}
	if refundable := due - free; free > 0 && credit.Amount > refundable {
		return models.Invalid("amount_usd", "must be at most %s: the rest of the run was not billed, since it was before the tenant was linked to Stripe or during a trial",
			refundable.Dollars())
	}
	return nil
}

// unbilledRanges returns a linked tenant's exclusions that no statement has billed by hand. A tenant that is
// not linked has none: its credits come off its own statement.
func (s *Service) unbilledRanges(db *gorm.DB, tenantID int64) ([]*exclusion, error) {
	h, err := loadHistory(db, tenantID, s.now())
	if err != nil || h.tenant.StripeCustomer == "" {
		return nil, err
	}
	if err = h.preview(db); err != nil {
		return nil, err
	}
	var ranges []*exclusion
	for _, row := range h.exclusions {
		period := h.periodAround(row.LastAt)
		if row.LastSeq == 0 || !h.throughStripe(period) {
			continue
		}
		unbilled := *row
		if row.Reason == BeforeLink {
			earlier, err := h.lastSeqBefore(db, period.Start)
			if err != nil {
				return nil, err
			}
			unbilled.FirstSeq = max(row.FirstSeq, earlier+1)
		}
		ranges = append(ranges, &unbilled)
	}
	return ranges, nil
}

// ReverseCredit takes back the credit with an entry number. A repeat does nothing more.
func (s *Service) ReverseCredit(ctx context.Context, actor models.Actor, tenantID, seq int64, reason string) (*models.Entry, error) {
	if err := actor.Reach(tenantID); err != nil {
		return nil, err
	}
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	var credit models.Entry
	err := s.store.Snapshot(ctx, func(db *gorm.DB) (err error) {
		credit, err = ledger.FindCredit(db, tenantID, seq)
		if err != nil {
			return err
		}
		excluded, err := s.unbilledRanges(db, tenantID)
		tookIt := func(row *exclusion) bool { return row.Credited > 0 && row.FirstSeq <= seq && seq <= row.LastSeq }
		if !slices.ContainsFunc(excluded, tookIt) {
			return err
		}
		return models.Errorf(models.Conflict, "This credit applied to usage from before the tenant was linked to Stripe. That usage is not billed, so there is nothing to reverse.")
	})
	if err != nil {
		return nil, err
	}
	reversal, err := s.config.Ledger.ReverseCredit(ctx, actor, tenantID, seq, reason)
	if err != nil {
		return nil, err
	}
	return reversal, s.auditCredit(ctx, actor, "credit.reverse", &credit)
}
