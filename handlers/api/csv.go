package api

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/farecap/farecap/internal/download"
	"github.com/farecap/farecap/reports"
)

// handleCSV adds a call that answers with a file of that name.
func handleCSV[Params any](a *API, op Op, name string, handler func(context.Context, Request[Params, None]) (reports.Export, error)) {
	operation := a.operation(op)
	operation.Responses["200"] = &huma.Response{
		Description: "A CSV file", Content: map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}
	huma.Register(a.huma, operation, func(ctx context.Context, params *Params) (*huma.StreamResponse, error) {
		from := ctx.Value(callerKey{}).(caller)
		export, err := handler(ctx, Request[Params, None]{Actor: from.actor, Terms: from.terms, Params: *params})
		if err != nil {
			return nil, problemOf(from.writer, from.request, err)
		}
		return &huma.StreamResponse{Body: func(huma.Context) {
			if err := download.CSV(from.writer, name, export); err != nil {
				slog.Warn("an export was interrupted", "route", op.Route, "error", err)
				panic(http.ErrAbortHandler)
			}
		}}, nil
	})
}
