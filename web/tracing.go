package web

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/farecap/farecap/internal/tracing"
)

type tracingArea struct{ Tracing *tracing.Service }

func (a *App) openTracing(ctx context.Context) error {
	a.Tracing = tracing.Start(ctx, a.Config.Tracing)
	countSpans := func(result string, count func() int64) {
		options := prometheus.CounterOpts{Name: "spans_total", Help: "Spans that were sent to the collector, by result.", ConstLabels: prometheus.Labels{"result": result}}
		a.metrics.factory.NewCounterFunc(options, func() float64 { return float64(count()) })
	}
	countSpans("exported", func() int64 { return a.Tracing.Status().Exported })
	countSpans("failed", func() int64 { return a.Tracing.Status().Failed })
	return nil
}
