package reports

import (
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/gateway/media"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// pastCall is what a model call asked for and what it used.
type pastCall struct {
	task  string
	asked models.Asked
	usage []budget.Usage
	// failedOverTo is the model that answered because those before it failed, as they would again.
	failedOverTo string
	// notes say which models its request could not be carried to.
	notes []models.Note
	// model and provider served it. provider is empty if the model had only one.
	model, provider string
}

func callOf(entry *models.Entry) pastCall {
	call := pastCall{task: entry.Task, asked: entry.Detail.Asked, notes: entry.Detail.Notes, model: entry.Model, provider: entry.Detail.Provider}
	for _, pass := range entry.Detail.Passes {
		call.usage = append(call.usage, pass.Usage)
	}
	if entry.Flags.Has(models.Cached) { // It was never bounded.
		call.asked.Bound = budget.Bound{Input: call.inputTokens(), Choices: 1}
		call.asked.Counted = true
	}
	if entry.Flags.Has(models.Downgraded) && entry.Detail.Reason == nil {
		call.failedOverTo = entry.Model
	}
	return call
}

func (c *pastCall) isMedia() bool { return media.IsEndpoint(c.asked.Protocol) }

// servedBy returns a model at the provider that served the call, if it still has that one.
func (c *pastCall) servedBy(model *catalog.Model) *catalog.Model {
	for _, served := range model.Providers {
		if model.Name == c.model && served.Provider.Name == c.provider {
			return served
		}
	}
	return model
}

func (c *pastCall) inputTokens() (tokens int64) {
	for _, usage := range c.usage {
		tokens += usage.Input
	}
	return tokens
}

// playCall decides a call again and prices it. spent is what its run had really spent before it.
func (r *replay) playCall(run *pastRun, call pastCall, spent budget.Money) error {
	options, prices, failedModel, err := r.options(&call)
	if len(options) == 0 {
		run.would.note(models.Refused)
		return err
	}
	// Whether it offered tools is not on record. One that follows a violation is taken to be the closing answer.
	again := rules.Call{Run: r.refFor(run), Task: call.task, Options: options, Asked: call.asked, Keep: call.asked.Keep, OffersTools: !call.isMedia()}
	again.Run.SingleCall = call.asked.SingleCall
	again.FailedModel = failedModel
	run.peak = max(run.peak, r.capNeeded(again, &call, spent))
	for {
		authorization, toCount, err := r.tenant.Hold(&again, new(rules.Waiting))
		if isRateLimit(err) && !again.Retried {
			run.would.RateLimited = 1
			again.Retried = true
			continue
		}
		if err != nil {
			return run.noteAnswer(err)
		}
		if authorization != nil {
			outcome := rules.Outcome{Passes: call.passesAt(prices[authorization.Option], authorization.Output), ReachedLimit: call.reaches(authorization.Output)}
			_, err = r.tenant.Settle(authorization, authorization.Price(&outcome))
			return err
		}
		again.Tighten(toCount, call.count())
	}
}

// count is what the gateway would have learnt of the input, from the provider's own count.
func (c *pastCall) count() (count rules.InputCount) {
	if len(c.usage) > 0 {
		count.Tokens = wire.FromCount(c.inputTokens())
		count.CachedPrefix = c.usage[0].CacheRead
	}
	return count
}

func (c *pastCall) outputTokens() (tokens int64) {
	for _, usage := range c.usage {
		tokens = max(tokens, usage.Output)
	}
	return tokens
}

// reaches reports whether the call's answer would have been cut at an output limit.
func (c *pastCall) reaches(outputLimit int64) bool {
	return c.asked.Bound.Choices > 0 && c.outputTokens() >= outputLimit*c.asked.Bound.Choices
}

// capNeeded is the lowest cap for its run under which a call goes out on its first model, and its answer is whole.
func (r *replay) capNeeded(again rules.Call, call *pastCall, spent budget.Money) budget.Money {
	if again.Options[0].Countable {
		again.Tighten(0, call.count())
	}
	option := again.Options[0]
	markup := r.terms.Plan.Markup
	option.MinOutput = max(option.MinOutput, call.outputTokens())
	noShare := []budget.Limit{{Kind: budget.USDPerRun, Used: -int64(budget.MaxMoney)}} // It leaves the floor, yet is large enough for any call.
	minimum := budget.Decide(noShare, budget.Ask{Options: []budget.Option{option}, Markup: markup})
	needed := spent + minimum.Needs.Charge + call.asked.Keep
	if minimum.Output <= max(budget.ShareFloorTokens, again.Options[0].MinOutput) || call.asked.SingleCall {
		return needed
	}
	return max(needed, budget.SharesPerCap*(minimum.Needs.Charge-option.Needs(0, markup).Charge))
}

func (c *pastCall) passesAt(price budget.Price, outputLimit int64) (passes []budget.Pass) {
	for _, usage := range c.usage {
		if !c.isMedia() {
			usage.Output = min(usage.Output, outputLimit*c.asked.Bound.Choices+c.asked.Bound.ExtraOutput)
		}
		passes = append(passes, price.Pass(usage))
	}
	return passes
}

// options returns the models of the call's route that could serve it now, and what each charges. failedModel is one that failed before them, if any did.
func (r *replay) options(call *pastCall) (options []budget.Option, prices []budget.Price, failedModel string, err error) {
	route := gateway.RouteOf(r.terms, call.task, call.asked)
	if call.isMedia() { // Its bound holds only for its own model.
		route = budget.Route{Models: []string{call.model}}
	}
	first := max(slices.Index(route.Models, call.failedOverTo), 0)
	for _, name := range route.Models[first:] {
		model, err := r.model(name)
		if models.Is(err, models.Internal) {
			return nil, nil, "", err
		}
		if err != nil {
			continue
		}
		model = call.servedBy(model)
		if price, priced := model.PriceAt(r.now, ""); priced && r.canServe(model, call) {
			options = append(options, r.option(model, price, route, call))
			prices = append(prices, price)
		}
	}
	if first > 0 {
		failedModel = route.Models[first-1]
	}
	return options, prices, failedModel, nil
}

func (r *replay) canServe(model *catalog.Model, call *pastCall) bool {
	if !r.terms.Plan.Allows(model.Name) || !r.spenders.keyTerms[r.spender.KeyID].Allows(model.Name) {
		return false
	}
	return call.isMedia() || gateway.Serves(model, call.asked.Protocol, r.now) && !gateway.WasPassedOver(call.notes, model.Name)
}

func (r *replay) option(model *catalog.Model, price budget.Price, route budget.Route, call *pastCall) budget.Option {
	asked := call.asked
	if call.isMedia() {
		return budget.Option{Model: model.Name, Price: price, Bound: asked.Bound}
	}
	minimum, maximum := r.terms.Policy.OutputRange(route, model.MaxOutputToSend(!asked.NoLimit))
	return budget.Option{
		Model: model.Name, Price: gateway.HeldPrice(model, asked.Protocol, price), Bound: asked.Bound, Output: asked.Output, NoLimit: asked.NoLimit,
		MinOutput: minimum, MaxOutput: maximum, Countable: !asked.Counted && gateway.Counts(model, asked.Protocol),
	}
}
