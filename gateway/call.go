package gateway

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// DefaultTask labels a call that names no task and takes no route.
const DefaultTask = "general"

// call is one turn of a run, from an app or a workflow. It may take several attempts.
type call struct {
	*Gateway
	terms *models.Terms
	run   ledger.RunRef
	task  string
	asked models.Asked
	// caller is the app, and job the workflow's step: one of them is nil.
	caller *caller
	job    *Job
	// trusted may refer to any provider-side object.
	trusted bool

	// inputs has the request. A workflow's prompt is encoded once for each provider on its route.
	inputs     []*input
	now        time.Time
	route      budget.Route
	candidates []candidate
	// wouldRefuse is why an enforcing plan would have refused the call before its limits had a say.
	wouldRefuse *models.Note
	// cacheKey is empty unless the answer may be cached.
	cacheKey string
	buffers  []*buffer
	// spent says that one of its attempts was charged, or may have cost the admin something.
	spent bool
}

// result is how a call ended for its caller.
type result struct {
	model, provider string
	flags           models.Flags
	output          int64
	waitedMS        int64
	receipt         ledger.Receipt

	// header is the provider's. body is the reply, or what is left to send of a stream.
	status   int
	header   http.Header
	body     []byte
	streamed bool
	// failed says that body is the provider's own error.
	failed bool

	reply     *wire.Reply
	violation *budget.Reason
}

func (r *result) decision() Disposition {
	switch {
	case r.flags.Has(models.Cached):
		return Cached
	case r.flags.Has(models.Downgraded):
		return Downgrade
	}
	return Proceed
}

// contentType keeps a provider's error page from being taken for a page of ours.
func (r *result) contentType() string {
	if r.failed && (len(r.body) == 0 || r.body[0] != '{' && r.body[0] != '[') {
		return "text/plain; charset=utf-8"
	}
	return jsonType
}

// do serves the call. With an error, the result is nil unless the call went out.
func (c *call) do(ctx context.Context) (*result, error) {
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	c.cacheKey = c.keyForCache()
	if c.cacheKey != "" {
		hit, release, err := c.fromCache(ctx)
		if hit != nil || err != nil {
			return hit, err
		}
		defer c.cache.trimIfDue(ctx)
		defer release()
	}
	return c.tryInTurn(ctx)
}

// tryInTurn goes on to the route's next model whenever a provider fails before any output has reached the caller.
func (c *call) tryInTurn(ctx context.Context) (*result, error) {
	var last *attempt
	for left := c.candidates; ; {
		grant, err := c.hold(ctx, left, last)
		if last != nil && models.Is(err, models.BudgetExceeded) {
			return &last.result, last.err // Unlike our refusal, the provider's error may pass.
		}
		if err != nil {
			return nil, c.explainRefusal(err, &left[len(left)-1])
		}
		last = &attempt{call: c, candidate: &left[grant.Option], grant: grant}
		left = left[grant.Option+1:]
		last.hasNext = len(left) > 0
		last.make(ctx)
		if entry := last.receipt.Entry; entry != nil && entry.Charge+entry.PossibleLoss > 0 {
			c.spent = true
		}
		if !last.tryNext {
			return &last.result, last.err
		}
	}
}

func (c *call) hold(ctx context.Context, candidates []candidate, failed *attempt) (*ledger.Grant, error) {
	request := candidates[0].input
	ask := ledger.Call{
		Run: c.run, Task: cmp.Or(c.task, DefaultTask), Asked: c.asked, Options: make([]budget.Option, len(candidates)),
		OffersTools: request.OffersTools, ForcesTool: request.ForcesTool, WouldRefuse: c.wouldRefuse,
	}
	for at := range candidates {
		ask.Options[at] = candidates[at].option
	}
	if c.job != nil {
		ask.Keep = c.job.Keep
	}
	if failed != nil {
		ask.FailedModel = failed.model
	}
	return c.config.Ledger.Hold(ctx, ask, func(ctx context.Context, option int) ledger.InputCount { return c.tighten(ctx, &candidates[option]) })
}

// save stores a workflow's step in the commit of the entry that paid for it.
func (c *call) save(tx *gorm.DB, answered *result) error {
	if c.job == nil || c.job.Save == nil {
		return nil
	}
	return c.job.Save(tx, answered.answer())
}

// buffer returns memory that lasts as long as the call.
func (c *call) buffer() *buffer {
	b := newBuffer()
	c.buffers = append(c.buffers, b)
	return b
}

func (c *call) release() {
	for _, b := range c.buffers {
		b.release()
	}
}
