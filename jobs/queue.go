package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/farecap/farecap/models/store"
)

const (
	pollEvery = time.Second
	polling   = "looking for due jobs"
)

// Queue runs the jobs of the kinds that it has handlers for.
type Queue struct {
	store *store.Store
	lanes []*lane
}

// lane is one kind's workers. Kinds share none, so that slow work of one delays no other.
type lane struct {
	kind    Kind
	handler Handler
	busy    chan struct{}
	// maxGap, if set, is the furthest ahead that a job of the kind is ever planned.
	maxGap time.Duration
}

// New makes a queue with no handlers.
func New(st *store.Store) *Queue { return &Queue{store: st} }

// Handle sets a kind's handler, and how many of its jobs this node runs at once. Call it before Run.
func (q *Queue) Handle(kind Kind, atOnce int, handler Handler) {
	q.lanes = append(q.lanes, &lane{kind: kind, handler: handler, busy: make(chan struct{}, atOnce)})
}

// HandleRecurring is Handle for one job that is never planned more than maxGap ahead. If it seems to be, it
// was planned while the clock had jumped ahead, and it runs at once.
func (q *Queue) HandleRecurring(kind Kind, maxGap time.Duration, handler Handler) {
	q.lanes = append(q.lanes, &lane{kind: kind, handler: handler, busy: make(chan struct{}, 1), maxGap: maxGap})
}

// Run does jobs as they fall due. When ctx ends, so do the handlers': Run waits for them, and leaves
// their jobs due for the next start or another node. On SQLite only the server may call it.
func (q *Queue) Run(ctx context.Context) {
	q.store.Workers.Alive(polling)
	if err := q.endOldLeases(ctx); err != nil && ctx.Err() == nil {
		slog.Error("ending old leases", "error", err)
	}
	var running sync.WaitGroup
	defer running.Wait()
	wake := make(chan struct{}, 1)
	defer q.store.Subscribe(store.Queued, func(int64) { store.Nudge(wake) })()
	done := func(err error) {
		if err != nil {
			slog.Error("a job failed, and will be tried again", "error", err)
		}
		store.Nudge(wake)
	}
	for ctx.Err() == nil {
		if _, err := q.startDue(ctx, &running, done); err == nil {
			q.store.Workers.Alive(polling)
		} else if ctx.Err() == nil {
			slog.Error(polling, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(pollEvery):
		}
	}
}

// RunDue does all that is due, and all that falls due by it, and returns the handlers' errors. It is for
// whoever moves the clock by hand.
func (q *Queue) RunDue(ctx context.Context) error {
	var mu sync.Mutex
	var failures error
	for {
		var running sync.WaitGroup
		started, err := q.startDue(ctx, &running, func(err error) {
			mu.Lock()
			defer mu.Unlock()
			failures = errors.Join(failures, err)
		})
		running.Wait()
		if err != nil || started == 0 {
			return errors.Join(failures, err)
		}
	}
}

func (q *Queue) startDue(ctx context.Context, running *sync.WaitGroup, done func(error)) (started int, err error) {
	for _, lane := range q.lanes {
		idle := cap(lane.busy) - len(lane.busy)
		if idle == 0 {
			continue
		}
		claimed, err := q.claim(ctx, lane, idle)
		if err != nil {
			return started, err
		}
		for _, job := range claimed {
			started++
			lane.busy <- struct{}{}
			running.Go(func() {
				err := q.work(ctx, lane.handler, job)
				<-lane.busy
				done(err)
			})
		}
	}
	return started, nil
}

func (q *Queue) work(ctx context.Context, handler Handler, job Job) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func(leased Job) {
		defer cancel()
		q.keep(ctx, leased)
	}(job)
	next, err := handler.guarded(ctx, job)
	switch {
	case err == nil:
		job.Failures = 0
	case ctx.Err() != nil: // Interrupted, not failed.
		next = job.Due.Time()
		err = nil
	default:
		next = q.store.Clock().Add(firstRetry << min(job.Failures, maxDoublings))
		job.Failures++
		err = fmt.Errorf("%s %s: %w", job.Kind, job.Key, err)
	}
	return errors.Join(err, q.release(ctx, job, next))
}

// guarded turns a panic into an error: a job is stored, so it would crash every restart too.
func (h Handler) guarded(ctx context.Context, job Job) (next time.Time, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return h(ctx, job)
}
