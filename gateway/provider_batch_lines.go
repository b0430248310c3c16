package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/batchapi"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/upload"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

const (
	maxBatchModels = 100
	// maxBatchSearches is how many web searches one line may run. Each is held with all that it may read.
	maxBatchSearches = 5
	// draftMemory allows for the longest line and for what is kept of each of the most lines.
	draftMemory = 4*batchapi.MaxLineBytes + 32<<20
)

// batchDraft is a provider batch whose lines are being checked, bounded and written as the provider must get them.
type batchDraft struct {
	*providerBatch
	request  *platformRequest
	headers  callHeaders
	protocol wire.Protocol

	provider *catalog.Provider
	hold     ledger.ProviderBatch
	lines    []*providerBatchLine
	seen     map[string]bool
	// text has the lines so far, and size their bytes.
	text    *upload.Spool
	size    int64
	scratch []byte
}

// addLine names the line in any refusal.
func (d *batchDraft) addLine(line batchapi.Line) error {
	maxLines, maxBytes := d.format().Limits()
	if len(d.lines) == maxLines || d.size > maxBytes {
		return models.Errorf(models.TooLarge, "A batch may have at most %s lines and %d MiB.", budget.Grouped(int64(maxLines)), maxBytes>>20)
	}
	err := d.checkLine(line)
	if err == nil {
		return nil
	}
	refusal := *models.AsError(err)
	refusal.Message = fmt.Sprintf("Line %d of the batch (%q): %s", len(d.lines)+1, models.Storable(line.ID, models.MaxNameLength), refusal.Message)
	return &refusal
}

func (d *batchDraft) checkLine(line batchapi.Line) error {
	if err := models.CheckName("custom_id", line.ID); err != nil {
		return err
	}
	if d.seen[line.ID] {
		return models.Errorf(models.InvalidRequest, "An earlier line has the same custom_id.")
	}
	d.seen[line.ID] = true
	if err := d.request.ticket.SetExtra(draftMemory + wire.MaxScanMemory(line.Body)); err != nil {
		return err
	}
	request, err := wire.Scan(d.protocol, line.Body)
	if err != nil {
		return err
	}
	if request.Stream || slices.Contains(premiumTiers, strings.ToLower(request.Tier)) {
		return models.Errorf(models.InvalidRequest, "A line can't ask for a stream, or for faster service.")
	}
	g := d.request.gateway
	c := g.appCall(d.request.to, d.headers, d.request.ticket, askedBy(request))
	c.request = request
	c.isBatchLine = true
	next, err := d.candidateFor(d.request.Context(), c)
	if err != nil {
		return err
	}
	a, err := d.holdLine(c, next, line.ID)
	if err != nil {
		return err
	}
	edit := g.editFor(a)
	edit.PinTier = false
	line.Body = request.Apply(nil, edit)
	return d.write(line)
}

// candidateFor returns the first model of the line's route that the batch's provider serves in the batch's own protocol.
func (d *batchDraft) candidateFor(ctx context.Context, c *call) (*candidate, error) {
	g := d.request.gateway
	route, err := g.route(ctx, c)
	if err != nil {
		return nil, err
	}
	for at, step := range route {
		if step.model != nil && (wire.Family(step.model.Provider.Protocol) != d.Family || step.model.Provider.Cloud != "" || !speaks(step.model, d.protocol)) {
			route[at].refusal = models.Errorf(models.UnknownModel, "The provider of %s doesn't take batches in this API.", step.model.Name)
		}
	}
	candidates, err := g.bound(ctx, c, route)
	if err != nil {
		return nil, err
	}
	d.provider = cmp.Or(d.provider, &candidates[0].model.Provider)
	at := slices.IndexFunc(candidates, func(next candidate) bool { return next.model.Provider.Name == d.provider.Name })
	if at < 0 {
		return nil, models.Errorf(models.InvalidRequest, "%s has another provider than the model of the first line. Put it in a batch of its own.", candidates[0].model.Name)
	}
	return &candidates[at], nil
}

// holdLine adds a line's worst case to the batch's, and returns the line as an attempt whose authorization allows that much.
func (d *batchDraft) holdLine(c *call, next *candidate, customID string) (*attempt, error) {
	model := next.model
	option := next.option
	price, priced := model.BatchPriceAt(c.now)
	price.WebSearch = cmp.Or(price.WebSearch, standardSearchFee)
	d.Prices[model.Name] = price
	if !priced || len(d.Prices) > maxBatchModels {
		return nil, models.Errorf(models.UnknownModel, "%s has no batch price, or the batch has over %d models.", model.Name, maxBatchModels)
	}
	option.Price = price
	if next.input.Regional && pricesRegions(model) {
		option.Price = regional(price)
	}
	option.Bound.Searches = min(option.Bound.Searches, maxBatchSearches)
	output := lineOutput(c, &option)
	needs := option.Needs(output, d.hold.Markup)

	d.hold.Task = cmp.Or(d.hold.Task, c.task, DefaultTask)
	d.hold.Model = cmp.Or(d.hold.Model, model.Name)
	d.hold.OffersTools = d.hold.OffersTools || next.input.OffersTools
	d.hold.Lines = append(d.hold.Lines, needs)
	d.lines = append(d.lines, &providerBatchLine{
		Batch: d.Key, CustomID: customID, Model: model.Name, Held: needs.Charge, InputBound: option.Bound.Input, OutputLimit: output,
	})
	return &attempt{call: c, candidate: next, authorization: &ledger.Authorization{Authorization: &rules.Authorization{Output: output, Bound: option.Bound}}}, nil
}

// lineOutput returns a line's output limit. One that names none gets the policy's or else the floor, as holding a
// model's maximum for each of thousands of lines would fit no cap.
func lineOutput(c *call, option *budget.Option) int64 {
	if option.Bound.Choices == 0 {
		return 0
	}
	output := option.Output
	if option.NoLimit {
		_, limit := c.terms.Policy.OutputRange(c.routing.Route, 0)
		output = cmp.Or(limit, max(budget.ShareFloorTokens, option.MinOutput))
	}
	return min(output, cmp.Or(option.MaxOutput, budget.MaxCount))
}

func (d *batchDraft) write(line batchapi.Line) error {
	isFirst := len(d.lines) == 1
	if isFirst && d.Family == wire.Anthropic {
		d.FirstCustomID = line.ID
		line.ID = d.marker()
	}
	d.scratch = d.format().AppendLine(d.scratch[:0], line, d.Endpoint, isFirst)
	d.size += int64(len(d.scratch))
	if _, err := d.text.Write(d.scratch); err != nil {
		return explainUpload(err)
	}
	return nil
}
