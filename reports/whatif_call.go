package reports

import (
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// pastCall is what a model call asked for and what it used.
type pastCall struct {
	task  string
	asked models.Asked
	usage []budget.Usage
	// failedOverTo is the model that answered because those before it failed, as they would again.
	failedOverTo string
}

func callOf(entry *models.Entry) pastCall {
	call := pastCall{task: entry.Task, asked: entry.Detail.Asked}
	for _, pass := range entry.Detail.Passes {
		call.usage = append(call.usage, pass.Usage)
	}
	if entry.Flags.Has(models.Cached) { // It was never bounded.
		call.asked.Bound, call.asked.Counted = budget.Bound{Input: call.inputTokens(), Choices: 1}, true
	}
	if entry.Flags.Has(models.Downgraded) && entry.Detail.Reason == nil {
		call.failedOverTo = entry.Model
	}
	return call
}

func (c *pastCall) inputTokens() (tokens int64) {
	for _, usage := range c.usage {
		tokens += usage.Input
	}
	return tokens
}

// playCall decides a call again and prices it. spent is what its run had really spent before it.
func (r *replay) playCall(run *pastRun, call pastCall, spent budget.Money) error {
	options, prices, failedOver, err := r.options(&call)
	if len(options) == 0 || run.closed && !run.closingOwed {
		run.would.note(models.Refused)
		return err
	}
	ask := budget.Ask{Options: options, Markup: r.terms.Plan.Markup, SingleCall: call.asked.SingleCall}
	run.closingOwed, run.peak = false, max(run.peak, spent+leastHold(ask, &call)+call.asked.Keep)
	totals := r.totals
	totals.Use(budget.Amounts{Charge: call.asked.Keep})
	decision := budget.Decide(r.limits, &totals, ask)
	for ; decision.Verdict == budget.Count; decision = budget.Decide(r.limits, &totals, ask) {
		call.count(&options[decision.Option])
	}
	if decision.Verdict == budget.Refuse {
		run.would.note(models.Refused)
		return nil
	}
	if decision.Option > 0 || failedOver {
		run.would.note(models.Downgraded)
	}
	if decision.Trimmed {
		run.would.note(models.Trimmed)
	}
	cost, input, output := budget.Total(call.passesAt(prices[decision.Option], decision.Output))
	r.use(run, budget.Amounts{Charge: min(cost.Charge(ask.Markup), decision.Needs.Charge), Tokens: input + output, Turns: 1})
	return nil
}

// count tightens an option as the gateway would, with the provider's own count.
func (c *pastCall) count(option *budget.Option) {
	if tokens := c.inputTokens(); option.Countable && tokens > 0 {
		option.Bound.Input = min(option.Bound.Input, wire.FromCount(tokens))
	}
	option.Countable = false
}

// leastHold is what a call must have left to go out unchanged.
func leastHold(ask budget.Ask, call *pastCall) budget.Money {
	ask.Options = []budget.Option{ask.Options[0]}
	call.count(&ask.Options[0])
	roomy := []budget.Limit{{Kind: budget.USDPerRun}}
	totals := budget.Totals{{Used: budget.Amounts{Charge: -budget.MaxMoney}}} // No cap to take a share of, yet room for anything.
	return budget.Decide(roomy, &totals, ask).Needs.Charge
}

func (c *pastCall) passesAt(price budget.Price, outputLimit int64) (passes []budget.Pass) {
	for _, usage := range c.usage {
		usage.Output = min(usage.Output, outputLimit*c.asked.Bound.Choices+c.asked.Bound.ExtraOutput)
		passes = append(passes, price.Pass(usage))
	}
	return passes
}

// options gives the models of the call's route that could serve it now, and what each charges.
func (r *replay) options(call *pastCall) (options []budget.Option, prices []budget.Price, failedOver bool, err error) {
	route := gateway.RouteOf(r.terms, call.task, call.asked)
	first := max(slices.Index(route.Models, call.failedOverTo), 0)
	for _, name := range route.Models[first:] {
		model, err := r.model(name)
		if models.Is(err, models.Internal) {
			return nil, nil, false, err
		}
		if err != nil || !r.terms.Plan.Allows(name) || !gateway.Serves(model, call.asked.Protocol) {
			continue
		}
		if price, priced := model.PriceAt(r.now, ""); priced {
			options, prices = append(options, r.option(model, price, route, call.asked)), append(prices, price)
		}
	}
	return options, prices, first > 0, nil
}

func (r *replay) option(model *catalog.Model, price budget.Price, route budget.Route, asked models.Asked) budget.Option {
	least, most := r.terms.Policy.OutputRange(route, model.MostOutput(!asked.NoLimit))
	return budget.Option{
		Model: model.Name, Price: gateway.HeldPrice(model, asked.Protocol, price), Bound: asked.Bound, Output: asked.Output, NoLimit: asked.NoLimit,
		MinOutput: least, MaxOutput: most, Countable: !asked.Counted && gateway.Counts(model, asked.Protocol),
	}
}
