package billing

import (
	"cmp"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Reason is why a statement's total differs from its fee, usage and credits.
type Reason string

// The reasons for which something is not billed, or is billed without being in the ledger.
const (
	BeforeLink Reason = "before_link"
	Trial      Reason = "in_trial"
	WrittenOff Reason = "written_off"
	// FoundInStripe is usage or credit that Stripe has and the ledger lacks, as after a restore.
	FoundInStripe Reason = "found_in_stripe"
)

// exclusion is what is owed and not billed. It is a range of entries or, with no range, an amount
// that counts at FirstAt. What is found in Stripe is a negative exclusion.
type exclusion struct {
	ID                int64 `gorm:"primaryKey"`
	TenantID          int64
	Live              bool
	Reason            Reason
	FirstSeq, LastSeq int64
	FirstAt, LastAt   models.Time
	// Credited is the part of the range's credits that came off what it owed, and so is not sent.
	Owed, Credited budget.Money
}

func (e *exclusion) entries() entryRange { return entryRange{max(e.FirstSeq-1, 0), e.LastSeq} }

func excludeAmount(tx *gorm.DB, position cursor, reason Reason, amount budget.Money, at models.Time) error {
	if amount == 0 {
		return nil
	}
	return tx.Create(&exclusion{TenantID: position.TenantID, Live: position.Live, Reason: reason, FirstAt: at, LastAt: at, Owed: amount}).Error
}

// freeSpan is a time whose usage is not billed.
type freeSpan struct {
	models.Span
	reason Reason
}

// billedSpans returns the times whose usage the tenant's links bill, by their start.
func (b *book) billedSpans() (spans []models.Span) {
	for _, link := range b.tenant.Links() {
		if link.BillFrom < link.Until {
			spans = append(spans, models.Span{Start: link.BillFrom, End: link.Until})
		}
	}
	slices.SortFunc(spans, func(a, b models.Span) int { return cmp.Compare(a.Start, b.Start) })
	return spans
}

// freeSpans returns the times that no link bills, and the subscription's trial, by their start.
func (b *book) freeSpans() (spans []freeSpan) {
	var billedTo models.Time
	for _, billed := range append(b.billedSpans(), models.Span{Start: models.Forever}) {
		if billed.Start > billedTo {
			spans = append(spans, freeSpan{models.Span{Start: billedTo, End: billed.Start}, BeforeLink})
		}
		billedTo = max(billedTo, billed.End)
	}
	trial := b.customer.Trial
	if past := b.tenant.PastLinks; b.tenant.StripeCustomer == "" && len(past) > 0 {
		trial = b.customers[past[len(past)-1].Customer].Trial
	}
	if trial.End != 0 {
		spans = append(spans, freeSpan{trial, Trial})
	}
	slices.SortStableFunc(spans, func(a, b freeSpan) int { return cmp.Compare(a.Start, b.Start) })
	return spans
}

// exclude makes the exclusion for a range of entries. Credits from before a link come off what was owed then,
// the fees of closed statements included. Only what is left of them goes to Stripe.
func (b *book) exclude(db *gorm.DB, entries entryRange, reason Reason) (*exclusion, error) {
	sums, err := b.sumEntries(db, entries, allTime)
	excluded := &exclusion{
		TenantID: b.tenant.ID, Live: b.cursor.Live, Reason: reason, FirstSeq: entries.after + 1, LastSeq: entries.last,
		FirstAt: sums.FirstAt, LastAt: sums.LastAt, Owed: sums.Owed,
	}
	if err == nil && b.tenant.LegacySeq > entries.after {
		sums, err = b.sumEntries(db, entryRange{b.tenant.LegacySeq, entries.last}, allTime)
	}
	if err != nil || reason != BeforeLink || sums.Credited <= 0 {
		return excluded, err
	}
	var fees budget.Money
	err = db.Model(&Statement{}).Select(store.Sum("monthly_fee")).
		Where("tenant_id = ? AND NOT through_stripe AND period_end > ? AND period_start <= ?", b.tenant.ID, excluded.FirstAt, excluded.LastAt).
		Scan(&fees).Error
	excluded.Credited = min(sums.Credited, excluded.Owed+fees)
	return excluded, err
}

// Excluded is what is not billed, by reason, less the credits that came off it.
type Excluded struct {
	BeforeLink budget.Money `json:"before_link_usd"`
	Trial      budget.Money `json:"in_trial_usd"`
	WrittenOff budget.Money `json:"written_off_usd"`
	// Found is billed although the ledger lacks it, so it counts the other way.
	Found budget.Money `json:"found_in_stripe_usd" doc:"Billed although the ledger lacks it, as after a restore"`
}

func (e Excluded) total() budget.Money { return e.BeforeLink + e.Trial + e.WrittenOff - e.Found }

// excludedBefore sums what the exclusions have of the time before an instant.
func (b *book) excludedBefore(db *gorm.DB, end models.Time) (excluded Excluded, err error) {
	for _, row := range b.exclusions {
		if row.FirstAt >= end {
			continue
		}
		amount := row.Owed - row.Credited
		if row.LastAt >= end {
			sums, err := b.sumEntries(db, row.entries(), models.Span{End: end})
			if err != nil {
				return excluded, err
			}
			amount = sums.Owed - min(max(sums.Credited, 0), row.Credited)
		}
		switch row.Reason {
		case BeforeLink:
			excluded.BeforeLink += amount
		case Trial:
			excluded.Trial += amount
		case WrittenOff:
			excluded.WrittenOff += amount
		default:
			excluded.Found -= amount
		}
	}
	return excluded, nil
}
