package demo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

const (
	day = 24 * time.Hour
	// shift is the stretch of history whose runs are made together, sharing the ledger's commits.
	shift = 3 * time.Hour
)

func (d *Demo) liveHistory(ctx context.Context) error {
	random, present := rand.New(rand.NewPCG(149, 190)), time.Now().UTC()
	month := budget.Calendar{Zone: time.UTC}.Month(present)
	for at := present.Add(-historyDays * day).Truncate(day); at.Before(present.Add(-time.Hour)); at = at.Add(shift) {
		d.clock.skipTo(at.Add(time.Duration(random.Int64N(int64(time.Hour / 2)))))
		var runs errgroup.Group
		for _, tenant := range sampleTenants {
			if tenant.slug == losingTenant && month.Contains(at) {
				done, all := at.Sub(month.Start)/shift+1, present.Sub(month.Start)/shift+2
				runs.Go(func() error { return d.runUp(ctx, losingCost*budget.Money(done)/budget.Money(all)) })
				continue
			}
			for range runsInShift(random, tenant, at) {
				run := d.drawRun(random, tenant)
				runs.Go(func() error { return d.play(ctx, run) })
			}
		}
		if err := runs.Wait(); err != nil {
			return err
		}
		if at.Hour() == 0 {
			if err := d.night(ctx, at, present); err != nil {
				return err
			}
		}
	}
	d.clock.catchUp()
	// Jobs that are overdue run now, so that no sync takes the usage that is about to be shown.
	return errors.Join(d.runUp(ctx, losingCost), d.app.Jobs.RunDue(ctx))
}

// runsInShift has quiet weekends, and some days busier than others.
func runsInShift(random *rand.Rand, tenant sampleTenant, at time.Time) int {
	perDay := tenant.runsPerDay * (75 + at.YearDay()*37%50) / 100
	if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
		perDay /= 2
	}
	const shifts = int(day / shift)
	return (perDay + random.IntN(shifts)) / shifts
}

// night does what the jobs of a real installation would have done, and what its people would have read.
func (d *Demo) night(ctx context.Context, at, present time.Time) error {
	if _, err := d.app.Billing.Sync(ctx, admin); err != nil || at.After(present.Add(-day)) {
		return err
	}
	err := d.app.Alerts.Dismiss(ctx, admin, 0, 0, math.MaxInt64)
	for _, terms := range d.terms {
		err = errors.Join(err, d.app.Alerts.Dismiss(ctx, models.Actor{Kind: models.Member, TenantID: terms.Tenant.ID}, terms.Tenant.ID, 0, math.MaxInt64))
	}
	return err
}

// runUp makes runs for the tenant on the flat plan until it has cost that much in this month.
func (d *Demo) runUp(ctx context.Context, total budget.Money) error {
	terms := d.terms[losingTenant]
	standing, err := d.app.Ledger.Standing(ctx, terms.Tenant.ID, "")
	if err != nil {
		return err
	}
	var runs errgroup.Group
	for left, n := total-standing.Account.Month.Used, standing.Account.Seq; left >= smallOutput; n++ {
		run := sampleRun{terms: terms, ref: ledger.RunRef{TenantID: terms.Tenant.ID, Name: fmt.Sprintf("%s-%06x", clipCaptions.name, n*104729%(1<<24))}}
		for calls := 2 + n%5; calls > 0 && left >= smallOutput; calls-- {
			next, cost := callCostingUpTo(left, 12+n%25)
			run.steps, left = append(run.steps, next), left-cost
		}
		runs.Go(func() error { return d.play(ctx, run) })
	}
	return runs.Wait()
}

// On demo-large, a block of 3,000 tokens in and 200 out costs largeBlock. On demo-small, a token out
// costs smallOutput, which divides every amount that runUp aims at.
const (
	largeBlock  = 12_000 * budget.MicroDollar
	smallOutput = 4 * budget.MicroDollar
)

func callCostingUpTo(most budget.Money, blocks int64) (step, budget.Money) {
	if blocks = min(blocks, int64(most/largeBlock)); blocks > 0 {
		return step{task: "summarize", input: 3000 * blocks, output: 200 * blocks}, budget.Money(blocks) * largeBlock
	}
	return step{task: "extract", output: int64(most / smallOutput)}, most / smallOutput * smallOutput
}

// addLiveRuns leaves a few runs that have not gone idle yet.
func (d *Demo) addLiveRuns(ctx context.Context) (err error) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, tenant := range sampleTenants[:5] {
		err = errors.Join(err, d.play(ctx, d.drawRun(random, tenant)))
	}
	return err
}
