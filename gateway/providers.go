package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
)

// lastProviderRewrite is how old the record of a run's provider gets before a call writes it again.
const lastProviderRewrite = 5 * time.Minute

// runModel is one model within one run.
type runModel struct {
	tenantID   int64
	run, model string
}

func (c *call) onModel(model *catalog.Model) runModel {
	return runModel{c.run.TenantID, c.run.Name, model.Name}
}

// objectID names the run's prompt cache among the things that its tenant has at providers. Every node can read those.
func (key runModel) objectID() string {
	return fmt.Sprintf("farecap-run-%x", sha256.Sum256([]byte(key.run+"\x00"+key.model)))
}

// lastProvider returns the record of who last answered a run on a model. It is empty once the prompt cache there has expired.
func (g *Gateway) lastProvider(ctx context.Context, c *call, model *catalog.Model) (last models.ProviderObject, err error) {
	if c.run.SingleCall {
		return last, nil
	}
	id := c.onModel(model).objectID()
	found, err := g.config.Store.ProviderObjects(ctx, c.run.TenantID, []string{id})
	if record := found[id]; record != nil && c.now.Sub(record.At.Time()) <= longPromptCacheTime+lastProviderRewrite {
		last = *record
	}
	return last, err
}

// providersInTurn returns a model at each of its providers, in the order to try them: the one that has the run's
// prompt cache, then the others by weight or as listed, and last those that are being skipped.
func (g *Gateway) providersInTurn(c *call, model *catalog.Model, lastProvider string) []*catalog.Model {
	key := c.onModel(model)
	scores := make(map[*catalog.Model]float64, len(model.Providers))
	for _, served := range model.Providers {
		switch {
		case g.health.isSkipped(served, c.now):
			scores[served] = -1
		case served.Provider.Name == lastProvider:
			scores[served] = math.Inf(1)
		default:
			scores[served] = drawByWeight(key, served)
		}
	}
	return slices.SortedStableFunc(slices.Values(model.Providers), func(a, b *catalog.Model) int { return cmp.Compare(scores[b], scores[a]) })
}

// drawByWeight is rendezvous hashing: each provider draws highest for its weight's share of runs, and every node draws alike.
func drawByWeight(key runModel, served *catalog.Model) float64 {
	if served.Choice.Weight == 0 {
		return 0
	}
	sum := sha256.Sum256(fmt.Append(nil, key, served.Provider.Name))
	uniform := (float64(binary.BigEndian.Uint32(sum[:])) + 0.5) / (1 << 32)
	return -float64(served.Choice.Weight) / math.Log(uniform)
}

// providerToKeep returns the record of who answered, for the run's next call, unless the stored one will do.
func providerToKeep(a *attempt) []*models.ProviderObject {
	c := a.call
	model := a.candidate.model
	last := a.candidate.lastProvider
	if last == nil || c.run.SingleCall || last.Provider == model.Provider.Name && c.now.Sub(last.At.Time()) < lastProviderRewrite {
		return nil
	}
	return []*models.ProviderObject{{TenantID: c.run.TenantID, ID: c.onModel(model).objectID(), Provider: model.Provider.Name, At: models.At(c.now)}}
}

// isStoredElsewhere reports whether a request refers to something that another of the model's providers has.
func isStoredElsewhere(in *input, model *catalog.Model) bool {
	return in.storedAt != model.Provider.Name &&
		slices.ContainsFunc(model.Providers, func(other *catalog.Model) bool { return other.Provider.Name == in.storedAt })
}
