package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// Job is a workflow's model call. Its task picks the route.
type Job struct {
	Run    ledger.RunRef
	Task   string
	Prompt wire.Conversation
	// Keep is money that the call must leave unspent, for a later step.
	Keep budget.Money
	// FreeTool names a tool whose calls are not judged or counted, as the workflow answers them itself.
	FreeTool string
	// Save, if set, stores the answer in the commit of the entry that paid for it, a cache hit's too.
	// It runs even if the context has ended since the call went out, and again if that commit fails.
	Save func(tx *gorm.DB, answer Answer) error
}

// Answer is what a model said, with only the tool calls that were allowed.
type Answer struct {
	wire.Answer
	// Violation is why the first refused tool call was.
	Violation *budget.Reason
	// UnjudgedTools names the tools that need approval. Their calls are left in, and are neither allowed nor counted yet.
	UnjudgedTools []string
	Model         string
	Flags         models.Flags
}

func (r *result) answer() Answer {
	return Answer{Answer: r.reply.Answer(), Violation: r.violation, UnjudgedTools: r.unjudgedTools, Model: r.model, Flags: r.flags}
}

// Complete makes a workflow's call. If every model of the route fails, the error is ProviderUnreachable.
func (g *Gateway) Complete(ctx context.Context, job Job) (Answer, error) {
	terms, err := g.config.Tenants.Terms(ctx, job.Run.TenantID)
	if err != nil {
		return Answer{}, err
	}
	c := g.callFor(terms, &job)
	defer c.release()
	c.ticket = g.limiter.Join(admission.Party{TenantID: terms.Tenant.ID})
	defer c.ticket.Leave()
	g.startSpan(workflowProtocol).follow(c)
	answered, err := g.serve(ctx, c)
	g.report(workflowProtocol, answered, err)
	c.span.end(ctx, answered, err)
	if err == nil && answered.failed {
		err = answered.failure()
	}
	if err == nil {
		return answered.answer(), nil
	}
	if fault := models.AsError(err); fault.Code == models.ProviderUnreachable && answered != nil && answered.spent {
		fault.Cause = errors.Join(fault.Cause, errSpent)
	}
	return Answer{}, err
}

var (
	errRefused = errors.New("it would refuse the same request again")
	errSpent   = errors.New("the provider may bill the call all the same")
)

// failure quotes a provider's own error. The vendors' SDKs retry the same statuses.
func (r *result) failure() error {
	said := cmp.Or(wire.ErrorMessage(r.body), http.StatusText(r.status))
	failure := models.Errorf(models.ProviderUnreachable, "The provider of %s answered with status %d: %s", r.model, r.status, models.Storable(said, maxQuoteLength))
	passing := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	if r.status >= http.StatusBadRequest && r.status < http.StatusInternalServerError && !slices.Contains(passing, r.status) {
		failure.Cause = errRefused
	}
	return failure
}

// Retryable reports whether Complete failed at no cost, in a way that is worth another try in a moment.
func Retryable(err error) bool {
	lasting := []error{errRefused, errSpent, errSilent, wire.ErrMalformed}
	return models.Is(err, models.ProviderUnreachable) && !slices.ContainsFunc(lasting, func(cause error) bool { return errors.Is(err, cause) })
}

// Worst is the hold that a prompt would ask for on the first usable model of its task's route.
func (g *Gateway) Worst(ctx context.Context, terms *models.Terms, task string, prompt wire.Conversation) (budget.Amounts, error) {
	c := g.callFor(terms, &Job{Run: ledger.RunRef{TenantID: terms.Tenant.ID}, Task: task, Prompt: prompt})
	route, err := g.route(ctx, c)
	if err != nil {
		return budget.Amounts{}, err
	}
	candidates, err := g.bound(ctx, c, route)
	if err != nil {
		return budget.Amounts{}, err
	}
	option := candidates[0].option
	option.Countable = false
	if !option.NoLimit && option.MaxOutput > 0 {
		option.Output = min(option.Output, option.MaxOutput)
	}
	// Observing returns what is asked for, whether or not it would fit.
	ask := budget.Ask{Options: []budget.Option{option}, Markup: terms.Plan.Markup}
	decision, _ := budget.Observe(terms.Limits(models.At(c.now), nil), ask)
	return decision.Needs, nil
}

func (g *Gateway) callFor(terms *models.Terms, job *Job) *call {
	c := g.newCall(terms, job.Run, job.Task, models.Asked{Output: job.Prompt.MaxOutput, NoLimit: job.Prompt.MaxOutput == 0})
	c.job = job
	return c
}
