package gateway_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeplatform"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// startBatches has a clock that starts at the present, as the platform stamps its batches by the real one.
func startBatches(t *testing.T, protocol wire.Protocol) (*gatewaytest.Rig, *fakeplatform.Platform, *testkit.Clock) {
	clock := testkit.NewClock(time.Now().Format(time.RFC3339))
	r, platform := gatewaytest.StartPlatform(t, protocol, `{}`, func(config *web.Config) { config.Store.Clock = clock.Now })
	addBatchModel(r)
	return r, platform, clock
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func TestABatchThatCannotBeReadIsGivenUpAfterSevenDays(t *testing.T) {
	r, platform, clock := startBatches(t, wire.Chat)
	id := startBatch(r.Caller, 2).Text("id")
	platform.Intercept(unavailable)
	job := jobs.Job{Kind: gateway.ProviderBatchJob}
	testkit.Must(t, r.Store.Read.Table("provider_batches").Select("key").Scan(&job.Key).Error)

	clock.Advance(7*24*time.Hour - time.Minute)
	_, err := r.Gateway.PollBatch(t.Context(), job)
	testkit.Equal(t, "the poll fails", err != nil, true)
	testkit.Equal(t, "holds, a minute before", r.Holds(), 1)

	clock.Advance(2 * time.Minute)
	_, err = r.Gateway.PollBatch(t.Context(), job)
	testkit.Must(t, err)
	testkit.Equal(t, "holds", r.Holds(), 0)
	testkit.Equal(t, "entries", len(r.Entries()), 0)
	has(t, r.API(http.MethodGet, "/alerts", "").Body, "has given up on the batch "+id)
}

func TestAProviderWithAnOpenBatchIsDeletedOnlyByForce(t *testing.T) {
	r, _, _ := startBatches(t, wire.Chat)
	startBatch(r.Caller, 2)
	var named []string
	testkit.Must(t, r.Store.Read.Table("overrides").Pluck("name", &named).Error)
	for _, model := range named {
		r.API(http.MethodDelete, "/models/"+model+"?force=true", "")
	}
	has(t, r.Do(http.MethodDelete, "/api/v1/providers/fake", "").Body, "conflict", "open batches (1)")
	r.API(http.MethodDelete, "/providers/fake?force=true", "")
}

func startMessageBatch(client *apptest.Client, lines int) apptest.Response {
	requests := make([]string, lines)
	for line := range requests {
		requests[line] = `{"custom_id":"` + strings.Repeat("l", line+1) + `","params":{"model":"B","max_tokens":400,"messages":[{"role":"user","content":"Hi"}]}}`
	}
	return client.Do(http.MethodPost, "/v1/messages/batches", `{"requests":[`+strings.Join(requests, ",")+`]}`, "Farecap-Run", "r", "Anthropic-Version", "2023-06-01")
}

func TestABatchWhoseIDWasLost(t *testing.T) {
	for name, c := range map[string]struct {
		protocol wire.Protocol
		start    func(*apptest.Client, int) apptest.Response
		// created says that the provider made the batch before it failed.
		created bool
		want    []string
	}{
		"is found at OpenAI":            {wire.Chat, startBatch, true, []string{"B 0.003", "B 0.003"}},
		"is found at Anthropic":         {wire.Messages, startMessageBatch, true, []string{"B 0.003", "B 0.003"}},
		"is not at OpenAI, and ends":    {wire.Chat, startBatch, false, nil},
		"is not at Anthropic, and ends": {wire.Messages, startMessageBatch, false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r, platform, clock := startBatches(t, c.protocol)
			platform.Intercept(func(w http.ResponseWriter, request *http.Request, serve http.HandlerFunc) {
				if request.Method != http.MethodPost || !strings.HasSuffix(request.URL.Path, "/batches") {
					serve(w, request)
					return
				}
				if c.created {
					serve(httptest.NewRecorder(), request)
				}
				w.WriteHeader(http.StatusInternalServerError)
			})
			testkit.Equal(t, "status", c.start(r.Caller, 2).Status, http.StatusInternalServerError)
			pollBatch(t, r)
			testkit.Equal(t, "holds, while it may still be created", r.Holds(), 1)

			platform.Answer(2)
			clock.Advance(2 * time.Minute)
			pollBatch(t, r)
			testkit.Equal(t, "holds", r.Holds(), 0)
			testkit.Equal(t, "booked", r.Booked(), c.want)
		})
	}
}

func TestAClosedTenantsFilesAreDeletedAtTheirProvider(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Chat, `{}`)
	other := r.AddTenant("other", "{}")
	kept := uploadFile(other, "Theirs").Text("id")
	uploadFile(r.Caller, "One")
	uploadFile(r.Caller, "Two")

	platform.Intercept(unavailable)
	r.API(http.MethodPost, "/tenants/acme/close", "")
	testkit.Equal(t, "a sweep fails while the provider does", r.Gateway.Sweep(t.Context()) != nil, true)
	platform.Intercept(nil)
	testkit.Must(t, r.Gateway.Sweep(t.Context()))

	testkit.Equal(t, "files at the provider", platform.Files(), 1)
	var recorded []string
	testkit.Must(t, r.Store.Read.Table("provider_files").Pluck("id", &recorded).Error)
	testkit.Equal(t, "files on record", recorded, []string{kept})
	testkit.Equal(t, "the other tenant's file", other.Do(http.MethodGet, "/v1/files/"+kept+"/content", "").Body, "Theirs")
}
