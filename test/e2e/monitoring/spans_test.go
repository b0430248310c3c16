package monitoring_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
)

const (
	// private is in every prompt, answer and provider's error, and must be in no span.
	private    = "Rumpelstiltskin"
	parentSpan = "00f067aa0ba902b7"
	routes     = `"routes": {"best": {"models": ["S", "H"]}, "faq": {"models": ["H"], "cache_ttl_seconds": 60}}`
	plan       = `{"markup_percent": 100, "policy": {"max_usd_per_run": 1, ` + routes + `}}`
)

func traceID(number int) string { return fmt.Sprintf("%032x", number+1) }

func traceparent(number int) string { return "00-" + traceID(number) + "-" + parentSpan + "-01" }

func chat(model string, stream bool) string {
	return fmt.Sprintf(`{"model": %q, "max_tokens": 1000, "stream": %t, "user": %[3]q, "messages": [{"role": "user", "content": %[3]q}]}`, model, stream, private)
}

var answer = fakeprovider.Reply{Text: private, ID: "reply-1", Usage: &budget.Usage{Input: 30, CacheRead: 10, Output: 100}}

func (c *collector) awaitSpan(t *testing.T, number int) span {
	t.Helper()
	testkit.Eventually(t, "the span arrives", func() bool { return len(c.inTrace(traceID(number))) > 0 })
	return c.inTrace(traceID(number))[0]
}

func wantAttributes(t *testing.T, got, want span) {
	t.Helper()
	for name, value := range want {
		testkit.Equal(t, name, got[name], value)
	}
}

func TestEachCallIsASpan(t *testing.T) {
	collector := startCollector(t, "http")
	rig := gatewaytest.Start(t, wire.Chat, plan, sendingTo(t, collector.url))
	rig.PutModel("voice", `{"provider": "fake", "character_usd": "0.001"}`)
	const chatPath = "/v1/chat/completions"
	broken := answer
	broken.Drop = true
	broken.PauseAfter = 2
	tests := []struct {
		name, path, body string
		headers          []string
		// reply is the provider's first, in place of the usual answer.
		reply *fakeprovider.Reply
		want  span
	}{
		{name: "answered", path: chatPath, body: chat("S", false), headers: []string{"Farecap-Run", "job-1", "Farecap-Task", "triage"}, want: span{
			"name": "chat S", "status": "STATUS_CODE_UNSET", "service.name": "farecap", "error.type": "",
			"gen_ai.operation.name": "chat", "gen_ai.provider.name": "fake", "gen_ai.request.model": "S", "gen_ai.response.model": "S",
			"gen_ai.request.max_tokens": "1000", "gen_ai.conversation.id": "job-1", "gen_ai.response.finish_reasons": "stop", "server.address": "127.0.0.1",
			"gen_ai.usage.input_tokens": "30", "gen_ai.usage.cache_read.input_tokens": "10", "gen_ai.usage.output_tokens": "100",
			"farecap.tenant": "acme", "farecap.run": "job-1", "farecap.task": "triage", "farecap.decision": "proceed", "farecap.wait_ms": "0", "farecap.charge_usd": "0.003126",
		}},
		{name: "streamed", path: chatPath, body: chat("S", true), want: span{"gen_ai.request.stream": "true", "farecap.charge_usd": "0.003126", "gen_ai.conversation.id": ""}},
		{name: "translated", path: "/v1beta/models/H:generateContent", body: `{"contents": [{"parts": [{"text": "` + private + `"}]}]}`, want: span{
			"name": "generate_content H", "farecap.protocol": "gemini", "farecap.charge_usd": "0.000848",
		}},
		{name: "downgraded", path: chatPath, body: chat("best", false), headers: []string{"Farecap-Cap-Usd", "0.01"}, want: span{
			"name": "chat best", "gen_ai.response.model": "H", "farecap.decision": "downgrade",
		}},
		{name: "failed over", path: chatPath, body: chat("best", false), reply: &fakeprovider.Reply{Status: 500, Text: private}, want: span{
			"farecap.attempts": "2", "gen_ai.response.model": "H", "status": "STATUS_CODE_UNSET", "farecap.charge_usd": "0.000848",
		}},
		{name: "refused", path: chatPath, body: chat("S", false), headers: []string{"Farecap-Cap-Usd", "0.000001"}, want: span{
			"status": "STATUS_CODE_ERROR", "error.type": "budget_exceeded", "farecap.decision": "refused", "farecap.limit": "max_usd_per_run",
			"farecap.limit_subject": "run", "farecap.tenant": "acme", "farecap.charge_usd": "0", "gen_ai.provider.name": "farecap",
		}},
		{name: "the provider's error", path: chatPath, body: chat("H", false), reply: &fakeprovider.Reply{Status: 400, Text: private}, want: span{
			"status": "STATUS_CODE_ERROR", "error.type": "400", "farecap.charge_usd": "0",
		}},
		{name: "unreadable", path: chatPath, body: `{"` + private, want: span{"name": "chat", "error.type": "invalid_request"}},
		{name: "before the cache", path: chatPath, body: chat("faq", false), want: span{"farecap.decision": "proceed"}},
		{name: "cached", path: chatPath, body: chat("faq", false), want: span{"farecap.decision": "cached", "farecap.charge_usd": "0", "gen_ai.usage.output_tokens": ""}},
		{name: "speech", path: "/v1/audio/speech", body: `{"model": "voice", "voice": "a", "input": "` + private + `"}`, reply: &fakeprovider.Reply{Raw: "{}"}, want: span{
			"name": "speech voice", "gen_ai.output.type": "speech", "farecap.tenant": "acme", "farecap.attempts": "1",
		}},
		{name: "broken off", path: chatPath, body: chat("S", true), reply: &broken, want: span{"error.type": "provider_unreachable", "farecap.attempts": "1"}},
	}
	for number, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			first := len(rig.Provider.Calls())
			rig.Provider.Script(func(fakeprovider.Call) fakeprovider.Reply {
				if test.reply != nil && len(rig.Provider.Calls()) == first+1 {
					return *test.reply
				}
				return answer
			})
			response := rig.Caller.Do(http.MethodPost, test.path, test.body, append(test.headers, "traceparent", traceparent(number))...)
			got := collector.awaitSpan(t, number)
			wantAttributes(t, got, span{"parent": parentSpan, "kind": "SPAN_KIND_CLIENT"})
			wantAttributes(t, got, test.want)
			if charge := response.Header.Get("Farecap-Charge-Usd"); charge != "" {
				testkit.Equal(t, "the charge that the caller was told", got["farecap.charge_usd"], charge)
			}
		})
	}

	rig.Provider.Always(answer)
	rig.Call(chat("H", false), "traceparent", "not a traceparent")
	rig.Call(chat("H", false), "traceparent", strings.TrimSuffix(traceparent(99), "01")+"00")
	rig.As("fc_unknown").Do(http.MethodPost, chatPath, chat("H", false))
	rig.Stop()
	testkit.Equal(t, "spans, with one for the bad header, and none unsampled or for a stranger", len(collector.spans), len(tests)+1)
	testkit.Equal(t, "a span has private text", strings.Contains(collector.everything, private), false)
}

func TestASpanHasItsWait(t *testing.T) {
	collector := startCollector(t, "http")
	rig := gatewaytest.Start(t, wire.Chat, `{"policy": {"max_usd_per_run": "0.02"}}`, sendingTo(t, collector.url))
	gate := make(chan struct{})
	slow := answer
	slow.Until = gate
	rig.Provider.Always(slow)
	var calls sync.WaitGroup
	calls.Go(func() { rig.Call(chat("S", false), "Farecap-Run", "tight") })
	testkit.Eventually(t, "the first call is out", func() bool { return len(rig.Provider.Calls()) == 1 })
	var second apptest.Response
	calls.Go(func() { second = rig.Call(chat("S", false), "Farecap-Run", "tight", "traceparent", traceparent(0)) })
	testkit.Eventually(t, "the second waits", func() bool { return rig.Ledger.Waiting() == 1 })
	time.Sleep(5 * time.Millisecond) // So that the wait doesn't round to 0.
	close(gate)
	calls.Wait()
	testkit.Equal(t, "the wait that the caller was told", collector.awaitSpan(t, 0)["farecap.wait_ms"], second.Header.Get("Farecap-Waited-Ms"))
}

func TestAWorkflowsCallsAreUnderTheRequestThatStartedIt(t *testing.T) {
	collector := startCollector(t, "http")
	server := apptest.Start(t, sendingTo(t, collector.url))
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	server.API(http.MethodPut, "/tenants/acme/workflows/helper", `{"kind": "agent", "instructions": "Greet `+private+`."}`)
	run := server.Do(http.MethodPost, "/api/v1/tenants/acme/workflows/helper/runs", "", "traceparent", traceparent(0))
	wantAttributes(t, collector.awaitSpan(t, 0), span{
		"name": "chat agent", "parent": parentSpan, "farecap.protocol": "workflow", "farecap.tenant": "acme", "farecap.run": run.Text("id"), "farecap.decision": "proceed",
	})
	server.Stop()
	testkit.Equal(t, "a span has private text", strings.Contains(collector.everything, private), false)
}

func TestTheBinarySendsItsLastSpansAtShutdown(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			collector := startCollector(t, protocol)
			node := apptest.Serve(t, testkit.Database(t), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.url, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
				"OTEL_SERVICE_NAME=gateway", "OTEL_EXPORTER_OTLP_HEADERS=api-key=hunter2", "OTEL_BSP_SCHEDULE_DELAY=3600000")
			node.API(http.MethodPut, "/tenants/acme", `{}`)
			node.NewKey(`{"kind": "tenant", "tenant": "acme"}`).Do(http.MethodPost, "/v1/chat/completions", chat("demo-small", false), "traceparent", traceparent(0))
			testkit.Equal(t, "before", node.API(http.MethodGet, "/tracing", "").Text("[enabled,protocol,exported_spans]"), `[true,"`+protocol+`",0]`)
			testkit.Equal(t, "the exit code", node.Shutdown(), 0)
			wantAttributes(t, collector.awaitSpan(t, 0), span{"name": "chat demo-small", "service.name": "gateway"})
			testkit.Equal(t, "the HTTP header was sent", collector.apiKey == "hunter2", protocol != "grpc")
		})
	}
}

// The collector never answers while the calls are made, so a call that waited for it would hang the test.
func TestAStuckCollectorHoldsUpNoCall(t *testing.T) {
	const queueSize = 4
	release := make(chan struct{})
	stuck := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-release
		http.Error(w, "the API key is wrong", http.StatusUnauthorized)
	}))
	defer stuck.Close()
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", strconv.Itoa(queueSize))
	t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "3600000")
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
	rig := gatewaytest.Start(t, wire.Chat, plan, sendingTo(t, stuck.URL))
	for range 10 * queueSize {
		testkit.Equal(t, "a call", rig.Call(chat("H", false)).Status, http.StatusOK)
	}
	close(release)
	testkit.Eventually(t, "the failure is reported", func() bool { return rig.API(http.MethodGet, "/tracing", "").Get("failing").Bool() })
	testkit.Equal(t, "it has the collector's reason", strings.Contains(rig.API(http.MethodGet, "/tracing", "").Text("last_error"), "the API key is wrong"), true)
	rig.Stop()
}
