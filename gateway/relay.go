package gateway

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// maxReplyBytes allows for the largest batch of embeddings.
const maxReplyBytes = 256 << 20

// relay reads a provider's reply into got, and judges its tool calls. A stream goes to the caller as it comes, except
// for its end, which stays in got.body until the entry is on disk.
func (g *Gateway) relay(ctx context.Context, a *attempt, got *response, watch *watchdog) error {
	c := a.call
	in := a.candidate.input
	kind := got.header.Get("Content-Type")
	got.streamed = strings.HasPrefix(kind, streamType) || in.Stream && !strings.Contains(kind, "json")
	reply := in.NewReply(got.streamed, wire.Reading{
		Judge:    func(calls []wire.ToolCall) (wire.Ruling, error) { return g.judge(ctx, a, got, calls) },
		Withhold: a.authorization.JudgeTools || a.authorization.ToolsOff, JudgeAtEnd: a.mayAwaitApproval() || c.terms.PricesTools,
		KeepText: c.job != nil, KeepMark: a.budgetLine() != "", Issuer: issuerOf(a.candidate.model), Translation: a.translation(),
	})
	got.reply = reply
	out := c.buffer()
	reply.Out = out.bytes
	defer func() { out.bytes = reply.Out }()

	source := &source{body: got.unread.Body, watch: watch, to: newDownstream(a, got, g.timeouts.keepAlive)}
	source.memory = replyMemory{ctx: a.authorization.Out, ticket: c.ticket}
	var broke error
	if got.streamed {
		broke = readStream(got, source, c.buffer(), g.config.Store.Clock)
	} else {
		broke = readWhole(reply, source, got.unread.ContentLength, c.buffer())
	}
	broke = cmp.Or(broke, reply.Untranslatable())
	if broke != nil || reply.Ending.Failed {
		if reply.HasOutput || got.relayed {
			source.to.flush()
		}
		err := g.breakOff(ctx, a.candidate.model, got)
		if got.failed && !got.streamed && in.translated() { // Other protocols' clients take any 200 for an answer.
			got.status, got.body = wire.TranslateError(c.caller.family(), got.status, reply.Failure)
		}
		return cmp.Or(broke, err)
	}
	got.whole = true
	err := reply.End()
	got.body = reply.Out
	return err
}

func readWhole(reply *wire.Reply, source *source, length int64, into *buffer) error {
	if err := source.readAll(into, length); err != nil {
		return err
	}
	return reply.Read(into.bytes)
}

func (s *source) readAll(into *buffer, length int64) error {
	err := s.memory.reserve(min(length, maxReplyBytes))
	if err == nil {
		err = into.readAll(s, length, maxReplyBytes)
	}
	if errors.Is(err, errTooLong) {
		return fmt.Errorf("%w: it has over %d MiB", wire.ErrMalformed, maxReplyBytes>>20)
	}
	return err
}

func readStream(got *response, source io.Reader, space *buffer, clock models.Clock) error {
	reply := got.reply
	events := wire.NewEvents(source, space.bytes[:cap(space.bytes)])
	for !reply.Ending.Done && events.Scan() {
		if err := reply.Read(events.Bytes()); err != nil {
			return cmp.Or(events.Err(), err)
		}
		if reply.Meter.Seen > 0 && got.firstToken.IsZero() {
			got.firstToken = clock()
		}
	}
	switch err := events.Err(); {
	case reply.Ending.Done, reply.Ending.Finished && (err == nil || reply.Meter.Exact):
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%w: an event has over %d MiB", wire.ErrMalformed, wire.MaxEventBytes>>20)
	default:
		return cmp.Or(err, errBrokeOff)
	}
}

// breakOff ends a reply that broke, or in which the provider reported an error.
func (g *Gateway) breakOff(ctx context.Context, model *catalog.Model, got *response) error {
	reply := got.reply
	before := len(reply.Out)
	err := reply.Break()
	reported := reply.Out[before:]
	got.failed = reply.Ending.Failed
	got.body = slices.Concat(reply.Out[:before], scrub(reported, &model.Provider, got.unread))
	if got.failed {
		reply.Failure = scrub(reply.Failure, &model.Provider, got.unread)
		accountErr := g.accountFailure(ctx, model, http.StatusOK, reply.Failure)
		err = cmp.Or(err, accountErr)
	}
	return err
}

// source is the provider's body. It flushes to the caller only when it has to wait for more.
type source struct {
	body    io.Reader
	watch   *watchdog
	to      *downstream
	memory  replyMemory
	started bool
}

func (s *source) Read(into []byte) (int, error) {
	if s.started {
		s.memory.buffered -= int64(s.to.flush())
		s.watch.expectWithin(s.watch.timeouts.silence)
		if s.to.mayFallSilent() {
			defer s.to.keepAlive()()
		}
	}
	s.started = true
	n, err := s.body.Read(into)
	return n, cmp.Or(s.memory.add(n), err)
}
