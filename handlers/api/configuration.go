package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/farecap/farecap/configfile"
)

const configurationTag = "Configuration"

type fileToApply struct {
	File      string            `json:"file" doc:"The YAML, as GET /configuration gives it"`
	Variables map[string]string `json:"variables,omitzero" doc:"The values of the file's variables. The server's own environment is never read"`
	DryRun    bool              `json:"dry_run,omitzero" doc:"Report the difference, without changing anything"`
}

type exportedFile struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

// AddConfiguration adds the calls that export and apply the configuration file.
func (a *API) AddConfiguration(service *configfile.Service) {
	export := a.operation(Op{
		Route: "GET /configuration", ID: "export-configuration", Tag: configurationTag, Admin: true,
		Summary: "Export providers, models, plans and webhooks as YAML, without their secrets",
	})
	export.Responses["200"] = &huma.Response{
		Description: "A YAML file", Content: map[string]*huma.MediaType{configfile.MediaType: {Schema: &huma.Schema{Type: huma.TypeString}}},
	}
	huma.Register(a.huma, export, func(ctx context.Context, _ *None) (*exportedFile, error) {
		from := ctx.Value(callerKey{}).(caller)
		text, err := service.Export(ctx, from.actor)
		if err != nil {
			return nil, problemOf(from.writer, from.request, err)
		}
		return &exportedFile{ContentType: configfile.MediaType, Body: text}, nil
	})

	apply := Op{
		Route: "POST /configuration/apply", ID: "apply-configuration", Tag: configurationTag, Admin: true, BodyLimit: 2 * configfile.MaxBytes,
		Summary: "Apply a configuration file, all or nothing, and report the difference",
	}
	Handle(a, apply, func(ctx context.Context, r Request[None, fileToApply]) (configfile.Report, error) {
		variable := func(name string) string { return r.Body.Variables[name] }
		return service.Apply(ctx, r.Actor, []byte(r.Body.File), configfile.Options{Variable: variable, DryRun: r.Body.DryRun})
	})
}
