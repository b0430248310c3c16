package web

import (
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/handlers"
	"github.com/farecap/farecap/handlers/api"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/models"
)

// The gateway, the API and the panel have separate limits, so that no crowd at the panel keeps a model call out.
const gatewayRequests = 20_000

var (
	apiCapacity   = admission.Size{Requests: 4000, Bytes: 256 << 20}
	panelCapacity = admission.Size{Requests: 1000, Bytes: 256 << 20}
)

// maxCountedBodyBytes is the most that a body counts for at the API and the panel, which read no further.
const maxCountedBodyBytes = 16 << 20

// decodedMemory is what a body takes at the API and the panel, where a list of tiny values decodes to structs many
// times its size. A larger body is a file or a long text.
func decodedMemory(size int64) int64 { return 32*min(size, 1<<20) + 4*size }

// admissionGate is one way into the server.
type admissionGate struct {
	limiter *admission.Limiter
	largest int64
	// party is not ok for a request that will be refused unread.
	party  func(echo.Context) (party admission.Party, ok bool)
	refuse func(echo.Context, *models.Error) error
}

// shareFairly keeps one tenant's burst from taking the memory that others need.
func (a *App) shareFairly() echo.MiddlewareFunc {
	// A lone tenant may have half, which must fit the largest request.
	forCalls := admission.Size{Requests: gatewayRequests, Bytes: max(a.Config.GatewayMemory, 2*gateway.RequestMemory(a.Config.MaxBody))}
	calls := &admissionGate{admission.New(forCalls, gateway.BodyMemory), a.Config.MaxBody, a.partyByKey, refuseCall}
	requests := &admissionGate{admission.New(apiCapacity, decodedMemory), maxCountedBodyBytes, a.partyByKey, refuseRequest}
	pages := &admissionGate{admission.New(panelCapacity, decodedMemory), maxCountedBodyBytes, a.partyBySession, refusePage}
	a.metrics.gauge("open_calls", "Requests that are open at the gateway.", func() float64 { return float64(calls.limiter.Used().Requests) })
	a.metrics.gauge("open_call_bytes", "The memory that is set aside for those requests.", func() float64 { return float64(calls.limiter.Used().Bytes) })
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			switch c.Path() {
			case "/v1/*":
				return calls.admit(c, next)
			case api.Prefix + "/*":
				return requests.admit(c, next)
			case "/healthz", "/metrics":
				return next(c)
			default:
				return pages.admit(c, next)
			}
		}
	}
}

func (d *admissionGate) admit(c echo.Context, next echo.HandlerFunc) error {
	party, ok := d.party(c)
	if !ok {
		return next(c)
	}
	request := c.Request()
	ticket, err := d.limiter.Enter(party, min(max(request.ContentLength, 0), d.largest))
	if err != nil {
		c.Response().Header().Set("Retry-After", "1")
		return d.refuse(c, models.AsError(err))
	}
	defer ticket.Leave()
	if request.ContentLength != 0 {
		counted := *request // The server goes by its own request's body to finish the exchange.
		counted.Body = &admission.Body{ReadCloser: request.Body, Ticket: ticket}
		c.SetRequest(&counted)
	}
	return next(c)
}

// partyByKey returns a service key a share for each tenant that it names.
func (a *App) partyByKey(c echo.Context) (admission.Party, bool) {
	request := c.Request()
	actor, err := a.Auth.Authenticate(request.Context(), auth.KeyIn(request.Header))
	party := admission.Party{TenantID: actor.TenantID}
	if actor.Kind == models.ServiceKey {
		party.Name = request.Header.Get("Farecap-Tenant")
		if rest, ok := strings.CutPrefix(request.URL.Path, api.Prefix+"/tenants/"); ok {
			party.Name, _, _ = strings.Cut(rest, "/")
		}
	}
	return party, err == nil
}

// partyBySession tells strangers apart by their address.
func (a *App) partyBySession(c echo.Context) (admission.Party, bool) {
	if token := handlers.SessionToken(c.Request()); token != "" {
		if actor, err := a.Auth.SessionActor(c.Request().Context(), token); err == nil {
			return admission.Party{TenantID: actor.TenantID}, true
		}
	}
	return admission.Party{Name: c.RealIP()}, true
}

func refuseCall(c echo.Context, refusal *models.Error) error {
	gateway.Refuse(c.Response(), c.Request(), refusal)
	return nil
}

func refuseRequest(c echo.Context, refusal *models.Error) error {
	api.Refuse(c.Response(), c.Request(), refusal)
	return nil
}

func refusePage(c echo.Context, refusal *models.Error) error {
	return c.String(refusal.Code.Status(), refusal.Message+"\n")
}
