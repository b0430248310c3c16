package billing

import (
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
)

// history is a book with what its statements are made from.
type history struct {
	*book
	now      models.Time
	calendar budget.Calendar
	fees     feeHistory
	// closed are the tenant's stored statements, oldest first, without their documents.
	closed []Statement
	// items are the invoice lines that are on no closed statement yet.
	items []InvoiceItem
	// openCredits are in Stripe or on their way, and on no invoice yet.
	openCredits []*stripeCredit
	rates       exchangeRates
	// previewed says that the book has been replaced by what a claim would leave.
	previewed bool
	// priceDifferences remembers those of open periods, by their start.
	priceDifferences map[models.Time]budget.Money
}

// loadHistories reads the tenants that a query selects, with the closed statements that overlap a span.
func loadHistories(db *gorm.DB, which func(*gorm.DB) *gorm.DB, span models.Span, now models.Time) ([]*history, error) {
	live, err := Live(db)
	if err != nil {
		return nil, err
	}
	books, booksErr := loadBooks(db, live, which)
	rates, ratesErr := savedRates.Get(db)
	var (
		fees    []tenants.Fee
		closed  []Statement
		items   []InvoiceItem
		credits []*stripeCredit
	)
	own := func() *gorm.DB { return db.Where("tenant_id IN (?)", which(db.Model(&models.Tenant{})).Select("id")) }
	err = booksErr
	if err == nil {
		err = ratesErr
	}
	if err == nil {
		err = own().Order("id").Find(&fees).Error
	}
	if err == nil {
		err = own().Omit("document").Order("period_end").Find(&closed, "period_end > ? AND period_start < ?", span.Start, span.End).Error
	}
	if err == nil {
		err = own().Order("at, id").Find(&items, "statement_id = 0 AND live = ?", live).Error
	}
	if err == nil {
		err = own().Where(isOpenCredit).Find(&credits, "live = ?", live).Error
	}
	if err != nil {
		return nil, err
	}
	creditsOf := groupBy(credits, func(c *stripeCredit) int64 { return c.TenantID })
	feesOf := groupBy(fees, func(f tenants.Fee) int64 { return f.TenantID })
	closedOf := groupBy(closed, func(s Statement) int64 { return s.TenantID })
	itemsOf := groupBy(items, func(i InvoiceItem) int64 { return i.TenantID })
	histories := make([]*history, len(books))
	for at, b := range books {
		calendar, err := b.tenant.Calendar()
		if err != nil {
			return nil, err
		}
		id := b.tenant.ID
		histories[at] = &history{
			book: b, now: now, calendar: calendar, fees: feesOf[id], closed: closedOf[id], items: itemsOf[id], openCredits: creditsOf[id], rates: rates,
		}
	}
	return histories, nil
}

func loadHistory(db *gorm.DB, tenantID int64, now models.Time) (*history, error) {
	histories, err := loadHistories(db, where("id = ?", tenantID), allTime, now)
	if err == nil && len(histories) == 0 {
		err = models.Errorf(models.NotFound, "There is no such tenant.")
	}
	if err != nil {
		return nil, err
	}
	return histories[0], nil
}

// preview adds the exclusions that the next sync will make.
func (h *history) preview(db *gorm.DB) error {
	if h.previewed {
		return nil
	}
	pending, err := h.claim(db, h.now)
	if err != nil {
		return err
	}
	h.book = pending.after
	h.previewed = true
	return nil
}

// closedAround returns the stored statement around an instant, without its document, or nil.
func (h *history) closedAround(at models.Time) *Statement {
	if found := slices.IndexFunc(h.closed, func(s Statement) bool { return s.Period.Contains(at) }); found >= 0 {
		return &h.closed[found]
	}
	return nil
}

func (h *history) periodAround(at models.Time) models.Span {
	if closed := h.closedAround(at); closed != nil {
		return closed.Period
	}
	return models.SpanOf(h.calendar.Month(at.Time()))
}

// nextToClose returns the earliest period that is not stored.
func (h *history) nextToClose() models.Span {
	if len(h.closed) == 0 {
		return h.periodAround(h.tenant.Created)
	}
	start := h.closed[len(h.closed)-1].Period.End
	return models.Span{Start: start, End: h.periodAround(start).End}
}

// linksIn returns the links by which Stripe invoices some of a period. A link that ended before
// any sync saw it has sent nothing, and doesn't count. Nor does a mistaken one.
func (h *history) linksIn(period models.Span) []models.Link {
	return slices.DeleteFunc(slices.Clone(h.tenant.Links()), func(link models.Link) bool {
		unseen := link.Until < period.End && h.customers[link.Customer].WatchUntil <= period.Start
		return unseen || link.Mistaken || !link.Span().Overlaps(period)
	})
}

func (h *history) throughStripe(period models.Span) bool {
	if closed := h.closedAround(period.Start); closed != nil {
		return closed.ThroughStripe
	}
	return len(h.linksIn(period)) > 0 || len(h.itemsOf(period)) > 0
}

// customerIn returns the customer whose prices apply to a period.
func (h *history) customerIn(period models.Span) customer {
	links := h.linksIn(period)
	if len(links) == 0 {
		return customer{}
	}
	return h.customers[links[len(links)-1].Customer]
}

// itemsOf returns an open period's invoice lines. The earliest also takes those that came after their own had closed.
func (h *history) itemsOf(period models.Span) []InvoiceItem {
	if period == h.nextToClose() {
		period.Start = 0
	}
	return slices.DeleteFunc(slices.Clone(h.items), func(item InvoiceItem) bool { return !period.Contains(item.At) })
}

// positionAt reads the tenant's totals before an instant. Without a preview, it has only what is owed.
func (h *history) positionAt(db *gorm.DB, at models.Time) (position, error) {
	since, err := h.sumEntries(db, h.allEntries(), models.Span{Start: at, End: models.Forever})
	found := position{Net: h.owed() - h.account.Credited - since.net()}
	if err == nil && h.previewed {
		found.Excluded, err = h.excludedBefore(db, at)
	}
	return found, err
}
