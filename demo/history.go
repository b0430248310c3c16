package demo

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farecap/farecap/models"
)

const (
	day = 24 * time.Hour
	// history covers all of last month, and the 30 days that the overview compares the last 30 with.
	history = 62 * day
	// shift is the stretch of history whose runs are made together, sharing the ledger's commits.
	shift = 6 * time.Hour
)

func (d *Demo) liveHistory(ctx context.Context) error {
	random := rand.New(rand.NewPCG(149, 190))
	present := d.clock.present()
	for at := present.UTC().Add(-history).Truncate(day); at.Before(present.Add(-time.Hour)); at = at.Add(shift) {
		d.clock.skipTo(at.Add(time.Duration(random.Int64N(int64(time.Hour / 2)))))
		runs := d.losingRuns(random, at)
		for _, tenant := range sampleTenants {
			for range runsInShift(random, tenant, at, present.Sub(at)) {
				runs = append(runs, d.drawRun(random, tenant))
			}
		}
		if err := d.playTogether(ctx, runs); err != nil {
			return err
		}
		// The sync before a period's end is this early too.
		if evening := at.Add(shift - 20*time.Minute); evening.Hour() == 23 && evening.Before(present) {
			d.clock.skipTo(evening)
			if err := d.night(ctx, present.Sub(evening)); err != nil {
				return err
			}
		}
	}
	d.clock.catchUp()
	// Jobs that are overdue run now, so that no sync takes the usage that is about to be shown.
	return d.app.Jobs.RunDue(ctx)
}

func (d *Demo) playTogether(ctx context.Context, runs []sampleRun) error {
	var group errgroup.Group
	for _, run := range runs {
		group.Go(func() error { return d.play(ctx, run) })
	}
	return group.Wait()
}

// busyness, in percent, has quiet weekends, and some days busier than others.
func busyness(at time.Time) int {
	percent := 75 + at.YearDay()*37%50
	if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
		return percent / 2
	}
	return percent
}

// runsInShift grows by half over the history.
func runsInShift(random *rand.Rand, tenant sampleTenant, at time.Time, ago time.Duration) int {
	const shifts = int(day / shift)
	perDay := tenant.runsPerDay * busyness(at) * int((3*history-ago)/day) / int(3*history/day) / 100
	return (perDay + random.IntN(shifts)) / shifts
}

// night runs the sync. Once, near the end, the demo's people also read their alerts, so that few are new.
func (d *Demo) night(ctx context.Context, ago time.Duration) error {
	if _, err := d.app.Billing.Sync(ctx, admin); err != nil || ago/day != 1 {
		return err
	}
	member := models.Actor{Kind: models.Member, Name: memberEmail, TenantID: d.terms[digestTenant].Tenant.ID}
	return errors.Join(d.app.Alerts.Dismiss(ctx, admin, 0, 0, math.MaxInt64), d.app.Alerts.Dismiss(ctx, member, member.TenantID, 0, math.MaxInt64))
}

// addLiveRuns leaves a few runs that have not gone idle yet.
func (d *Demo) addLiveRuns(ctx context.Context) (err error) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, tenant := range sampleTenants[:5] {
		err = errors.Join(err, d.play(ctx, d.drawRun(random, tenant)))
	}
	return err
}
