package web

import (
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/handlers"
	"github.com/farecap/farecap/handlers/api"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/models"
)

// The gateway, the API and the panel have separate limits, so that no crowd at the panel keeps a model call out.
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
	// party is not ok for a request that will be refused unread.
	party  func(echo.Context) (party admission.Party, ok bool)
	refuse func(echo.Context, *models.Error) error
}

// shareFairly keeps one tenant's burst from taking the memory that others need. The gateway does the same for itself.
func (a *App) shareFairly() echo.MiddlewareFunc {
	requests := &admissionGate{admission.New(apiCapacity, decodedMemory), a.partyByKey, a.refuseRequest}
	pages := &admissionGate{admission.New(panelCapacity, decodedMemory), a.partyBySession, refuseInText}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			switch c.Path() {
			case api.Prefix + "/*":
				return requests.admit(c, next)
			case "/v1/*", "/v1beta/*", "/healthz", "/metrics":
				return next(c)
			default:
				return pages.admit(c, next)
			}
		}
	}
}

func (gate *admissionGate) admit(c echo.Context, next echo.HandlerFunc) error {
	party, ok := gate.party(c)
	if !ok {
		return next(c)
	}
	request := c.Request()
	ticket, err := gate.limiter.Enter(party, min(max(request.ContentLength, 0), maxCountedBodyBytes))
	if err != nil {
		c.Response().Header().Set("Retry-After", "1")
		return gate.refuse(c, models.AsError(err))
	}
	defer ticket.Leave()
	if request.ContentLength != 0 {
		counted := *request // The server goes by its own request's body to finish the exchange.
		counted.Body = ticket.Count(request.Body)
		c.SetRequest(&counted)
	}
	return next(c)
}

func (a *App) partyByKey(c echo.Context) (admission.Party, bool) {
	request := c.Request()
	actor, err := a.Auth.Authenticate(request.Context(), auth.KeyIn(request.Header))
	tenant := request.Header.Get("Farecap-Tenant")
	if rest, ok := strings.CutPrefix(request.URL.Path, api.Prefix+"/tenants/"); ok {
		tenant, _, _ = strings.Cut(rest, "/")
	}
	return admission.PartyOf(actor, tenant), err == nil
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

func (a *App) refuseRequest(c echo.Context, refusal *models.Error) error {
	a.API.Refuse(c.Response(), c.Request(), refusal)
	return nil
}

// refuseInText answers with the error's status, and its message as plain text.
func refuseInText(c echo.Context, refusal *models.Error) error {
	return c.String(refusal.Code.Status(), refusal.Message+"\n")
}
