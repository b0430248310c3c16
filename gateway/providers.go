package gateway

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/farecap/farecap/catalog"
)

// runModel is one model within one run.
type runModel struct {
	tenantID   int64
	run, model string
}

// lastProvider is the one that last answered a run on a model.
type lastProvider struct {
	name string
	at   time.Time
}

// providersInTurn returns a model at each of its providers, in the order to try them: the one that has the run's
// prompt cache, then the others by weight or as listed, and last those that are being skipped.
func (g *Gateway) providersInTurn(c *call, model *catalog.Model) []*catalog.Model {
	key := runModel{c.run.TenantID, c.run.Name, model.Name}
	last, _ := g.lastProviders.Get(key)
	if c.now.Sub(last.at) > longPromptCacheTime {
		last.name = ""
	}
	scores := make(map[*catalog.Model]float64, len(model.Providers))
	for _, served := range model.Providers {
		switch {
		case g.health.isSkipped(served, c.now):
			scores[served] = -1
		case served.Provider.Name == last.name:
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

// stayWithProvider notes who answered, for the run's next call.
func (g *Gateway) stayWithProvider(a *attempt) {
	if model := a.candidate.model; model.Providers != nil && !a.call.run.SingleCall {
		g.lastProviders.Add(runModel{a.call.run.TenantID, a.call.run.Name, model.Name}, lastProvider{model.Provider.Name, a.call.now})
	}
}

// isStoredElsewhere reports whether a request refers to something that another of the model's providers has.
func isStoredElsewhere(in *input, model *catalog.Model) bool {
	return in.storedAt != model.Provider.Name &&
		slices.ContainsFunc(model.Providers, func(other *catalog.Model) bool { return other.Provider.Name == in.storedAt })
}
