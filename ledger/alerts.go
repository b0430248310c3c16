package ledger

import (
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// alertKey is what an alert fires only once for. A limit that was raised counts as a new one.
type alertKey struct {
	tenantID int64
	kind     models.AlertType
	limit    string
	max      int64
	// window is a run's id, or the start of a day or a period.
	window int64
}

// alert stores an alert in this commit, unless this node has done so before. run may be nil.
func (b *book) alert(key alertKey, run *models.Run, critical bool, message func() string) {
	c := b.commit
	if key.tenantID = b.TenantID; c.alerted[key] {
		return
	}
	c.alerted[key] = true
	alert := models.Alert{
		TenantID: b.TenantID, Type: key.kind, Once: fmt.Sprintf("%s %d %d", key.limit, key.max, key.window),
		LimitName: key.limit, Critical: critical, Message: message(), At: b.now,
	}
	if run != nil {
		alert.Run = run.Name
	}
	if kind := budget.KindNamed(key.limit); b.isSingleCallLimit(kind) {
		b.countAlert(alert, kind)
	} else {
		c.alerts = append(c.alerts, alert)
	}
}

func (b *book) isSingleCallLimit(kind *budget.Kind) bool {
	return b.op != nil && b.op.singleCall && kind != nil && kind.Scope == budget.PerRun
}

// countAlert folds an alert into the one for all of the day's calls that named no run, as each of
// those is a run of its own. Changing the policy's limit starts a new one.
func (b *book) countAlert(alert models.Alert, kind *budget.Kind) {
	c := b.commit
	limit, _ := b.terms.Policy.Get(kind)
	alert.Once = fmt.Sprintf("single calls %s %d %d", kind.Name, limit, b.Day.Start)
	alert.Message += " It had no run id, so similar calls today are counted in this alert."
	for at, earlier := range c.counted {
		if earlier.TenantID == alert.TenantID && earlier.Type == alert.Type && earlier.Once == alert.Once {
			c.counted[at].Repeats++
			return
		}
	}
	c.counted = append(c.counted, alert)
}

// alertStopped tells of a run that a person has stopped. It names nobody, as alerts are not erased with a tenant's members.
func (b *book) alertStopped(run *models.Run, actor models.Actor) {
	who := "An admin"
	if actor.Kind == models.Member {
		who = "A member"
	}
	b.alert(alertKey{kind: models.RunStoppedByPerson, window: run.ID}, run, false, func() string {
		return who + " stopped this run. It can make no more calls."
	})
}

func (b *book) limitKey(kind models.AlertType, limit budget.Limit, run *models.Run) alertKey {
	key := alertKey{kind: kind, limit: limit.Name, max: limit.Max}
	switch limit.Scope {
	case budget.PerRun:
		key.window = run.ID
	case budget.PerDay:
		key.window = int64(b.Day.Start)
	case budget.PerMonth:
		key.window = int64(b.Month.Start)
	}
	return key
}

// alertIfNear alerts on each limit of which 80% is used.
func (b *book) alertIfNear(run *models.Run) {
	totals := b.totals(run)
	for _, limit := range b.limits(run) {
		used := totals[limit.Scope].Used.Of(limit.Measure)
		if used == 0 || used < limit.Max-limit.Max/5 {
			continue
		}
		b.alertNear(run, limit, used)
	}
}

// alertNearNamed alerts on one limit, however little of it is used. A limit of 0 is a ban, which nobody comes near.
func (b *book) alertNearNamed(run *models.Run, name string) {
	if limit, set := budget.Find(b.limits(run), budget.KindNamed(name)); set && limit.Max > 0 {
		b.alertNear(run, limit, limit.Max-limit.Unspent(b.totals(run)))
	}
}

func (b *book) alertNear(run *models.Run, limit budget.Limit, used int64) {
	b.alert(b.limitKey(models.LimitNear, limit, run), run, false, func() string {
		return fmt.Sprintf("Used so far this %s: %s (%s).", limit.Scope, limit.Measure.OutOf(used, limit.Max), limit.Name)
	})
}

func (b *book) alertReached(run *models.Run, reason *budget.Reason, critical bool) {
	if !b.isSingleCallLimit(budget.KindNamed(reason.Limit)) {
		b.alertNearNamed(run, reason.Limit)
	}
	key := alertKey{kind: models.LimitReached, limit: reason.Limit}
	if kind := budget.KindNamed(reason.Limit); kind != nil {
		key = b.limitKey(models.LimitReached, budget.Limit{Kind: kind, Max: reason.Max}, run)
	} else {
		key.window = run.ID
	}
	b.alert(key, run, critical, func() string { return "A limit was reached: " + reason.String() + "." })
}
