package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/farecap/farecap/gateway/wire"
)

const (
	// maxReplyBytes leaves room for the largest batch of embeddings.
	maxReplyBytes = 256 << 20
	maxErrorBytes = 1 << 20
	// maxOpeningLength leaves room for the frames in which Responses repeats the instructions and tools.
	maxOpeningLength = 8 << 20
)

// receive reads the provider's response. All but the end of a stream goes to the caller as it comes.
func (a *attempt) receive(ctx context.Context, response *http.Response) error {
	a.status = response.StatusCode
	a.header = response.Header
	source := &source{attempt: a, body: response.Body}
	if isRedirect(a.status) {
		return errors.New(response.Status)
	}
	a.failed = a.status >= http.StatusBadRequest
	if a.failed {
		text, _ := io.ReadAll(io.LimitReader(source, maxErrorBytes)) // Its status says enough if it breaks off.
		a.body = scrub(bytes.TrimSpace(text), a.candidate.model.Provider)
		return a.accountFailure(ctx, a.candidate.model, a.status, a.body)
	}
	kind := response.Header.Get("Content-Type")
	in := a.candidate.input
	a.streamed = strings.HasPrefix(kind, streamType) || in.Stream && !strings.Contains(kind, "json")
	a.reply = in.NewReply(a.streamed, wire.Reading{
		Judge:    func(calls []wire.ToolCall) (wire.Ruling, error) { return a.judge(ctx, calls) },
		Withhold: a.grant.JudgeTools || a.grant.ToolsOff, KeepText: a.job != nil, KeepMark: a.line != "",
	})
	out := a.buffer()
	a.reply.Out = out.bytes
	defer func() { out.bytes = a.reply.Out }()
	if a.caller != nil && !a.caller.begun {
		a.caller.flushed = time.Now()
	}
	if a.streamed {
		return a.conclude(ctx, a.readStream(source))
	}
	return a.conclude(ctx, a.readWhole(source, response.ContentLength))
}

func (a *attempt) readWhole(source io.Reader, length int64) error {
	whole := a.buffer()
	if err := whole.readAll(source, length, maxReplyBytes); errors.Is(err, errTooLong) {
		return fmt.Errorf("%w: it has over %d MiB", wire.ErrMalformed, maxReplyBytes>>20)
	} else if err != nil {
		return err
	}
	return a.reply.Read(whole.bytes)
}

func (a *attempt) readStream(source io.Reader) error {
	space := a.buffer().bytes
	events := wire.NewEvents(source, space[:cap(space)])
	for !a.reply.Done && events.Scan() {
		if err := a.reply.Read(events.Bytes()); err != nil {
			return cmp.Or(events.Err(), err)
		}
	}
	switch err := events.Err(); {
	case a.reply.Done, a.reply.Finished && (err == nil || a.reply.Exact):
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%w: an event has over %d MiB", wire.ErrMalformed, wire.MaxEventBytes>>20)
	default:
		return cmp.Or(err, errBrokeOff)
	}
}

// conclude judges the reply's last tool calls, and leaves its end in the result, to be sent once
// the entry is on disk.
func (a *attempt) conclude(ctx context.Context, broke error) error {
	reply := a.reply
	if broke == nil && !reply.Failed {
		a.whole = true
		err := reply.End()
		a.body = reply.Out
		return err
	}
	if a.caller != nil && (reply.HasOutput || a.relayed) {
		a.flush()
	}
	relayed := len(reply.Out)
	err := reply.Break()
	a.failed = reply.Failed
	a.body = slices.Concat(reply.Out[:relayed], scrub(reply.Out[relayed:], a.candidate.model.Provider))
	if reply.Failed {
		if err == nil {
			err = a.accountFailure(ctx, a.candidate.model, http.StatusOK, reply.Out[relayed:])
		}
	}
	return cmp.Or(broke, err)
}

// flush sends the caller all of a stream that is ready.
func (a *attempt) flush() {
	reply := a.reply
	to := a.caller
	if to == nil || !a.streamed || a.holdsOpening() {
		return
	}
	if len(reply.Out) == 0 && to.begun && reply.Withholding() && time.Since(to.flushed) >= a.timeouts.keepAlive {
		reply.Out = append(reply.Out, wire.KeepAlive(to.protocol)...)
	}
	if len(reply.Out) == 0 {
		return
	}
	if a.cacheKey != "" && len(a.kept) <= maxCachedBytes {
		a.kept = append(a.kept, reply.Out...)
	}
	a.relayed = true
	to.stream(&a.result, reply.Out)
	reply.Out = reply.Out[:0]
}

// holdsOpening reports whether a stream's first frames are kept back, so that the route's next model
// can still take over if this one fails before any output.
func (a *attempt) holdsOpening() bool {
	return a.hasNext && a.caller != nil && a.streamed && !a.relayed && !a.reply.HasOutput && len(a.reply.Out) <= maxOpeningLength
}

// keepCallerAlive sends keep-alives in place of an opening that is kept back, until stop is called.
func (a *attempt) keepCallerAlive() (stop func()) {
	to := a.caller
	stopping := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stopping:
				return
			case <-time.After(time.Until(to.flushed.Add(a.timeouts.keepAlive))):
				to.stream(&a.result, wire.KeepAlive(to.protocol))
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// source is the provider's body. It flushes to the caller only when it has to wait for more.
type source struct {
	attempt *attempt
	body    io.Reader
	started bool
}

func (s *source) Read(into []byte) (int, error) {
	if s.started {
		s.attempt.flush()
		s.attempt.silence.Reset(s.attempt.timeouts.silence)
		if s.attempt.holdsOpening() {
			defer s.attempt.keepCallerAlive()()
		}
	}
	s.started = true
	return s.body.Read(into)
}
