package gateway

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// callSpan gathers what a call's span says, over all of its attempts. It is nil when tracing is off, and then each
// method does nothing. The span itself is made at the end, when its name is known.
type callSpan struct {
	tracer   trace.Tracer
	protocol string
	began    time.Time

	// call is nil if the request could not be read.
	call      *call
	holdBegan time.Time
	waited    time.Duration
	// model is that of the latest attempt or of a cache hit, and firstToken when a stream brought its first output.
	model      *catalog.Model
	firstToken time.Time
	attempts   int
	entries    []*models.Entry
}

// startSpan begins the span of a call. protocol is as in an Observation.
func (g *Gateway) startSpan(protocol string) *callSpan {
	if g.config.Tracer == nil {
		return nil
	}
	return &callSpan{tracer: g.config.Tracer, protocol: protocol, began: time.Now()}
}

// follow has a call's stages report to the span.
func (s *callSpan) follow(c *call) {
	if s != nil {
		s.call = c
		c.span = s
	}
}

func (s *callSpan) beginHold() {
	if s != nil {
		s.holdBegan = time.Now()
	}
}

// endHold counts the wait for budget. A refusal doesn't say how long it waited, so all of its time counts.
func (s *callSpan) endHold(authorization *ledger.Authorization) {
	switch {
	case s == nil:
	case authorization == nil:
		s.waited += time.Since(s.holdBegan)
	default:
		s.waited += time.Duration(authorization.WaitedMS()) * time.Millisecond
	}
}

func (s *callSpan) addAttempt(model *catalog.Model, got *response, settled *result) {
	if s != nil {
		s.attempts++
		s.firstToken = got.firstToken
		s.addResult(model, settled)
	}
}

// addResult counts the entry of an attempt or of a cache hit. booked may be nil.
func (s *callSpan) addResult(model *catalog.Model, booked *result) {
	if s == nil || booked == nil {
		return
	}
	s.model = model
	if booked.receipt.Entry != nil {
		s.entries = append(s.entries, booked.receipt.Entry)
	}
}

// end queues the span for export, under the parent that ctx has. It never blocks.
func (s *callSpan) end(ctx context.Context, answered *result, err error) {
	if s == nil {
		return
	}
	_, span := s.tracer.Start(ctx, s.name(), trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(s.began))
	defer span.End()
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(s.attributes(answered, err)...)
	if failure := errorType(answered, err); failure != "" {
		span.SetAttributes(semconv.ErrorTypeKey.String(failure))
		span.SetStatus(codes.Error, "") // An error's text can quote the prompt.
	}
}
