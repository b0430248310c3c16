package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/strictjson"
)

// Op describes one call.
type Op struct {
	// Route is the method and the path under Prefix: "PUT /tenants/{tenant}/policy".
	Route string
	// ID names the call for generated clients, as "put-policy", and Tag groups it.
	ID, Tag, Summary string
	// Status is 200 if zero, or 204 for a call that answers None.
	Status int
	// Admin turns everyone else away before the body is read. The service checks all the same.
	Admin bool
	// Lookup says how the {tenant} of the path is found.
	Lookup Lookup
	// BodyLimit is in bytes, and 1 MiB if zero.
	BodyLimit int64
	SendBack  SendBack
}

// Lookup is a way to find the tenant that a path names.
type Lookup int

// The lookups.
const (
	// Existing answers 404 unless the actor can reach the tenant.
	Existing Lookup = iota
	// OnFirstUse also lets a service key with create_tenants make it.
	OnFirstUse
	// Skipped leaves it to the handler, unless the actor is confined to a tenant.
	Skipped
)

// None stands for no parameters, no body, or no answer.
type None struct{}

// Request is a call that has been authenticated and parsed. Params is a struct with huma's path and
// query tags, and Body is read strictly from JSON; an empty body is its zero value.
type Request[Params, Body any] struct {
	Actor models.Actor
	// Terms are those of the path's {tenant}, if it has one.
	Terms  *models.Terms
	Params Params
	Body   Body
}

// InTenant is the parameter of a path under /tenants/{tenant}. Embed it to add others.
type InTenant struct {
	Tenant string `path:"tenant" doc:"The tenant's id"`
}

// ByName is the parameter of a path that ends in {name}.
type ByName struct {
	Name string `path:"name" doc:"Write a slash in it as %2F"`
}

// Handle adds a call. An error from the handler becomes a problem with its code.
func Handle[Params, Body, Answer any](a *API, op Op, handler func(context.Context, Request[Params, Body]) (Answer, error)) {
	operation := a.operation(op)
	call := func(ctx context.Context, params *Params) (Answer, error) {
		from := ctx.Value(callerKey{}).(caller)
		answer, err := answerCall(ctx, a, op, from, *params, handler)
		if err != nil {
			return answer, problemOf(from.writer, from.request, err)
		}
		return answer, nil
	}
	if reflect.TypeFor[Answer]() == noneType {
		huma.Register(a.huma, operation, func(ctx context.Context, params *Params) (*None, error) {
			_, err := call(ctx, params)
			return nil, err
		})
	} else {
		huma.Register(a.huma, operation, func(ctx context.Context, params *Params) (*struct{ Body Answer }, error) {
			answer, err := call(ctx, params)
			return &struct{ Body Answer }{answer}, err
		})
	}
	a.document(operation, reflect.TypeFor[Body]())
	addToResource(a, op, handler)
}

// answerCall reads the body and calls the handler, unless the body is a GET's answer that changes nothing.
func answerCall[Params, Body, Answer any](ctx context.Context, a *API, op Op, from caller, params Params, handler func(context.Context, Request[Params, Body]) (Answer, error)) (answer Answer, err error) {
	body, err := readBody(from.writer, from.request, op.BodyLimit)
	if path, isPut := strings.CutPrefix(op.Route, "PUT "); isPut && err == nil {
		var unchanged any
		body, unchanged, err = sendBack(ctx, a, op, a.resources[path], Request[Params, None]{Actor: from.actor, Terms: from.terms, Params: params}, body)
		if unchanged != nil {
			answer, _ = unchanged.(Answer) // A PUT answers as its GET does, or with None.
			return answer, nil
		}
	}
	request := Request[Params, Body]{Actor: from.actor, Terms: from.terms, Params: params}
	if err == nil && body != nil {
		err = strictjson.Unmarshal(body, &request.Body)
	}
	if err != nil {
		return answer, err
	}
	return handler(ctx, request)
}

var noneType = reflect.TypeFor[None]()

func (a *API) operation(op Op) huma.Operation {
	method, path, _ := strings.Cut(op.Route, " ")
	return huma.Operation{
		Method: method, Path: path, OperationID: op.ID, Tags: []string{op.Tag}, Summary: op.Summary, DefaultStatus: op.Status,
		Responses: map[string]*huma.Response{"default": {
			Description: "A problem", Content: a.schemas.content(problemType, reflect.TypeFor[Problem]()),
		}},
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			request, writer := humago.Unwrap(ctx)
			from := caller{request: request, writer: writer}
			if err := a.admit(op, &from); err != nil {
				writeProblem(writer, problemOf(writer, request, err))
				return
			}
			next(huma.WithValue(ctx, callerKey{}, from))
		}},
	}
}

// document adds the body to the OpenAPI document after huma has taken the call. Had it known of the
// body, it would read it itself: through floats, and with secrets repeated in its errors.
func (a *API) document(operation huma.Operation, body reflect.Type) {
	item := a.huma.OpenAPI().Paths[operation.Path]
	if listed := map[string]*huma.Operation{http.MethodPut: item.Put, http.MethodPost: item.Post}[operation.Method]; listed != nil && body != noneType {
		listed.RequestBody = &huma.RequestBody{Content: a.schemas.content(jsonType, body)}
	}
}

type callerKey struct{}

type caller struct {
	actor   models.Actor
	terms   *models.Terms
	request *http.Request
	writer  http.ResponseWriter
}

// admit finds who is calling, and the tenant that the path names.
func (a *API) admit(op Op, from *caller) (err error) {
	ctx := from.request.Context()
	slug := from.request.PathValue("tenant")
	from.actor, err = a.Auth.Authenticate(ctx, auth.KeyIn(from.request.Header))
	if err != nil {
		return err
	}
	switch {
	case slug == "" || op.Lookup == Skipped && from.actor.TenantID == 0:
	case op.Lookup == OnFirstUse:
		from.terms, err = a.Tenants.ForCall(ctx, from.actor, slug)
	default:
		from.terms, err = a.Tenants.Find(ctx, from.actor, slug)
	}
	switch {
	case err != nil:
		return err
	case op.Admin:
		return from.actor.RequireAdmin()
	case from.actor.Kind == models.ReaderKey:
		return a.admitReader(op, from.request)
	}
	return nil
}
