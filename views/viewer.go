// Package views has the panel's pages and components, over typed data.
package views

import (
	"context"
	"net/url"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
)

// Viewer is who is looking at a page, and what the frame around it must show.
type Viewer struct {
	Actor models.Actor
	// Own is a member's tenant, and nil for anyone else.
	Own  *models.Terms
	Zone *time.Location
	Now  time.Time
	// URL is the request's, and Origin the scheme and host by which the viewer reaches Farecap.
	URL    *url.URL
	Origin string
	// Reloadable says that fetching URL gives this page again, which the answer to a form may not.
	Reloadable bool
	// About is the tenant that the page is about, if it is about one.
	About string

	// Locked says that the viewer is a read-only admin, who is shown the page's values and none of its controls.
	Locked bool

	Halted    bool
	NewAlerts int
	// InUse and UsesStripe decide which pages the sidebar keeps under More.
	InUse      reports.FeaturesInUse
	UsesStripe bool
	// Flash says what the last request did. Secret is one that this request made.
	Flash  string
	Secret *Secret
	// Posted is the form that this request sent, if it is to be shown again.
	Posted *Form
}

// Secret is a key or a link that is shown only once.
type Secret struct{ Title, Note, Value string }

type viewerKey struct{}

// With puts the viewer where components find it.
func With(ctx context.Context, viewer *Viewer) context.Context {
	return context.WithValue(ctx, viewerKey{}, viewer)
}

// Who returns the viewer of the page that is being rendered.
func Who(ctx context.Context) *Viewer { return ctx.Value(viewerKey{}).(*Viewer) }

// IsAdmin reports whether the viewer is an admin.
func IsAdmin(ctx context.Context) bool { return Who(ctx).Actor.IsAdmin() }

// May reports whether the viewer has a power over a tenant.
func May(ctx context.Context, power models.Power, terms *models.Terms) bool {
	return Who(ctx).Actor.May(power, terms) == nil
}

// IsBlocked reports whether the viewer's pages show the banner of a halt or a suspension.
func (v *Viewer) IsBlocked() bool { return v.Halted || v.isOwnTenantBlocked() }

func (v *Viewer) isOwnTenantBlocked() bool { return v.Own != nil && v.Own.Blocked() != nil }

// nameOf returns an actor's recorded name as the viewer should read it.
func (v *Viewer) nameOf(recorded string) string {
	if v.Actor.IsAdmin() {
		return recorded
	}
	return models.ShownName(recorded)
}
