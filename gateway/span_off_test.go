package gateway

import (
	"testing"

	"github.com/farecap/farecap/catalog"
)

func TestTracingThatIsOffAllocatesNothing(t *testing.T) {
	g := &Gateway{}
	c := &call{}
	model := &catalog.Model{}
	got := &response{}
	answered := &result{}
	ctx := t.Context()
	allocations := testing.AllocsPerRun(100, func() {
		g.startSpan("chat").follow(c)
		c.span.beginHold()
		c.span.endHold(nil)
		c.span.addAttempt(model, got, answered)
		c.span.addResult(model, answered)
		c.span.end(ctx, answered, nil)
	})
	if allocations != 0 {
		t.Errorf("a call made %v allocations for tracing", allocations)
	}
}
