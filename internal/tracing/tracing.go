// Package tracing sends OpenTelemetry spans to a collector in the background, and keeps track of how that goes.
package tracing

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// flushTimeout is the longest that a collector can delay a shutdown.
const flushTimeout = 5 * time.Second

// Service is one node's tracing.
type Service struct {
	// Tracer is nil when tracing is off.
	Tracer   trace.Tracer
	provider *sdktrace.TracerProvider
	exporter *watchedExporter
}

// Start never waits for the collector, and never fails: what it can't use becomes the Problem of its Status.
func Start(ctx context.Context, config Config) *Service {
	s := &Service{exporter: &watchedExporter{}}
	problem := config.Problem
	if config.Endpoint != nil {
		if err := s.connect(ctx, config); err != nil {
			problem = "The exporter could not be set up: " + err.Error()
		}
	}
	if problem != "" {
		slog.Warn("tracing is off", "problem", problem)
		s.exporter.status.Problem = problem
	}
	return s
}

func (s *Service) connect(ctx context.Context, config Config) (err error) {
	// Later options win, so the environment can rename the service. A malformed attribute leaves the others usable.
	described, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("farecap")), resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil && !errors.Is(err, resource.ErrPartialResource) {
		return err
	}
	endpoint := config.Endpoint.String()
	if config.Protocol == grpc {
		s.exporter.SpanExporter, err = otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(endpoint))
	} else {
		s.exporter.SpanExporter, err = otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint))
	}
	if err != nil {
		return err
	}
	s.exporter.status = Status{Enabled: true, Endpoint: endpoint, Protocol: config.Protocol}
	s.provider = sdktrace.NewTracerProvider(sdktrace.WithResource(described), sdktrace.WithBatcher(s.exporter))
	s.Tracer = s.provider.Tracer("github.com/farecap/farecap", trace.WithSchemaURL(semconv.SchemaURL))
	return nil
}

// Close sends the spans that are still queued, and gives up after flushTimeout.
func (s *Service) Close() {
	if s.provider == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := s.provider.Shutdown(ctx); err != nil {
		slog.Warn("the last spans could not be sent", "error", err)
	}
}
