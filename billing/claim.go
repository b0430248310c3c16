package billing

import (
	"cmp"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// claim puts each unclaimed entry into one batch or one exclusion.
type claim struct {
	// after is the book as the claim leaves it.
	after    *book
	batches  []*Batch
	excluded []*exclusion
	// reopened are exclusions that an earlier bill_from has replaced.
	reopened []*exclusion
}

// value returns what the claim would send.
func (c *claim) value() budget.Money { return totalValue(c.batches) }

// part is a range of entries that is billed, or is free for one reason.
type part struct {
	entryRange
	reason Reason
	owed   budget.Money
}

// claim works out the batches and exclusions for all that is unclaimed. It changes and stores nothing.
func (b *book) claim(db *gorm.DB, now models.Time) (*claim, error) {
	after := *b
	after.exclusions = slices.Clone(b.exclusions)
	c := &claim{after: &after}
	reopened, err := c.reopen(db)
	if err != nil {
		return nil, err
	}
	fresh, err := c.advance(db, now)
	if err != nil {
		return nil, err
	}
	position := &after.cursor
	for _, billed := range slices.Concat(reopened, fresh) {
		if billed.owed != 0 {
			c.cut(billed)
		}
	}
	creditsPending := position.Credited != b.account.Credited && !b.creditsGoWhole()
	if creditsPending || position.Carry >= Unit {
		c.cut(part{entryRange: entryRange{b.account.Seq, b.account.Seq}})
	}
	return c, nil
}

// reopen splits afresh each range from before a link that a link now reaches back into, and returns its billed parts.
func (c *claim) reopen(db *gorm.DB) (billed []part, err error) {
	b := c.after
	spans := b.billedSpans()
	for _, row := range slices.Clone(b.exclusions) {
		if row.Reason != BeforeLink || !slices.ContainsFunc(spans, models.Span{Start: row.FirstAt, End: row.LastAt + 1}.Overlaps) {
			continue
		}
		parts, err := b.split(db, row.entries(), 0)
		if err != nil {
			return nil, err
		}
		if len(parts) == 1 && parts[0].reason == BeforeLink {
			continue
		}
		c.reopened = append(c.reopened, row)
		b.exclusions = slices.DeleteFunc(b.exclusions, func(other *exclusion) bool { return other == row })
		b.cursor.Credited -= row.Credited
		more, err := c.sort(db, parts, row.Owed)
		if err != nil {
			return nil, err
		}
		billed = append(billed, more...)
	}
	return billed, nil
}

// advance moves the cursor to the account, and returns the billed parts that it passed.
func (c *claim) advance(db *gorm.DB, now models.Time) ([]part, error) {
	b := c.after
	before := b.cursor
	if before.Seq == b.account.Seq {
		return nil, nil
	}
	if before.At > now { // It was set by a clock that had jumped ahead.
		before.At = 0
	}
	parts, err := b.split(db, entryRange{before.Seq, b.account.Seq}, before.At)
	if err != nil {
		return nil, err
	}
	b.cursor.Seq = b.account.Seq
	b.cursor.At = min(b.account.LastAt, now)
	b.cursor.Owed = b.owed()
	return c.sort(db, parts, b.owed()-before.Owed)
}

// split cuts a range where the free spans that end after an instant begin and end.
func (b *book) split(db *gorm.DB, entries entryRange, since models.Time) (parts []part, err error) {
	next := entries.after
	add := func(last int64, reason Reason) {
		if last = min(last, entries.last); last > next {
			parts = append(parts, part{entryRange: entryRange{next, last}, reason: reason})
			next = last
		}
	}
	for _, free := range b.freeSpans() {
		if free.End <= since {
			continue
		}
		start, startErr := b.lastSeqBefore(db, free.Start)
		end, endErr := b.lastSeqBefore(db, free.End)
		if err = cmp.Or(startErr, endErr); err != nil {
			return nil, err
		}
		if free.reason == Trial {
			start = max(start, b.tenant.LegacySeq)
		}
		if start < end {
			add(start, "")
			add(end, free.reason)
		}
	}
	add(entries.last, "")
	return parts, nil
}

// sort excludes the free parts, and returns the others with what they owe. owed is that of all the parts,
// so the usual claim of one billed part reads no entries.
func (c *claim) sort(db *gorm.DB, parts []part, owed budget.Money) (billed []part, err error) {
	b := c.after
	for at, one := range parts {
		switch {
		case one.reason != "":
			excluded, err := b.exclude(db, one.entryRange, one.reason)
			if err != nil {
				return nil, err
			}
			c.excluded = append(c.excluded, excluded)
			b.exclusions = append(b.exclusions, excluded)
			b.cursor.Credited += excluded.Credited
			owed -= excluded.Owed
			continue
		case at == len(parts)-1:
			one.owed = owed
		default:
			sums, err := b.sumEntries(db, one.entryRange, allTime)
			if err != nil {
				return nil, err
			}
			one.owed = sums.Owed
		}
		owed -= one.owed
		billed = append(billed, one)
	}
	return billed, nil
}

// cut makes a part's batch. The credits that no batch has taken yet come off it.
func (c *claim) cut(billed part) {
	b := c.after
	position := &b.cursor
	var credited budget.Money
	if !b.creditsGoWhole() {
		credited = b.account.Credited - position.Credited
	}
	position.Credited += credited
	position.Identifier = nextIdentifier(cmp.Or(position.Identifier, fmt.Sprint(b.tenant.ID, b.tenant.Created, position.Live, b.tenant.StripeCustomer)))
	batch := &Batch{
		Identifier: position.Identifier, TenantID: position.TenantID, Live: position.Live, Customer: b.tenant.StripeCustomer, State: Ready,
		FirstSeq: billed.after + 1, LastSeq: billed.last, Owed: billed.owed, Credited: credited, CarriedIn: position.Carry,
		Value: min(max(billed.owed-credited+position.Carry, 0)/Unit*Unit, maxEventValue),
	}
	position.Carry = batch.CarriedOut()
	if batch.Value == 0 {
		batch.State = Carried
	}
	c.batches = append(c.batches, batch)
}

// save stores the claim. The cursor's version catches anything that moved since the book was read.
func (c *claim) save(tx *gorm.DB, now models.Time) error {
	if err := store.Put(tx, &c.after.cursor); err != nil {
		return err
	}
	for _, row := range c.reopened {
		if err := tx.Delete(row).Error; err != nil {
			return err
		}
	}
	for _, row := range c.excluded {
		if err := saveExclusion(tx, row); err != nil {
			return err
		}
	}
	for _, batch := range c.batches {
		batch.Created = now
		var times rangeSums
		const span = "SELECT COALESCE(MIN(at), 0) AS first_at, COALESCE(MAX(at), 0) AS last_at FROM entries WHERE tenant_id = ? AND seq IN (?, ?)"
		err := tx.Raw(span, batch.TenantID, min(batch.FirstSeq, batch.LastSeq), batch.LastSeq).Scan(&times).Error
		batch.FirstAt = times.FirstAt
		batch.LastAt = times.LastAt
		if err == nil {
			err = tx.Create(batch).Error
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// saveExclusion extends the row before it where it can, so that a long trial is one row and not one a night.
func saveExclusion(tx *gorm.DB, row *exclusion) error {
	extended := tx.Exec(`UPDATE exclusions SET last_seq = ?, last_at = ?, owed = owed + ?, credited = credited + ?
		WHERE tenant_id = ? AND live = ? AND reason = ? AND last_seq = ? AND last_seq > 0 AND first_at <= ? AND last_at <= ?`,
		row.LastSeq, row.LastAt, row.Owed, row.Credited, row.TenantID, row.Live, row.Reason, row.FirstSeq-1, row.FirstAt, row.LastAt)
	if extended.Error != nil || extended.RowsAffected > 0 {
		return extended.Error
	}
	return tx.Create(row).Error
}
