package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/upload"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	// A request that creates a batch says every submitBeat that it is alive, and is taken for dead after submitterDeadAfter.
	submitBeat         = 10 * time.Second
	submitterDeadAfter = time.Minute
	// linesPerCommit keeps a batch from holding up other calls' commits.
	linesPerCommit = 250
)

var batchEndpoints = []string{"/v1/chat/completions", "/v1/responses", "/v1/embeddings"}

// batchOrder is the request that creates a batch on OpenAI's API.
type batchOrder struct {
	InputFile string         `json:"input_file_id"`
	Endpoint  string         `json:"endpoint"`
	Window    string         `json:"completion_window"`
	Metadata  jsontext.Value `json:"metadata,omitzero"`
	Expiry    jsontext.Value `json:"output_expires_after,omitzero"`
}

// createBatch checks and bounds every line, holds their sum, and only then tells the provider of any.
func (r *platformRequest) createBatch() error {
	g := r.gateway
	headers, err := g.readHeaders(r.Request, r.actor)
	if err != nil {
		return err
	}
	r.to.w.Header()["Farecap-Run"] = []string{headers.run.Name}
	draft := &batchDraft{request: r, headers: headers, seen: map[string]bool{}, providerBatch: &providerBatch{
		Key: rand.Text(), TenantID: r.terms.Tenant.ID, KeyID: r.actor.KeyID(), Run: headers.run.Name, Family: r.to.family(), Prices: map[string]budget.Price{},
	}}
	draft.hold.Key = draft.Key
	draft.hold.Markup = headers.terms.Plan.Markup
	_, maxBytes := draft.format().Limits()
	space, err := g.reserveDisk(r.Request, r.actor, maxBytes)
	if err != nil {
		return err
	}
	defer space.Leave()
	draft.text, err = upload.NewSpool()
	if err != nil {
		return explainUpload(err)
	}
	defer draft.text.Close()
	order, err := draft.read()
	if err != nil {
		return err
	}
	if err = draft.holdAndStore(r.Context()); err != nil {
		return err
	}
	return r.respond(draft.submit(order))
}

// read takes the lines from Anthropic's request itself, or from the file that OpenAI's names.
func (d *batchDraft) read() (order batchOrder, err error) {
	r := d.request
	if err = r.terms.Blocked(); err != nil {
		return order, err
	}
	if err = r.ticket.SetExtra(draftMemory); err != nil {
		return order, err
	}
	_, maxBytes := d.format().Limits()
	body, err := r.to.largeBody(maxBytes)
	switch {
	case err != nil:
	case d.Family == wire.Anthropic:
		err = d.readLines(body, "/v1/messages")
	default:
		order, err = d.readOrder(body)
	}
	return order, err
}

func (d *batchDraft) readOrder(body io.Reader) (order batchOrder, err error) {
	if json.UnmarshalRead(io.LimitReader(body, maxDescriptionBytes), &order) != nil || !slices.Contains(batchEndpoints, order.Endpoint) {
		return order, models.Errorf(models.InvalidRequest, "The request must be a JSON object with an input_file_id, a completion_window, and an endpoint that is one of %q.", batchEndpoints)
	}
	d.InputFile = models.Storable(order.InputFile, maxObjectIDLength)
	api, err := d.request.fileAPI(d.InputFile)
	if err != nil {
		return order, err
	}
	return order, api.download(d.request.Context(), api.filePath(d.InputFile, "content"), func(lines io.Reader) error {
		return d.readLines(lines, order.Endpoint)
	})
}

func (d *batchDraft) readLines(input io.Reader, endpoint string) error {
	d.Endpoint = endpoint
	d.protocol, _ = wire.Route(endpoint)
	if err := d.format().ReadLines(input, endpoint, d.addLine); err != nil {
		return err
	}
	if len(d.lines) == 0 {
		return models.Errorf(models.InvalidRequest, "The batch has no lines.")
	}
	if _, err := io.WriteString(d.text, d.format().Closing()); err != nil {
		return explainUpload(err)
	}
	return nil
}

// holdAndStore stores the batch and its job with its hold, so that whatever happens next, the job ends that hold.
func (d *batchDraft) holdAndStore(ctx context.Context) error {
	g := d.request.gateway
	d.Provider = d.provider.Name
	d.Lines = int64(len(d.lines))
	hold, err := g.config.Ledger.HoldBatch(ctx, d.headers.run, &d.hold, func(tx *gorm.DB) error {
		d.Created = g.config.Store.Clock.Now()
		d.Submitting = d.Created
		return errors.Join(tx.Create(d.providerBatch).Error, jobs.Put(tx, ProviderBatchJob, d.Key, d.Created.Add(minPollGap).Time()))
	})
	if err == nil {
		d.request.to.w.Header().Set("Farecap-Held-Usd", hold.Charge.String())
	}
	return err
}

// submit gives the hold back if the provider certainly has no batch. If it may have one, the job looks for that.
func (d *batchDraft) submit(order batchOrder) ([]byte, error) {
	g := d.request.gateway
	ctx, cancel := context.WithTimeout(context.WithoutCancel(d.request.Context()), transferWithin)
	defer cancel()
	go g.beatWhileSubmitting(ctx, d.Key)
	api := g.apiOf(d.provider, d.TenantID, d.request.Request)
	body, err := d.prepare(ctx, api, order)
	if err != nil {
		return nil, errors.Join(err, g.discardBatch(ctx, d.providerBatch, api))
	}
	object, err := api.exchange(ctx, http.MethodPost, d.format().Path(), body)
	if hasStatus(err, http.StatusBadRequest, http.StatusInternalServerError-1) {
		return nil, errors.Join(err, g.discardBatch(ctx, d.providerBatch, api))
	}
	if err != nil {
		return nil, err
	}
	return d.acknowledge(ctx, api, object)
}

// prepare stores the lines and, for OpenAI, uploads them. It returns the request that creates the batch.
func (d *batchDraft) prepare(ctx context.Context, api providerAPI, order batchOrder) (upload.Body, error) {
	db := api.gateway.config.Store.Write.WithContext(ctx)
	insert := store.TableOf[providerBatchLine](db).Insert()
	for some := range slices.Chunk(d.lines, 4*linesPerCommit) {
		if err := db.Transaction(func(tx *gorm.DB) error { return insert.Exec(tx, some) }); err != nil {
			return upload.Body{}, err
		}
	}
	text := d.text.Since(0)
	if d.Family == wire.Anthropic {
		return upload.Body{Reader: text, Size: text.Size(), ContentType: jsonType}, d.request.Context().Err()
	}
	form := &upload.Form{Parts: []upload.Part{{Name: "file", Filename: d.marker() + ".jsonl", Content: text}}}
	object, err := api.exchange(ctx, http.MethodPost, api.filePath(), form.With("purpose", "batch").Encode())
	if err != nil {
		return upload.Body{}, err
	}
	sent, err := providerFile{}.describedAs(object)
	if err != nil {
		return upload.Body{}, err
	}
	d.SentFile = sent.ID
	if err = db.Model(d.providerBatch).Update("sent_file", sent.ID).Error; err != nil {
		return upload.Body{}, err
	}
	order.InputFile = sent.ID
	body, err := json.Marshal(order)
	return upload.JSON(body), cmp.Or(err, d.request.Context().Err())
}

// acknowledge records the provider's id for the batch. A batch whose caller has left stays unacknowledged, and so is cancelled.
func (d *batchDraft) acknowledge(ctx context.Context, api providerAPI, object []byte) ([]byte, error) {
	g := api.gateway
	if err := checkDescription(object); err != nil {
		return nil, err
	}
	d.ID = d.format().Status(object).ID
	if d.request.Context().Err() == nil {
		d.Submitting = 0
	}
	stored := g.config.Store.Write.WithContext(ctx).Model(d.providerBatch).Select("id", "submitting").Updates(d.providerBatch)
	if stored.Error != nil {
		return nil, stored.Error
	}
	if stored.RowsAffected == 0 { // This node stalled for so long that the hold was given back.
		_, err := api.ask(ctx, http.MethodPost, d.path("cancel"))
		return nil, &models.Error{Code: models.LedgerUnavailable, Message: "Farecap took too long to create the batch. Try again.", Cause: err}
	}
	return g.noteProgress(ctx, d.providerBatch, object)
}

func (g *Gateway) beatWhileSubmitting(ctx context.Context, key string) {
	s := g.config.Store
	for beats := time.Tick(submitBeat); ; {
		select {
		case <-ctx.Done():
			return
		case <-beats: // A beat that fails leaves five more before it matters.
			s.Write.WithContext(ctx).Table(batchesTable).Where("key = ? AND submitting <> 0", key).Update("submitting", s.Clock.Now())
		}
	}
}

// discardBatch forgets a batch that the provider never got, and gives its hold back.
func (g *Gateway) discardBatch(ctx context.Context, b *providerBatch, api providerAPI) error {
	b.deleteSentFile(ctx, api)
	return g.config.Ledger.EndBatch(ctx, b.held(), func(tx *gorm.DB) error {
		return errors.Join(tx.Where("batch = ?", b.Key).Delete(&providerBatchLine{}).Error, tx.Delete(b).Error)
	})
}

func (b *providerBatch) deleteSentFile(ctx context.Context, api providerAPI) {
	if b.SentFile != "" && api.gateway != nil {
		_, _ = api.ask(ctx, http.MethodDelete, api.filePath(b.SentFile)) // Else the provider deletes it after 30 days.
	}
}
