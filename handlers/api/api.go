// Package api is the JSON API. Each call parses, asks one service, and renders.
package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/notify"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
)

// Prefix starts the path of every call.
const Prefix = "/api/v1"

// Config is what the API's own calls use. Other areas bring their services when they add theirs.
type Config struct {
	Auth      *auth.Service
	Catalog   *catalog.Catalog
	Tenants   *tenants.Service
	Ledger    *ledger.Ledger
	Reports   *reports.Service
	Gateway   *gateway.Gateway
	Approvals *approvals.Service
	Email     *email.Service
	Mailer    *auth.Mailer
	Notify    *notify.Service
	// PublicURL starts the links that the API makes.
	PublicURL *url.URL
}

// API is the http.Handler for everything under Prefix. Add every call before it serves.
type API struct {
	Config
	// WorkflowResult, if set, gives what a workflow's run has made, for an actor that may read the run.
	WorkflowResult func(context.Context, models.Actor, *models.Terms, reports.Run) (*WorkflowResult, error)

	mux     *http.ServeMux
	huma    huma.API
	schemas *schemas
	// resources are by path.
	resources map[string]*resource
}

// New makes the API, with the calls for accounts and runs.
func New(config Config) *API {
	a := &API{Config: config, mux: http.NewServeMux(), schemas: newSchemas(), resources: map[string]*resource{}}
	a.huma = humago.NewWithPrefix(a.mux, Prefix, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "Farecap", Version: "1", Description: overview},
			Components: &huma.Components{
				Schemas:         a.schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"key": {}}},
		},
		Formats:                      map[string]huma.Format{jsonType: jsonFormat, "json": jsonFormat},
		DefaultFormat:                jsonType,
		RejectUnknownQueryParameters: true,
		Transformers:                 []huma.Transformer{restateProblem},
	})
	a.mux.HandleFunc("GET "+Prefix+"/openapi.json", a.serveDocument)
	a.mux.HandleFunc(anyPath, a.serveUnknown)
	for _, add := range []func(){
		a.addProviders, a.addModels, a.addPlans, a.addTenants, a.addPolicy, a.addControls, a.addKeys, a.addPeople, a.addRuns, a.addSpend, a.addHolds, a.addWhatIf,
		a.addUsers, a.addApprovals, a.addUsage, a.addFeed, a.addBrowserOrigins, a.addSSO, a.addEmail,
	} {
		add()
	}
	return a
}

const overview = "Dollars and risk units are decimal strings; numbers are accepted too. PUT creates a resource, or changes the " +
	"fields that it names, and null resets one. It also takes what its GET answers. An unknown field is an error. Errors are RFC 9457 problems with a code."

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if a.allowBrowsers(w, r) {
		return
	}
	// Many models' names have a slash, and no call has a longer path than a model's own.
	if name, found := strings.CutPrefix(r.URL.Path, modelsPath); found && strings.Contains(name, "/") {
		r = r.Clone(r.Context())
		r.URL.RawPath = modelsPath + url.PathEscape(name)
	}
	a.mux.ServeHTTP(w, r)
}

func (a *API) serveDocument(w http.ResponseWriter, r *http.Request) {
	document, err := a.huma.OpenAPI().MarshalJSON()
	if err != nil {
		writeProblem(w, problemOf(w, r, err))
		return
	}
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write(document)
}

const (
	anyPath    = "/"
	modelsPath = Prefix + "/models/"
)

func (a *API) serveUnknown(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete} {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != anyPath {
			allowed = append(allowed, method)
		}
	}
	problem := problemOf(w, r, models.Errorf(models.NotFound, "There is no such endpoint. %s/openapi.json lists them all. Write a slash in a name as %%2F.", Prefix))
	if len(allowed) > 0 {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		problem = newProblem(http.StatusMethodNotAllowed, models.InvalidRequest, "This path takes "+strings.Join(allowed, ", ")+".")
	}
	writeProblem(w, problem)
}
