package gateway

import (
	"cmp"
	"context"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
)

// hold asks the ledger for the first of the candidates that fits. failedModel is the route's model that failed before, if any.
func (g *Gateway) hold(ctx context.Context, c *call, candidates []*candidate, failedModel string) (*ledger.Authorization, error) {
	first := candidates[0]
	ask := ledger.Call{
		Run: c.run, Task: cmp.Or(c.task, DefaultTask), Asked: c.asked, Options: make([]budget.Option, len(candidates)),
		OffersTools: first.input.OffersTools, ForcesTool: first.input.ForcesTool, WouldRefuse: first.wouldRefuse, FailedModel: failedModel,
	}
	for at := range candidates {
		ask.Options[at] = candidates[at].option
	}
	if c.job != nil {
		ask.Keep = c.job.Keep
	}
	return g.config.Ledger.Hold(ctx, ask, func(ctx context.Context, option int) ledger.InputCount {
		return g.tighten(ctx, c, candidates[option])
	})
}
