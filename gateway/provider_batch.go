package gateway

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/batchapi"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	batchesTable = "provider_batches"
	// batchKept is how long both vendors keep a batch's results, at most.
	batchKept     = 30 * 24 * time.Hour
	usualPageSize = 20
)

// providerBatch is many model calls that a provider makes within a day, under one durable hold.
type providerBatch struct {
	// Key is Farecap's name for it. ID is the provider's, and empty until that is known.
	Key             string `gorm:"primaryKey"`
	ID              string
	TenantID, KeyID int64
	Run             string
	Provider        string
	Family          wire.Family
	// Endpoint is the path that its lines call.
	Endpoint string
	Lines    int64
	// FirstCustomID is the caller's id for its first line, which Anthropic is given the batch's marker for.
	FirstCustomID string
	// InputFile is the caller's on OpenAI's API, and SentFile the checked copy that the provider runs.
	InputFile, SentFile string
	Prices              map[string]budget.Price `gorm:"serializer:json"`
	// Object is the provider's latest, as the caller sees it. It shows the batch as ended only once that is booked.
	Object  string
	Created models.Time
	// Submitting is when the request that creates it was last known to be alive, or 0 once its caller has been answered.
	Submitting, Ended models.Time
}

// providerBatchLine is a line that is not booked yet.
type providerBatchLine struct {
	Batch                   string `gorm:"primaryKey"`
	CustomID                string `gorm:"primaryKey"`
	Model                   string
	Held                    budget.Money
	InputBound, OutputLimit int64
}

func (b *providerBatch) format() batchapi.API { return batchapi.Of(b.Family) }

func (b *providerBatch) path(more ...string) string {
	return pathOf(b.format().Path(), append([]string{b.ID}, more...)...)
}

func (b *providerBatch) held() ledger.HeldBatch {
	return ledger.HeldBatch{TenantID: b.TenantID, Run: b.Run, Key: b.Key}
}

// marker is how a batch is recognized at Anthropic if its id was lost, as a batch there has no other label.
func (b *providerBatch) marker() string { return "farecap_" + b.Key }

// callersID returns the custom_id that the caller gave the line of a result.
func (b *providerBatch) callersID(sent string) string {
	if sent == b.marker() {
		return b.FirstCustomID
	}
	return sent
}

// asShown returns the provider's object as the caller must see it: with its own input file, and with results that are read
// through Farecap. Anthropic's SDKs send their key to results_url.
func (g *Gateway) asShown(b *providerBatch, object []byte) ([]byte, error) {
	if err := checkDescription(object); err != nil {
		return nil, err
	}
	switch {
	case b.Family == wire.OpenAI:
		return sjson.SetBytes(wire.WithoutCost(object), "input_file_id", b.InputFile)
	case gjson.GetBytes(object, "results_url").Str != "":
		return sjson.SetBytes(object, "results_url", g.config.PublicURL+b.path("results"))
	}
	return object, nil
}

// noteProgress stores the provider's object for a batch that is still running, and returns the one to show.
func (g *Gateway) noteProgress(ctx context.Context, b *providerBatch, object []byte) ([]byte, error) {
	if b.format().Status(object).Ended && b.Object != "" {
		return []byte(b.Object), nil
	}
	shown, err := g.asShown(b, object)
	if err != nil || string(shown) == b.Object {
		return shown, err
	}
	b.Object = string(shown)
	return shown, g.config.Store.Write.WithContext(ctx).Model(b).Where("ended = 0").Update("object", b.Object).Error
}

func (r *platformRequest) listBatches() error {
	return r.list(batchesTable, r.own(batchesTable), usualPageSize)
}

func (r *platformRequest) findBatch() (providerBatch, error) {
	return store.First[providerBatch](r.own(batchesTable).Where("id = ?", r.id()), "batch")
}

func (r *platformRequest) describeBatch() error {
	batch, err := r.findBatch()
	return r.respond([]byte(batch.Object), err)
}

func (r *platformRequest) cancelBatch() error {
	batch, err := r.findBatch()
	api, err := r.apiUnless(err, batch.Provider)
	if err != nil {
		return err
	}
	object, err := api.ask(r.Context(), http.MethodPost, batch.path("cancel"))
	if err != nil {
		return err
	}
	shown, err := r.gateway.noteProgress(r.Context(), &batch, object)
	pollErr := r.gateway.pollSoon(r.Context(), &batch) // The provider has cancelled it, even if that could not be noted.
	return r.respond(shown, cmp.Or(err, pollErr))
}

// endedBatch finds a batch whose lines are all booked, so that its results may be read or deleted.
func (r *platformRequest) endedBatch() (providerBatch, providerAPI, error) {
	batch, err := r.findBatch()
	if err == nil && batch.Ended == 0 {
		err = models.Errorf(models.InvalidRequest, "This batch has not ended yet. Wait until its processing_status is ended, or cancel it.")
	}
	api, err := r.apiUnless(err, batch.Provider)
	return batch, api, err
}

func (r *platformRequest) batchResults() error {
	batch, api, err := r.endedBatch()
	if err != nil {
		return err
	}
	return api.download(r.Context(), batch.path("results"), func(results io.Reader) error {
		out := r.attachment()
		return batchapi.EachLine(results, maxObjectBytes, func(line []byte) (err error) {
			if gjson.GetBytes(line, "custom_id").Str == batch.marker() {
				line, err = sjson.SetBytes(line, "custom_id", batch.FirstCustomID)
			}
			_, _ = out.Write(line) // The next write fails too.
			_, writeErr := out.Write([]byte{'\n'})
			return cmp.Or(err, writeErr)
		})
	})
}

func (r *platformRequest) deleteBatch() error {
	batch, api, err := r.endedBatch()
	if err != nil {
		return err
	}
	object, err := api.ask(r.Context(), http.MethodDelete, batch.path())
	if err == nil || isGone(err) {
		err = cmp.Or(r.gateway.config.Store.Write.WithContext(r.Context()).Delete(&batch).Error, err)
	}
	return r.respond(object, err)
}
