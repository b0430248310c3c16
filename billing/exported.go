package billing

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Live reports whether Stripe was last used with a live key. Exported reads that mode's books.
func Live(db *gorm.DB) (bool, error) {
	last, err := lastContact.Get(db)
	return last.Live, err
}

// Exported returns what Stripe has accepted for a tenant, stamped in a span. An End of zero is no end.
func Exported(db *gorm.DB, tenantID int64, span models.Span) (total budget.Money, err error) {
	batches, err := ExportedBatches(db, tenantID, span)
	if err == nil {
		err = batches.Select(store.Sum("value")).Scan(&total).Error
	}
	return total, err
}

// ExportedBatches returns a query for the batches that Exported sums.
func ExportedBatches(db *gorm.DB, tenantID int64, span models.Span) (*gorm.DB, error) {
	live, err := Live(db)
	query := db.Model(&Batch{}).Where("tenant_id = ? AND live = ? AND state IN ? AND stamp >= ?", tenantID, live, exportedStates, span.Start)
	if span.End != 0 {
		query = query.Where("stamp < ?", span.End)
	}
	return query, err
}

// Billed returns a tenant's standing batches that were stamped in a span, and the invoice lines that overlap it.
func Billed(db *gorm.DB, tenantID int64, live bool, span models.Span) (batches []Batch, lines []InvoiceLine, err error) {
	err = db.Where("tenant_id = ? AND live = ? AND stamp >= ? AND stamp < ?", tenantID, live, max(span.Start, 1), span.End).
		Where("state NOT IN ?", []BatchState{Void, Waived}).Order("id").Find(&batches).Error
	var customers []string
	for customer := range groupBy(batches, func(b Batch) string { return b.Customer }) {
		customers = append(customers, customer)
	}
	if err == nil {
		err = db.Where("customer IN ? AND live = ? AND invoice <> '' AND period_start < ? AND period_end > ?", customers, live, span.End, span.Start).
			Order("id").Find(&lines).Error
	}
	return batches, lines, err
}
