package jobs_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

const start = "2026-03-01T00:00:00Z"

func due(t *testing.T, st *store.Store, kind jobs.Kind) time.Time {
	t.Helper()
	at, err := jobs.Due(st.Read, kind, "k")
	testkit.Must(t, err)
	return at
}

func serve(t *testing.T, queue *jobs.Queue) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { queue.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestAJobRunsWhenDueAndBacksOffAfterFailures(t *testing.T) {
	clock := testkit.NewClock(start)
	st := testkit.Store(t, clock.Now)
	queue := jobs.New(st)
	runs := 0
	queue.Handle("work", 1, func(_ context.Context, job jobs.Job) (time.Time, error) {
		runs++
		switch job.Failures {
		case 0:
			return time.Time{}, errors.New("not yet")
		case 1:
			panic("nor now")
		}
		return time.Time{}, nil
	})
	testkit.Must(t, jobs.Put(st.Write, "work", "k", clock.Now().Add(time.Hour)))
	testkit.Must(t, jobs.Ensure(st.Write, "work", "k", clock.Now()))
	testkit.Must(t, queue.RunDue(t.Context()))
	testkit.Equal(t, "runs before it is due", runs, 0)
	for _, wait := range []time.Duration{2 * time.Second, 4 * time.Second} {
		clock.Set(due(t, st, "work"))
		if queue.RunDue(t.Context()) == nil {
			t.Fatal("the failure was not reported")
		}
		testkit.Equal(t, "wait", due(t, st, "work").Sub(clock.Now()), wait)
	}
	clock.Advance(time.Minute)
	testkit.Must(t, queue.RunDue(t.Context()))
	testkit.Equal(t, "runs", runs, 3)
	testkit.Equal(t, "removed", due(t, st, "work").IsZero(), true)
}

func TestAPutDuringARunIsNotLost(t *testing.T) {
	st := testkit.Store(t, nil)
	queue := jobs.New(st)
	runs := 0
	queue.Handle("work", 2, func(context.Context, jobs.Job) (time.Time, error) {
		runs++
		if runs > 1 {
			return time.Time{}, nil
		}
		return time.Time{}, jobs.Put(st.Write, "work", "k", st.Clock())
	})
	testkit.Must(t, jobs.Put(st.Write, "work", "k", st.Clock()))
	testkit.Must(t, queue.RunDue(t.Context()))
	testkit.Equal(t, "runs", runs, 2)
}

func TestEachJobRunsOnOneNode(t *testing.T) {
	database := testkit.MigratedDatabase(t)
	var runs [60]atomic.Int64
	var queues []*jobs.Queue
	for range 3 {
		queue := jobs.New(testkit.Open(t, database))
		queue.Handle("work", 4, func(_ context.Context, job jobs.Job) (time.Time, error) {
			n, err := strconv.Atoi(job.Key)
			runs[n].Add(1)
			return time.Time{}, err
		})
		queues = append(queues, queue)
	}
	st := testkit.Open(t, database)
	for n := range runs {
		testkit.Must(t, jobs.Put(st.Write, "work", strconv.Itoa(n), st.Clock()))
	}
	var nodes sync.WaitGroup
	for _, queue := range queues {
		nodes.Go(func() {
			if err := queue.RunDue(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	for n := range runs {
		testkit.Equal(t, "runs of a job", runs[n].Load(), 1)
	}
}

func TestASlowKindDelaysNoOtherAndStaysDueAfterAStop(t *testing.T) {
	clock := testkit.NewClock(start)
	st := testkit.Store(t, clock.Now)
	queue := jobs.New(st)
	started := make(chan struct{})
	queue.Handle("slow", 1, func(ctx context.Context, _ jobs.Job) (time.Time, error) {
		close(started)
		<-ctx.Done()
		return time.Time{}, ctx.Err()
	})
	queue.Handle("quick", 1, func(context.Context, jobs.Job) (time.Time, error) { return time.Time{}, nil })
	testkit.Must(t, jobs.Put(st.Write, "slow", "k", clock.Now()))
	stop := serve(t, queue)
	<-started
	testkit.Must(t, jobs.Put(st.Write, "quick", "k", clock.Now()))
	st.Publish(store.Queued, 0)
	testkit.Eventually(t, "the quick job is done", func() bool { return due(t, st, "quick").IsZero() })
	stop()
	next := jobs.New(st)
	next.Handle("slow", 1, func(context.Context, jobs.Job) (time.Time, error) { return time.Time{}, nil })
	testkit.Must(t, next.RunDue(t.Context()))
	testkit.Equal(t, "done by the next queue", due(t, st, "slow").IsZero(), true)
}

func TestADeadNodesJobIsTakenOver(t *testing.T) {
	clock := testkit.NewClock(start)
	st := testkit.Store(t, clock.Now)
	testkit.Must(t, jobs.Put(st.Write, "work", "k", clock.Now()))
	testkit.Must(t, st.Write.Exec("UPDATE jobs SET lease = 'dead', leased_until = ?", st.Clock.Now().Add(time.Minute)).Error)
	queue := jobs.New(st)
	queue.Handle("work", 1, func(context.Context, jobs.Job) (time.Time, error) { return time.Time{}, nil })
	testkit.Must(t, queue.RunDue(t.Context()))
	testkit.Equal(t, "taken while leased", due(t, st, "work").IsZero(), false)
	if st.Postgres {
		clock.Advance(time.Minute)
	}
	serve(t, queue)
	testkit.Eventually(t, "the job is done", func() bool { return due(t, st, "work").IsZero() })
}
