// Package monitoring_test checks what Farecap gives to monitoring systems: its spans, and the metrics of its dashboard and rules.
package monitoring_test

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/farecap/farecap/internal/tracing"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// collector receives OTLP, with the protocol's own messages and gRPC service.
type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	url string

	mu    sync.Mutex
	spans []span
	// everything is the text of all that was sent, and apiKey the latest value of that HTTP header.
	everything, apiKey string
}

// span has the attributes of a span and of its resource as text, beside its name, kind, status and parent.
type span map[string]string

func startCollector(t *testing.T, protocol string) *collector {
	c := &collector{}
	if protocol != "grpc" {
		server := httptest.NewServer(c)
		t.Cleanup(server.Close)
		c.url = server.URL
		return c
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	server := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	c.url = "http://" + listener.Addr().String()
	return c
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collectorpb.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		http.Error(w, "not an export of traces", http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	c.apiKey = r.Header.Get("Api-Key")
	c.mu.Unlock()
	_, _ = c.Export(r.Context(), &request)
}

func (c *collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.everything += prototext.Format(request)
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, received := range scope.GetSpans() {
				c.spans = append(c.spans, flatten(resource, received))
			}
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func flatten(resource *tracepb.ResourceSpans, received *tracepb.Span) span {
	flat := span{
		"name": received.GetName(), "kind": received.GetKind().String(), "status": received.GetStatus().GetCode().String(),
		"trace": hex.EncodeToString(received.GetTraceId()), "parent": hex.EncodeToString(received.GetParentSpanId()),
	}
	for _, attribute := range append(resource.GetResource().GetAttributes(), received.GetAttributes()...) {
		flat[attribute.GetKey()] = textOf(attribute.GetValue())
	}
	return flat
}

func textOf(value *commonpb.AnyValue) string {
	switch typed := value.GetValue().(type) {
	case *commonpb.AnyValue_IntValue:
		return strconv.FormatInt(typed.IntValue, 10)
	case *commonpb.AnyValue_DoubleValue:
		return strconv.FormatFloat(typed.DoubleValue, 'f', -1, 64)
	case *commonpb.AnyValue_BoolValue:
		return strconv.FormatBool(typed.BoolValue)
	case *commonpb.AnyValue_ArrayValue:
		return textOf(typed.ArrayValue.GetValues()[0])
	}
	return value.GetStringValue()
}

// inTrace returns the spans of one trace so far.
func (c *collector) inTrace(id string) (found []span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, received := range c.spans {
		if received["trace"] == id {
			found = append(found, received)
		}
	}
	return found
}

// sendingTo sets the environment so that a server in this process exports at once.
func sendingTo(t *testing.T, url string) func(*web.Config) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "5")
	return func(config *web.Config) { config.Tracing = tracing.ReadEnv(os.Getenv) }
}
