package reports

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// Split is what a chart's series are.
type Split string

// The splits.
const (
	ByModel  Split = "model"
	ByTask   Split = "task"
	ByTenant Split = "tenant"
)

var splitColumns = map[Split]string{ByModel: "model", ByTask: "task", ByTenant: "CAST(tenant_id AS TEXT)"}

// maxSeries is how many series a chart names. The rest are summed in one more.
const maxSeries = 4

// Daily is spend over time.
type Daily struct {
	Days   []time.Time
	Series []Series
}

// Series has an amount for each day. Rest marks the sum of all that are too small to name.
type Series struct {
	Name    string
	Rest    bool
	Total   budget.Money
	Amounts []budget.Money
}

// TotalOn sums the series on one day.
func (d *Daily) TotalOn(day int) (total budget.Money) {
	for _, series := range d.Series {
		total += series.Amounts[day]
	}
	return total
}

// Daily returns one tenant's charge by its own days or, with no tenant, the cost of all by UTC days.
func (s *Service) Daily(ctx context.Context, actor models.Actor, terms *models.Terms, span models.Span, split Split) (daily Daily, err error) {
	var tenantID int64
	calendar := budget.UTC
	day := "slot - slot % 86400000000"
	amount := "cost"
	refusal := actor.RequireAdmin()
	if terms != nil {
		tenantID = terms.Tenant.ID
		calendar = terms.Calendar
		day = "slot"
		amount = "charge"
		refusal = actor.Read(tenantID)
	}
	if refusal != nil {
		return daily, refusal
	}
	if splitColumns[split] == "" {
		return daily, models.Invalid("by", "must be model, task or tenant")
	}
	for at := calendar.Day(span.Start.Time()); at.Start.Before(span.End.Time()); at = calendar.Day(at.End) {
		daily.Days = append(daily.Days, at.Start)
	}
	db := s.store.Current(ctx)
	live, err := billing.Live(db)
	if err != nil {
		return daily, err
	}
	counted := amount + " <> 0"
	if live { // As on statements and margins.
		counted += " AND model NOT IN " + models.OfflineModelsSQL
	}
	rows, err := s.daysMemo.sum(db, tenantID, span, s.store.Clock.Now(), string(split)+counted, func(part models.Span) (rows []daySpend, err error) {
		err = ledger.Between(db, tenantID, part).Where(counted).Group(day + ", " + splitColumns[split]).
			Select(day + " AS slot, " + splitColumns[split] + " AS name, SUM(" + amount + ") AS amount").Scan(&rows).Error
		return rows, err
	})
	daily.fill(rows)
	if err == nil && split == ByTenant {
		err = daily.nameTenants(db)
	}
	return daily, err
}

type daySpend struct {
	Slot   models.Time
	Name   string
	Amount budget.Money
}

func (d *Daily) fill(rows []daySpend) {
	totals := map[string]budget.Money{}
	for _, row := range rows {
		totals[row.Name] += row.Amount
	}
	names := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
	names = names[:min(len(names), maxSeries+1)]
	for at, name := range names {
		d.Series = append(d.Series, Series{Name: name, Rest: at == maxSeries && len(totals) > len(names), Amounts: make([]budget.Money, len(d.Days))})
	}
	for _, row := range rows {
		at := slices.Index(names, row.Name)
		if at < 0 {
			at = maxSeries
		}
		day := sort.Search(len(d.Days), func(day int) bool { return d.Days[day].After(row.Slot.Time()) }) - 1
		d.Series[at].Amounts[max(day, 0)] += row.Amount
		d.Series[at].Total += row.Amount
	}
}

func (d *Daily) nameTenants(db *gorm.DB) (err error) {
	for at := 0; at < len(d.Series) && err == nil; at++ {
		name := &d.Series[at].Name
		err = db.Raw("SELECT name FROM tenants WHERE CAST(id AS TEXT) = ?", *name).Scan(name).Error
	}
	return err
}

// UseCostsOf gives each named series the total that rounded margins of the same span show, so that the two agree to the cent.
func (d *Daily) UseCostsOf(margins *Margins, split Split) {
	rows := map[Split][]Margin{ByModel: margins.Models, ByTask: margins.Tasks}[split]
	for index := range d.Series {
		series := &d.Series[index]
		if at := slices.IndexFunc(rows, func(row Margin) bool { return row.Name == series.Name }); at >= 0 && !series.Rest {
			series.Total = rows[at].Cost
		}
	}
}
