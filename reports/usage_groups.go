package reports

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Grouping is what usage is split by. The zero value leaves it whole.
type Grouping string

// The groupings.
const (
	GroupByDay   Grouping = "day"
	GroupByUser  Grouping = "user"
	GroupByTask  Grouping = "task"
	GroupByModel Grouping = "model"
	GroupByKey   Grouping = "key"
)

// groupColumns selects, for each grouping, the time and the name by which rows of usage are grouped.
var groupColumns = map[Grouping]string{
	"":           "0 AS group_time, '' AS group_name",
	GroupByDay:   "slot AS group_time, '' AS group_name",
	GroupByUser:  "0 AS group_time, user_label AS group_name",
	GroupByTask:  "0 AS group_time, task AS group_name",
	GroupByModel: "0 AS group_time, model AS group_name",
	GroupByKey:   "0 AS group_time, key_name AS group_name",
}

// UsageQuery says which usage to sum, and how to split it.
type UsageQuery struct {
	// Span is all time if it is zero, and open if its End is.
	Span models.Span
	// User, if set, narrows the usage to one end user's.
	User    string
	GroupBy Grouping
}

// UsageGroup is the usage of one day, user, task, model or key. Key is empty for amounts that have none.
type UsageGroup struct {
	Key string
	Usage
}

// GroupedUsage is a total, and a page of the groups that add up to it.
type GroupedUsage struct {
	Total  Usage
	Groups store.Page[UsageGroup]
}

// GroupedUsage sums a tenant's or a user's spend, and splits it into groups in the order of their keys.
// A key that is bound to a user gets only that user's.
func (s *Service) GroupedUsage(ctx context.Context, actor models.Actor, terms *models.Terms, query UsageQuery, paging store.Paging) (report GroupedUsage, err error) {
	query.User, err = userToRead(actor, terms.Tenant.ID, query.User)
	if err != nil {
		return report, err
	}
	if groupColumns[query.GroupBy] == "" {
		return report, models.Invalid("group_by", "must be day, user, task, model or key")
	}
	query.Span = withEnd(query.Span)
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) (err error) {
		source := usageSource{tx: tx, tenantID: terms.Tenant.ID, UsageQuery: query}
		report.Total, err = source.total(actor)
		if err != nil || query.GroupBy == "" {
			return err
		}
		groups, err := source.groups(terms.Calendar, paging)
		report.Groups = store.MapPage(groups, func(group groupSums) UsageGroup { return UsageGroup{group.GroupName, group.Sums.shownTo(actor)} })
		return err
	})
	return report, err
}

// groupSums is one group as the database sums it.
type groupSums struct {
	GroupTime models.Time
	GroupName string
	Sums      usageSums `gorm:"embedded"`
}

func (u usageSource) total(actor models.Actor) (Usage, error) {
	if u.User == "" {
		return tenantUsage(u.tx, actor, u.tenantID, u.Span)
	}
	u.GroupBy = ""
	var whole groupSums
	query, err := u.summed()
	if err == nil {
		err = query.Scan(&whole).Error
	}
	return whole.Sums.shownTo(actor), err
}

// groupCursorPrefix lets a cursor follow the group whose key is empty.
const groupCursorPrefix = "after "

func (u usageSource) groups(calendar budget.Calendar, paging store.Paging) (page store.Page[groupSums], err error) {
	decoded, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
	after, continues := strings.CutPrefix(models.Storable(string(decoded), len(decoded)), groupCursorPrefix)
	if err != nil || paging.Cursor != "" && !continues {
		return page, store.BadCursor()
	}
	query, err := u.summed()
	if err != nil {
		return page, err
	}
	var groups []groupSums
	if u.GroupBy == GroupByDay {
		err = query.Scan(&groups).Error
		groups = slices.DeleteFunc(sumByDate(groups, calendar), func(day groupSums) bool { return day.GroupName <= after })
	} else {
		if continues {
			query = query.Where("group_name > ?", after)
		}
		err = query.Order("group_name").Limit(paging.Size() + 1).Scan(&groups).Error
	}
	return store.Cut(groups, paging, func(group groupSums) string { return store.NameCursor(groupCursorPrefix + group.GroupName) }), err
}

// sumByDate joins the groups of instants into those of the calendar's days, oldest first.
func sumByDate(instants []groupSums, calendar budget.Calendar) (days []groupSums) {
	byDate := map[string]usageSums{}
	for _, instant := range instants {
		at := instant.GroupTime.Time()
		date := at.In(calendar.At(at).Zone).Format(time.DateOnly)
		sums := byDate[date]
		sums.add(instant.Sums)
		byDate[date] = sums
	}
	for _, date := range slices.Sorted(maps.Keys(byDate)) {
		days = append(days, groupSums{GroupName: date, Sums: byDate[date]})
	}
	return days
}
