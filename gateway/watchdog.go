package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/farecap/farecap/ledger"
)

var (
	errSilent     = errors.New("the provider went silent")
	errCallerLeft = errors.New("the caller left")
)

// watchdog cuts an attempt whose provider has gone silent, or whose caller has left.
type watchdog struct {
	authorization *ledger.Authorization
	timeouts      timeouts
	silence       *time.Timer
	// stopWatchingCaller is nil if the reply is read to its end anyway.
	stopWatchingCaller func() bool
}

// startWatchdog takes the caller's context. The provider bills a call whose caller has left, so that is read on for its usage.
func startWatchdog(ctx context.Context, a *attempt, timeouts timeouts) *watchdog {
	w := &watchdog{authorization: a.authorization, timeouts: timeouts}
	w.silence = time.AfterFunc(timeouts.silence, func() { a.authorization.Cut(errSilent) })
	if !a.billedWhole() {
		w.stopWatchingCaller = context.AfterFunc(ctx, w.cutAfterGrace)
	}
	return w
}

func (w *watchdog) cutAfterGrace() {
	select {
	case <-w.authorization.Out.Done():
	case <-time.After(w.timeouts.grace):
		w.authorization.Cut(errCallerLeft)
	}
}

// expectWithin allows the provider that long for its next byte.
func (w *watchdog) expectWithin(timeout time.Duration) { w.silence.Reset(timeout) }

func (w *watchdog) stop() {
	if w.stopWatchingCaller != nil {
		w.stopWatchingCaller()
	}
	w.silence.Stop()
	w.authorization.Cut(nil)
}
