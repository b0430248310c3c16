package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

const (
	maxObjectIDLength = 256
	maxReferences     = 10_000
)

// recall checks that the tenant owns all that a request refers to, and notes what that adds to it.
func (g *Gateway) recall(ctx context.Context, c *call, in *input) error {
	if len(in.Refers) == 0 {
		return nil
	}
	if len(in.Refers) > maxReferences {
		return models.Errorf(models.TooLarge, "A request may refer to at most %d stored objects.", maxReferences)
	}
	owned, err := g.owned(ctx, c.run.TenantID, in.Refers)
	if err != nil {
		return err
	}
	for _, reference := range in.Refers {
		object, found := owned[reference.ID]
		if found {
			in.storedAt = cmp.Or(in.storedAt, object.Provider)
		}
		switch {
		case !found && !c.trusted:
			return models.Errorf(models.Forbidden, "This tenant's calls did not make %q, so its keys may not refer to it. "+
				"Send the content in the request, or use a service key.", models.Storable(reference.ID, maxObjectIDLength))
		case reference.Recalled && !found:
			in.unrecorded = true
		case reference.Recalled:
			in.recalled = min(in.recalled+object.Tokens, budget.MaxCount)
		}
	}
	continued := cmp.Or(owned[in.Continues], &models.ProviderObject{})
	if err = inheritTools(in, continued.Tools); err != nil {
		return err
	}
	if continued.Withheld != "" {
		return json.Unmarshal([]byte(continued.Withheld), &in.withheld)
	}
	return nil
}

func inheritTools(in *input, recorded string) error {
	if !in.OmitsThreadTools() {
		return nil
	}
	var tools *wire.ThreadTools
	if err := json.Unmarshal([]byte(cmp.Or(recorded, "null")), &tools); err != nil {
		return err
	}
	in.InheritTools(tools)
	return nil
}

func (g *Gateway) owned(ctx context.Context, tenantID int64, references []wire.Reference) (map[string]*models.ProviderObject, error) {
	ids := make([]string, len(references))
	for at, reference := range references {
		ids[at] = models.Storable(reference.ID, maxObjectIDLength)
	}
	owned, err := g.config.Store.ProviderObjects(ctx, tenantID, ids)
	if err != nil {
		return nil, err
	}
	files, err := g.filesNamed(ctx, slices.DeleteFunc(ids, func(id string) bool { return owned[id] != nil }))
	for _, file := range files {
		if file.TenantID == tenantID {
			owned[file.ID] = &models.ProviderObject{ID: file.ID, Provider: file.Provider}
		}
	}
	for _, file := range files {
		if owned[file.ID] == nil { // Even a service key speaks for one tenant at a time.
			return nil, models.Errorf(models.Forbidden, "This tenant has no file %q.", file.ID)
		}
	}
	return owned, err
}

func objectsMade(a *attempt, reply *wire.Reply, outcome *ledger.Outcome) []*models.ProviderObject {
	in := a.candidate.input
	if len(reply.Objects.ObjectIDs) == 0 && !in.Stored {
		return nil
	}
	_, input, output := budget.Total(outcome.Passes)
	if outcome.Estimated {
		input = a.authorization.Bound.Input
		output = a.authorization.Output
	}
	made := map[string]*models.ProviderObject{}
	add := func(id string, tokens int64, withheld []wire.Withheld) {
		var encoded []byte
		if len(withheld) > 0 {
			encoded, _ = json.Marshal(withheld, jsontext.AllowInvalidUTF8(true)) // Nothing else can fail for strings.
		}
		if id = models.Storable(id, maxObjectIDLength); id != "" {
			made[id] = &models.ProviderObject{
				TenantID: a.call.run.TenantID, ID: id, Tokens: tokens, Withheld: string(encoded), Provider: a.candidate.model.Provider.Name, At: models.At(a.call.now),
			}
		}
	}
	for _, id := range reply.Objects.ObjectIDs {
		add(id, output, nil)
	}
	if in.Stored {
		add(reply.Objects.ID, input+output, reply.Withheld())
	}
	if thread := made[reply.Objects.ID]; thread != nil && in.Protocol == wire.Messages {
		tools, _ := json.Marshal(in.ThreadTools(a.authorization.Bound.Searches), jsontext.AllowInvalidUTF8(true)) // Nothing else can fail.
		thread.Tools = string(tools)
	}
	if in.Conversation {
		add(in.Continues, 0, reply.Withheld())
	}
	return slices.Collect(maps.Values(made))
}
