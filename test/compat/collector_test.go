package compat

import (
	"context"
	"net/http"
	"os"
	"testing"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/farecap/farecap/internal/tracing"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// startCollector runs the OpenTelemetry Collector's OTLP receiver for one of its transports, "http" or "grpc".
func startCollector(t *testing.T, transport string) (url string, received *consumertest.TracesSink) {
	address := testkit.FreeAddress(t)
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	testkit.Must(t, confmap.NewFromStringMap(map[string]any{"protocols::" + transport + "::endpoint": address}).Unmarshal(config))
	received = new(consumertest.TracesSink)
	receiver, err := factory.CreateTraces(t.Context(), receivertest.NewNopSettings(factory.Type()), config, received)
	testkit.Must(t, err)
	testkit.Must(t, receiver.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { testkit.Must(t, receiver.Shutdown(context.Background())) })
	return "http://" + address, received
}

func TestTheOpenTelemetryCollectorTakesACallsSpan(t *testing.T) {
	const trace, parent = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	for transport, protocol := range map[string]string{"http": "http/protobuf", "grpc": "grpc"} {
		t.Run(transport, func(t *testing.T) {
			url, received := startCollector(t, transport)
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
			t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
			t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
			server := apptest.Start(t, func(config *web.Config) { config.Tracing = tracing.ReadEnv(os.Getenv) })
			server.API(http.MethodPut, "/tenants/acme", `{}`)
			answer := server.NewKey(`{"kind": "tenant", "tenant": "acme"}`).Do(http.MethodPost, "/v1/chat/completions",
				`{"model": "demo-small", "messages": [{"role": "user", "content": "Hello"}]}`,
				"traceparent", "00-"+trace+"-"+parent+"-01", "Farecap-Run", "job-1")
			server.Stop()

			if received.SpanCount() != 1 {
				t.Fatalf("got %d spans, want 1", received.SpanCount())
			}
			span := received.AllTraces()[0].ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
			testkit.Equal(t, "its name", span.Name(), "chat demo-small")
			testkit.Equal(t, "its trace", span.TraceID().String(), trace)
			testkit.Equal(t, "its parent", span.ParentSpanID().String(), parent)
			for name, want := range map[string]string{
				"farecap.tenant": "acme", "farecap.run": "job-1", "farecap.decision": "proceed",
				"farecap.charge_usd":         answer.Header.Get("Farecap-Charge-Usd"),
				"gen_ai.usage.output_tokens": answer.Text("usage.completion_tokens"),
			} {
				got, _ := span.Attributes().Get(name)
				testkit.Equal(t, name, got.AsString(), want)
			}
		})
	}
}
