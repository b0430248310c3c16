package rules

import (
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// AlertKey is what an alert fires only once for. A limit that was raised counts as a new one.
type AlertKey struct {
	tenantID int64
	kind     models.AlertType
	limit    string
	max      int64
	// window is a run's id, or the start of a counter's window.
	window int64
	// owner is set for a limit of a user or a key.
	owner budget.Owner
}

// alert raises an alert, unless that has been done before. run may be nil.
func (t *Tenant) alert(key AlertKey, run *models.Run, critical bool, message func() string) {
	key.tenantID = t.Account.TenantID
	if t.env.Alerted[key] {
		return
	}
	t.env.Alerted[key] = true
	alert := models.Alert{
		TenantID: key.tenantID, Type: key.kind, Once: fmt.Sprintf("%s %d %d", key.limit, key.max, key.window),
		LimitName: key.limit, Critical: critical, Message: message(), At: t.Now,
	}
	if run != nil {
		alert.Run = run.Name
	}
	switch kind := budget.KindNamed(key.limit); {
	case key.owner != budget.Owner{}:
		t.raiseForOwner(alert, key)
	case isSingleCallLimit(run, kind):
		t.countAlert(alert, kind)
	default:
		t.Changes.Alerts = append(t.Changes.Alerts, alert)
	}
}

func isSingleCallLimit(run *models.Run, kind *budget.Kind) bool {
	return run != nil && run.SingleCall && kind != nil && kind.Scope == budget.PerRun
}

// countAlert folds an alert into the one for all of the day's calls that named no run, as each of
// those is a run of its own. Changing the policy's limit starts a new one.
func (t *Tenant) countAlert(alert models.Alert, kind *budget.Kind) {
	limit, _ := t.Terms.Policy.Get(kind)
	alert.Once = fmt.Sprintf("single calls %s %d %d", kind.Name, limit, t.window(budget.Day, t.Now).Start)
	alert.Message += " It had no run id, so similar calls today are counted in this alert."
	t.Changes.CountedAlerts = models.CountAlert(t.Changes.CountedAlerts, alert)
}

// alertStopped tells of a run that a person has stopped. It names nobody, as alerts are not erased with a tenant's members.
func (t *Tenant) alertStopped(run *models.Run, actor models.Actor) {
	who := "An admin"
	if actor.Kind == models.Member {
		who = "A member"
	}
	t.alert(AlertKey{kind: models.RunStoppedByPerson, window: run.ID}, run, false, func() string {
		return who + " stopped this run. It can make no more calls."
	})
}

func (t *Tenant) limitKey(kind models.AlertType, limit budget.Limit, run *models.Run) AlertKey {
	key := AlertKey{kind: kind, limit: limit.Name, max: limit.Max}
	switch {
	case limit.Kind == budget.Balance:
		key.max = 0
		key.window = int64(t.window(budget.Day, t.Now).Start)
	case limit.Scope == budget.PerRun:
		key.window = t.counterKeyOf(limit, run).ID
	case limit.Scope.Interval != "":
		key.window = int64(t.window(limit.Scope.Interval, t.Now).Start)
	}
	if !limit.IsInherited() {
		key.owner = limit.Owner
	}
	return key
}

// runOfAlert returns the run that an alert about a limit belongs to: for an inherited limit, the ancestor.
func (t *Tenant) runOfAlert(limit budget.Limit, run *models.Run) *models.Run {
	if limit.IsInherited() {
		return t.Runs[limit.Owner.Name]
	}
	return run
}

// alertIfNear alerts on each limit of a run, its ancestors or its tenant of which 80% is used.
func (t *Tenant) alertIfNear(run *models.Run) {
	for _, limit := range t.Terms.Limits(t.Now, run) {
		t.alertIfNearOne(run, t.Count(limit, run))
	}
	if run != nil {
		for _, limit := range t.InheritedLimits(run) {
			t.alertIfNearOne(run, limit)
		}
	}
}

// alertIfPayerNear is alertIfNear for the limits of a call's user and keys.
func (t *Tenant) alertIfPayerNear(run *models.Run, p payer) {
	for _, limit := range t.payerLimits(p) {
		t.alertIfNearOne(run, limit)
	}
}

func (t *Tenant) alertIfNearOne(run *models.Run, limit budget.Limit) {
	if limit.Used > 0 && limit.Used >= limit.Max-limit.Max/5 {
		t.alertNear(run, limit, "")
	}
}

// alertBarelyFit alerts on a limit that a call barely fits, however little of the limit is used.
func (t *Tenant) alertBarelyFit(run *models.Run, p payer, reason *budget.Reason) {
	if limit, found := reason.In(t.limitsOf(run, p)); found {
		t.alertNear(run, limit, "The most that a call could cost was close to what this limit had left. ")
	}
}

// alertNear reports how much of a limit is used, after an optional sentence that gives the cause.
// A limit of 0 is a ban, which nobody comes near, and the balance has alerts of its own.
func (t *Tenant) alertNear(run *models.Run, limit budget.Limit, cause string) {
	if limit.Max == 0 && cause != "" || limit.Kind == budget.Balance {
		return
	}
	t.alert(t.limitKey(models.LimitNear, limit, run), t.runOfAlert(limit, run), false, func() string {
		during := " this " + limit.Scope.String()
		if limit.Kind == budget.KeyUSDTotal {
			during = ""
		} else if limit.Scope.Interval == budget.Day {
			during = " today"
		}
		return fmt.Sprintf("%sUsed so far%s: %s (%s).", cause, during, limit.Measure.OutOf(limit.Used, limit.Max), limit.Reason(0).Name())
	})
}

// alertReached raises limit.reached, after the limit.near that precedes every such alert. Little or none of the
// limit may be used, so that one says what was refused and why. run is nil if it was a new run that was refused.
func (t *Tenant) alertReached(run *models.Run, p payer, reason *budget.Reason, critical bool) {
	message := func() string { return "A limit was reached: " + reason.String() + "." }
	if reason.Kind() == nil {
		t.alert(AlertKey{kind: models.LimitReached, limit: reason.Limit, window: run.ID}, run, critical, message)
		return
	}
	limit, set := reason.In(t.limitsOf(run, p))
	owner := t.runOfAlert(limit, run)
	if set && !isSingleCallLimit(owner, limit.Kind) {
		subject := "A call"
		if run == nil {
			subject = "A new run"
		}
		t.alertNear(run, limit, fmt.Sprintf("%s was refused: %s. ", subject, reason.Shortfall()))
	}
	limit.Kind = reason.Kind()
	limit.Max = reason.Max
	t.alert(t.limitKey(models.LimitReached, limit, run), owner, critical, message)
}

// alertOverrun fires once a day for each model, as a model that overruns does so on every call.
func (t *Tenant) alertOverrun(run *models.Run, entry *models.Entry) {
	key := AlertKey{kind: models.CallOverrun, limit: entry.Model, window: int64(t.window(budget.Day, t.Now).Start)}
	t.alert(key, run, true, func() string {
		return fmt.Sprintf("%s reported more than was held for it. It cost %s, and the tenant was charged the hold of %s. "+
			"Check the model's prices, and that its provider obeys the output limit.", entry.Model, entry.Cost.Dollars(), entry.Charge.Dollars())
	})
}
