package gateway_test

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeplatform"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func TestAHundredImageCallsAtOnceStayUnderTheCap(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Chat, `{"markup_percent":25,"policy":{"max_usd_per_run":"1"}}`)
	r.PutModel("painter", `{"provider":"fake","image_usd":"0.04"}`)
	var calls sync.WaitGroup
	var answered, refused atomic.Int64
	for range 100 {
		calls.Go(func() {
			switch got, _ := r.Caller.Try(http.MethodPost, "/v1/images/generations", `{"model":"painter","prompt":"A fox"}`, "Farecap-Run", "r"); got.Status {
			case http.StatusOK:
				answered.Add(1)
			case http.StatusPaymentRequired:
				refused.Add(1)
			}
		})
	}
	calls.Wait()
	testkit.Equal(t, "answered, refused and sent", []int64{answered.Load(), refused.Load(), int64(platform.Count("POST /v1/images"))}, []int64{20, 80, 20})
	testkit.Equal(t, "charge", r.Run("r").Charge, budget.Dollar)
	entries := r.API(http.MethodGet, "/tenants/acme/runs/r/entries", "")
	testkit.Equal(t, "images of an entry", entries.Text("items.0.images"), "1")
	has(t, r.API(http.MethodGet, "/tenants/acme/entries.csv", "").Body, ",images,characters,audio_seconds,requests", ",1,0,0,0")
	has(t, r.API(http.MethodGet, "/tenants/acme/runs.csv", "").Body, ",images,characters,audio_seconds,requests", ",20,0,0,0")
}

func TestGeminiEmbeddingsArePriced(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Gemini, `{}`)
	r.PutModel("embedder", `{"provider":"fake","upstream_model":"embed-1","input_usd":"1"}`)
	platform.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"embedding":{"values":[0.5]},"usageMetadata":{"promptTokenCount":3}}`)
	})
	got := r.Caller.Do(http.MethodPost, "/v1beta/models/embedder:embedContent", `{"content":{"parts":[{"text":"Hello there"}]}}`)
	testkit.Equal(t, "embedding in "+got.Body, got.Text("embedding.values.0"), "0.5")
	testkit.Equal(t, "sent", platform.Count("POST /v1beta/models/embed-1:embedContent"), 1)
	testkit.Equal(t, "booked", r.Booked(), []string{"embedder 0.000003"})
}

func TestGeminisImagesArePricedAndNeverFree(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Gemini, `{}`)
	r.PutModel("painter", `{"provider":"fake","input_usd":"1","output_usd":"2","image_usd":"0.04","max_output_tokens":2000}`)
	r.PutModel("writer", `{"provider":"fake","input_usd":"1","output_usd":"2","max_output_tokens":2000}`)
	platform.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"candidates":[{"content":{"role":"model","parts":[{"inlineData":{"mimeType":"image/png","data":"AAAA"}}]},"finishReason":"STOP"}],`+
			`"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":1000}}`)
	})
	r.Caller.Do(http.MethodPost, "/v1beta/models/painter:generateContent", `{"contents":[{"parts":[{"text":"A fox"}]}]}`)
	testkit.Equal(t, "booked", r.Booked(), []string{"painter 0.04201"})

	chat := func(model string) int {
		return r.Caller.Do(http.MethodPost, "/v1/chat/completions", `{"model":"`+model+`","messages":[{"role":"user","content":"A fox"}]}`, "Farecap-Run", "r").Status
	}
	testkit.Equal(t, "a model that draws, through Chat", chat("painter"), http.StatusBadRequest)
	testkit.Equal(t, "a model that draws unexpectedly", chat("writer"), http.StatusBadGateway)
	run := r.Run("r")
	testkit.Equal(t, "charge, unconfirmed", []budget.Money{run.Charge, run.Unconfirmed}, []budget.Money{0, testkit.USD("0.00201")})
}

func TestAKeyForOneRunCannotReadStoredResponses(t *testing.T) {
	r := gatewaytest.Start(t, wire.Responses, `{}`)
	id := r.Call(`{"model":"S","input":"Hi","max_output_tokens":100}`).Text("id")
	confined := r.NewKey(`{"kind":"run","tenant":"acme","run":"another"}`)
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		t.Run(method, func(t *testing.T) {
			testkit.Equal(t, "status", confined.Do(method, "/v1/responses/"+id, "").Status, http.StatusForbidden)
		})
	}
}

func TestAToolsPriceIsBookedWhenAReplyCallsIt(t *testing.T) {
	r := gatewaytest.Start(t, wire.Chat, `{"policy":{"max_usd_per_run":"1","tool_costs":{"search":{"price_usd":"0.6"}}}}`)
	r.Provider.Always(fakeprovider.Reply{Calls: []wire.ToolCall{{Name: "search", Arguments: "{}"}}})
	const ask = `{"model":"S","max_tokens":100,"messages":[{"role":"user","content":"Hi"}],"tools":[{"type":"function","function":{"name":"search"}}]}`
	testkit.Equal(t, "first calls", r.Call(ask).Text("choices.0.message.tool_calls.#"), "1")
	testkit.Equal(t, "second calls", r.Call(ask).Get("choices.0.message.tool_calls.#").Int(), 0)
	testkit.Equal(t, "entries", len(r.Entries()), 3)
	testkit.Equal(t, "the tool's charge", r.Entries()[0].Charge, testkit.USD("0.6"))
}

func uploadFile(client *apptest.Client, content string, headers ...string) apptest.Response {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("purpose", "batch") // A buffer takes any write.
	file, _ := form.CreateFormFile("file", "in.jsonl")
	fmt.Fprint(file, content)
	_ = form.Close()
	return client.Do(http.MethodPost, "/v1/files", body.String(), append(headers, "Content-Type", form.FormDataContentType())...)
}

// startBatch sends a batch whose lines each cost $0.003 at most.
func startBatch(client *apptest.Client, lines int) apptest.Response {
	var content strings.Builder
	for line := range lines {
		fmt.Fprintf(&content, `{"custom_id":"l%d","method":"POST","url":"/v1/chat/completions","body":{"model":"B","max_tokens":400,"messages":[{"role":"user","content":"Hi"}]}}`+"\n", line)
	}
	return client.Do(http.MethodPost, "/v1/batches", batchOf(uploadFile(client, content.String()).Text("id")), "Farecap-Run", "r")
}

func batchOf(file string) string {
	return `{"input_file_id":"` + file + `","endpoint":"/v1/chat/completions","completion_window":"24h"}`
}

func addBatchModel(r *gatewaytest.Rig) {
	r.PutModel("B", `{"provider":"fake","input_usd":0,"output_usd":15,"context_window":200000,"max_output_tokens":64000}`)
	r.Provider.Always(fakeprovider.Reply{Text: "Done.", Usage: &budget.Usage{Input: 10, Output: 400}})
}

func pollBatch(t *testing.T, r *gatewaytest.Rig) {
	t.Helper()
	var key string
	testkit.Must(t, r.Store.Read.Table("provider_batches").Select("key").Scan(&key).Error)
	_, err := r.Gateway.PollBatch(t.Context(), jobs.Job{Kind: gateway.ProviderBatchJob, Key: key})
	testkit.Must(t, err)
}

func TestABatchsLineIsNeverTranslated(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Chat, `{}`)
	addBatchModel(r)
	r.API(http.MethodPut, "/providers/fake", `{"vendor":"openai"}`)
	r.PutModel("B", `{"upstream_model":"gpt-6-luna"}`)
	r.API(http.MethodPut, "/tenants/acme/policy", `{"routes":{"draft":{"models":["B"]}}}`)
	const line = `{"custom_id":"l","method":"POST","url":"/v1/chat/completions","body":{"model":"draft","temperature":0,"messages":[{"role":"user","content":"Hi"}]}}`
	created := r.Caller.Do(http.MethodPost, "/v1/batches", batchOf(uploadFile(r.Caller, line).Text("id")))
	testkit.Equal(t, created.Body, created.Status, http.StatusOK)
	platform.Answer(1)
	has(t, string(r.Provider.Last().Body()), `"temperature":0`, `"messages"`)
}

func TestATenantCannotReachAnothersFileOrBatch(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Chat, `{}`)
	addBatchModel(r)
	batch := startBatch(r.Caller, 1)
	file := batch.Text("input_file_id")
	use := `{"model":"B","max_tokens":10,"messages":[{"role":"user","content":[{"type":"file","file":{"file_id":"` + file + `"}}]}]}`
	testkit.Equal(t, "its own use", r.Call(use).Status, http.StatusOK)
	before := platform.Count("DELETE") + platform.Count("POST")
	for _, other := range []*apptest.Client{r.AddTenant("other", "{}"), r.WithKey(auth.KeyRequest{Kind: auth.ServiceKey})} {
		for request, status := range map[string]int{
			"GET /v1/files/" + file: 404, "GET /v1/files/" + file + "/content": 404, "DELETE /v1/files/" + file: 404,
			"GET /v1/batches/" + batch.Text("id"): 404, "POST /v1/batches/" + batch.Text("id") + "/cancel": 404,
			"POST /v1/batches " + batchOf(file): 404, "POST /v1/chat/completions " + use: 403, "GET /v1/files": 200, "GET /v1/batches": 200,
		} {
			parts := strings.SplitN(request+" ", " ", 3)
			got := other.Do(parts[0], parts[1], parts[2], "Farecap-Tenant", "other")
			testkit.Equal(t, request, []int64{int64(got.Status), got.Get("data.#").Int()}, []int64{int64(status), 0})
		}
	}
	testkit.Equal(t, "changes at the provider", platform.Count("DELETE")+platform.Count("POST"), before)
	testkit.Equal(t, "its own batches", r.Caller.Do(http.MethodGet, "/v1/batches", "").Text("data.#"), "1")
}

func TestATenantCannotReachAnothersFileOrBatchAtAnthropic(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Messages, `{}`)
	addBatchModel(r)
	version := []string{"Anthropic-Version", "2023-06-01"}
	file := uploadFile(r.Caller, "Notes", version...).Text("id")
	batch := "/v1/messages/batches/" + startMessageBatch(r.Caller, 1).Text("id")
	platform.Answer(1)
	pollBatch(t, r)
	use := `{"model":"B","max_tokens":10,"messages":[{"role":"user","content":[{"type":"document","source":{"type":"file","file_id":"` + file + `"}}]}]}`
	testkit.Equal(t, "its own use and results", []int{r.Call(use).Status, r.Caller.Do(http.MethodGet, batch+"/results", "").Status}, []int{200, 200})

	other := r.AddTenant("other", "{}")
	before := platform.Count("")
	for request, status := range map[string]int{
		"GET /v1/files/" + file: 404, "GET /v1/files/" + file + "/content": 404, "DELETE /v1/files/" + file: 404, "GET /v1/files": 200,
		"GET " + batch: 404, "GET " + batch + "/results": 404, "POST " + batch + "/cancel": 404, "DELETE " + batch: 404, "GET /v1/messages/batches": 200,
		"POST /v1/messages " + use: 403, `POST /v1/messages/batches {"requests":[{"custom_id":"a","params":` + use + `}]}`: 403,
	} {
		parts := strings.SplitN(request+" ", " ", 3)
		got := other.Do(parts[0], parts[1], parts[2], version...)
		testkit.Equal(t, request, []int64{int64(got.Status), got.Get("data.#").Int()}, []int64{int64(status), 0})
	}
	testkit.Equal(t, "requests to the provider", platform.Count(""), before)
}

func TestAnAdminsOwnUnitPricesAreCharged(t *testing.T) {
	r, _ := gatewaytest.StartPlatform(t, wire.Chat, `{}`)
	r.Provider.Always(fakeprovider.Reply{Text: "Done.", Usage: &budget.Usage{Input: 100, Output: 100}})
	r.PutModel("reader", `{"provider":"fake","character_usd":"20"}`)
	r.PutModel("listener", `{"provider":"fake","minute_usd":"0.06"}`)
	r.PutModel("searcher", `{"provider":"fake","input_usd":"1","output_usd":"10","request_usd":"0.005"}`)
	r.Caller.Do(http.MethodPost, "/v1/audio/speech", `{"model":"reader","voice":"alloy","input":"Grüße"}`)
	recording := "--b\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nlistener\r\n" +
		"--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.wav\"\r\n\r\n" + string(fakeplatform.WAV(30)) + "\r\n--b--\r\n"
	r.Caller.Do(http.MethodPost, "/v1/audio/transcriptions", recording, "Content-Type", "multipart/form-data; boundary=b")
	r.Call(`{"model":"searcher","max_tokens":100,"messages":[{"role":"user","content":"Hi"}]}`)
	testkit.Equal(t, "booked", r.Booked(), []string{"reader 0.0001", "listener 0.03", "searcher 0.0061"})
	var units budget.Quantities
	for _, entry := range r.Entries() {
		units.Add(entry.Quantities)
	}
	testkit.Equal(t, "units", units, budget.Quantities{Characters: 5, AudioSeconds: 30, Requests: 1})
}

func TestStorageIsLimitedUntilAFileIsDeleted(t *testing.T) {
	r, _ := gatewaytest.StartPlatform(t, wire.Chat, `{"file_storage_mib":1}`)
	large := strings.Repeat("x", 600<<10)
	first := uploadFile(r.Caller, large)
	testkit.Equal(t, "second", uploadFile(r.Caller, large).Status, http.StatusRequestEntityTooLarge)
	r.Caller.Do(http.MethodDelete, "/v1/files/"+first.Text("id"), "")
	testkit.Equal(t, "after a deletion", uploadFile(r.Caller, large).Status, http.StatusOK)
}

func TestABatchThatDoesNotFitSaysHowManyLinesWould(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Chat, `{"policy":{"max_usd_per_run":"0.01"}}`)
	addBatchModel(r)
	got := startBatch(r.Caller, 5)
	if got.Status != http.StatusPaymentRequired || !strings.Contains(got.Body, "The first 3 of the batch's 5 lines would fit") {
		t.Errorf("got %d %s", got.Status, got.Body)
	}
	testkit.Equal(t, "sent", platform.Count("POST /v1/batches"), 0)
}

func TestABatchIsHeldAcrossAPeriodsEndAndCancelledByAStop(t *testing.T) {
	clock := testkit.NewClock("2027-03-31T23:00:00Z")
	r, platform := gatewaytest.StartPlatform(t, wire.Chat, `{}`, func(config *web.Config) { config.Store.Clock = clock.Now })
	addBatchModel(r)
	testkit.Equal(t, "status", startBatch(r.Caller, 5).Status, http.StatusOK)
	platform.Answer(2)
	clock.Advance(2 * time.Hour)
	testkit.Equal(t, "held", r.API(http.MethodGet, "/tenants/acme/runs/r", "").Text("held_usd"), "0.015")
	r.API(http.MethodPost, "/tenants/acme/runs/r/stop", "")
	testkit.Eventually(t, "it is cancelled and booked", func() bool {
		pollBatch(t, r)
		return r.Holds() == 0
	})
	testkit.Equal(t, "booked", r.Booked(), []string{"B 0.003", "B 0.003"})
	testkit.Equal(t, "month", r.Entries()[0].At.Time().Month(), time.March)
}
