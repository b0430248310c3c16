package gateway

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/batchapi"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// meteredLine is a line's result, without its text. meter is nil if the line failed, and so is not billed.
type meteredLine struct {
	requestID string
	meter     *wire.Meter
}

// bookBatch books each result of a batch that has ended. Only then does its caller see that it has, and get its results.
func (g *Gateway) bookBatch(ctx context.Context, b *providerBatch, api providerAPI, object []byte) error {
	status := b.format().Status(object)
	protocol, _ := wire.Route(b.Endpoint)
	pending := map[string]meteredLine{}
	err := b.eachResult(ctx, api, status, func(result batchapi.Result) error {
		pending[models.Storable(b.callersID(result.ID), models.MaxNameLength)] = meteredLine{result.RequestID, meterReply(protocol, result.Reply)}
		if len(pending) < linesPerCommit {
			return nil
		}
		defer clear(pending)
		return g.bookLines(ctx, b, pending)
	})
	if err == nil {
		err = g.bookLines(ctx, b, pending)
	}
	if err != nil {
		return err
	}
	return g.endBatch(ctx, b, api, object)
}

func meterReply(protocol wire.Protocol, body []byte) *wire.Meter {
	if body == nil {
		return nil
	}
	allowAll := func(calls []wire.ToolCall) (wire.Ruling, error) {
		return wire.Ruling{Refused: make([]bool, len(calls))}, nil
	}
	reply := (&wire.Request{Protocol: protocol}).NewReply(false, wire.Reading{Judge: allowAll})
	_ = reply.Read(body) // One that can't be read has no usage, and is estimated.
	return new(reply.Meter)
}

// bookLines books those of some results whose lines are still stored. Deleting a line and booking it share a commit.
func (g *Gateway) bookLines(ctx context.Context, b *providerBatch, results map[string]meteredLine) error {
	if len(results) == 0 {
		return nil
	}
	customIDs := slices.Collect(maps.Keys(results))
	return g.config.Ledger.BookLines(ctx, b.held(), func(tx *gorm.DB) (lines []ledger.BatchLine, err error) {
		var claimed []providerBatchLine
		err = tx.Raw("DELETE FROM provider_batch_lines WHERE batch = ? AND custom_id IN ? RETURNING *", b.Key, customIDs).Scan(&claimed).Error
		for _, line := range claimed {
			outcome := results[line.CustomID].outcome(&line, g.linePrices(ctx, b, line.Model))
			lines = append(lines, ledger.BatchLine{Model: line.Model, Held: line.Held, OutputLimit: line.OutputLimit, Outcome: outcome})
		}
		return lines, err
	})
}

// linePrices returns the batch prices for a line on a model. Those of the batch's own models were fixed with its hold.
func (g *Gateway) linePrices(ctx context.Context, b *providerBatch, name string) passPrices {
	prices := passPrices{upstream: name, own: b.Prices[name], ofOther: func(name string) (budget.Price, bool) {
		other, err := g.config.Catalog.Model(ctx, name)
		if err != nil {
			return budget.Price{}, false
		}
		return other.BatchPriceAt(b.Created.Time())
	}}
	if model, err := g.config.Catalog.Model(ctx, name); err == nil {
		prices.upstream = model.Upstream
	}
	return prices
}

func (m meteredLine) outcome(line *providerBatchLine, prices passPrices) ledger.Outcome {
	notes := []models.Note{{Kind: models.NoteBatchLine, Subject: line.CustomID}}
	if m.meter == nil {
		return ledger.Outcome{RequestID: m.requestID, Failed: true, Notes: notes}
	}
	meter := *m.meter
	if meter.Regional {
		prices.own = regional(prices.own)
	}
	if !meter.Exact {
		meter.Usage = budget.Usage{Input: line.InputBound / bytesPerToken, Output: min(meter.Seen, line.OutputLimit)}
		notes = append(notes, models.Note{Kind: models.NoteNoUsage})
	}
	outcome := prices.outcome(&meter, nil)
	outcome.RequestID = m.requestID
	outcome.Estimated = !meter.Exact
	outcome.Notes = append(notes, outcome.Notes...)
	return outcome
}

// endBatch gives back the rest of the hold, and makes the result files the tenant's.
func (g *Gateway) endBatch(ctx context.Context, b *providerBatch, api providerAPI, object []byte) error {
	shown, err := g.asShown(b, object)
	if err != nil {
		return err
	}
	now := g.config.Store.Clock.Now()
	var files []providerFile
	for _, id := range b.format().Status(object).ResultFiles {
		described, err := api.ask(ctx, http.MethodGet, api.filePath(id))
		if err != nil {
			return err
		}
		file, err := providerFile{TenantID: b.TenantID, KeyID: b.KeyID, Provider: b.Provider, Family: b.Family, Created: now}.describedAs(described)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	b.deleteSentFile(ctx, api)
	return g.config.Ledger.EndBatch(ctx, b.held(), func(tx *gorm.DB) error {
		return errors.Join(
			tx.Where("batch = ?", b.Key).Delete(&providerBatchLine{}).Error,
			tx.Clauses(clause.OnConflict{DoNothing: true}).CreateInBatches(files, linesPerCommit).Error,
			tx.Model(b).Updates(providerBatch{Object: string(shown), Ended: now}).Error,
		)
	})
}
