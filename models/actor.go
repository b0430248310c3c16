package models

import (
	"cmp"
	"slices"
)

// ActorKind is the kind of credential behind an Actor.
type ActorKind string

// The kinds of actor. System is Farecap itself: its jobs and its commands.
const (
	System     ActorKind = "system"
	Admin      ActorKind = "admin"
	Member     ActorKind = "member"
	AdminKey   ActorKind = "admin_key"
	ServiceKey ActorKind = "service_key"
	TenantKey  ActorKind = "tenant_key"
	RunKey     ActorKind = "run_key"
	PortalKey  ActorKind = "portal_key"
	ReaderKey  ActorKind = "reader_key"
)

// ErasedMember stands for the address of a closed tenant's member, wherever one was recorded.
const ErasedMember = "a member"

// EnvironmentAdminName is the audit log's name for the admin key that the server's environment sets.
const EnvironmentAdminName = "FARECAP_ADMIN_KEY"

// ShownName returns an actor's recorded name as a tenant should read it: a server's setting means nothing to one.
func ShownName(name string) string {
	if name == EnvironmentAdminName {
		return "an admin"
	}
	return name
}

// Power is something that a plan's members_may can grant.
type Power string

// The powers.
const (
	MayCaps      Power = "caps"
	MayRoutes    Power = "routes"
	MayWorkflows Power = "workflows"
	MayKeys      Power = "keys"
	MayApprove   Power = "approvals"
)

// Actor is whoever asks for an operation. The zero Actor is nobody, and may do nothing.
type Actor struct {
	Kind ActorKind
	// ID is the person's or the key's, and Name is how the audit log calls them.
	ID   int64
	Name string
	// TenantID confines a member or a key to one tenant, and Run a run key to one run.
	TenantID      int64
	Run           string
	ReadOnly      bool
	CreateTenants bool
	// Key is set for a stored key that can spend, and for a reader key.
	Key *KeyTerms
}

// Farecap is the actor for work that nobody in particular asked for.
var Farecap = Actor{Kind: System, Name: "Farecap"}

// IsAdmin reports whether the actor sees everything, including cost and markup. See also IsReadOnlyAdmin.
func (a Actor) IsAdmin() bool { return a.Kind == Admin || a.Kind == AdminKey || a.Kind == System }

// IsReadOnlyAdmin reports whether the actor sees what an admin sees, but may change only their own account.
func (a Actor) IsReadOnlyAdmin() bool { return a.Kind == Admin && a.ReadOnly }

// RefuseReadOnlyAdmin refuses an admin who may not make changes.
func (a Actor) RefuseReadOnlyAdmin() error {
	if a.IsReadOnlyAdmin() {
		return Errorf(Forbidden, "Your access is read-only.")
	}
	return nil
}

// Spends reports whether the actor is a key that can call models.
func (a Actor) Spends() bool { return a.Kind == ServiceKey || a.Kind == TenantKey || a.Kind == RunKey }

// KeyID returns the id of the actor's key, or 0 if it is not a key.
func (a Actor) KeyID() int64 {
	if a.Spends() || a.Kind == AdminKey || a.Kind == PortalKey || a.Kind == ReaderKey {
		return a.ID
	}
	return 0
}

// User returns the end user that the actor's key is bound to, or nothing.
func (a Actor) User() string {
	if a.Key == nil {
		return ""
	}
	return a.Key.User
}

// RequireAdmin refuses all but admins.
func (a Actor) RequireAdmin() error {
	if !a.IsAdmin() {
		return Errorf(Forbidden, "Only an admin may do that.")
	}
	return nil
}

// Reach refuses an actor that is confined to another tenant, as if there were no such tenant.
func (a Actor) Reach(tenantID int64) error {
	switch {
	case a.IsAdmin(), a.Kind == ServiceKey, a.Kind == PortalKey && a.TenantID == 0:
		return nil
	case a.TenantID != tenantID || a.TenantID == 0:
		return Errorf(NotFound, "There is no such tenant.")
	}
	return nil
}

// Read refuses an actor that may not read the whole of a tenant.
func (a Actor) Read(tenantID int64) error {
	if a.Kind == PortalKey {
		return Errorf(Forbidden, "A portal key can only create sign-in links.")
	}
	if err := a.Reach(tenantID); err != nil {
		return err
	}
	if a.Kind == RunKey {
		return Errorf(Forbidden, "A run key may only spend in, and read, its own run.")
	}
	if a.Kind == ReaderKey && a.User() != "" {
		return Errorf(Forbidden, "A reader key for one user may only read that user's spend, usage and budget.")
	}
	if a.User() != "" {
		return Errorf(Forbidden, "A key that is bound to a user may only spend for, and read, that user and their runs.")
	}
	return nil
}

// ReadRun refuses an actor that may not read one run.
func (a Actor) ReadRun(tenantID int64, run string) error {
	switch {
	case a.Kind != RunKey:
		return a.Read(tenantID)
	case a.TenantID != tenantID || a.Run != run:
		return Errorf(NotFound, "There is no such run.")
	}
	return nil
}

// ReachRuns refuses an actor that may use none of a tenant's runs. Once the run is found, check it with MayUse.
func (a Actor) ReachRuns(tenantID int64) error {
	switch {
	case a.Kind == RunKey && a.TenantID != tenantID:
		return Errorf(NotFound, "There is no such run.")
	case a.Kind == ReaderKey: // Even a user's own run can have other users' calls in it.
	case a.Kind == RunKey || a.User() != "":
		return a.Reach(tenantID)
	}
	return a.Read(tenantID)
}

// MayUse reports whether an actor that reaches a run's tenant may read it and spend in it. A run key has its own run
// and that one's descendants, and a key that is bound to a user has no other user's run, and no workflow's.
func (a Actor) MayUse(run *Run) bool {
	if a.Kind == RunKey && !run.IsWithin(a.Run) {
		return false
	}
	return a.User() == "" || run.WorkflowID == 0 && (run.UserLabel == "" || run.UserLabel == a.User())
}

// May refuses all but full admins, and the tenant's members whose plan grants the power.
func (a Actor) May(power Power, terms *Terms) error {
	if err := a.Read(terms.Tenant.ID); err != nil || a.IsAdmin() {
		return cmp.Or(err, a.RefuseReadOnlyAdmin())
	}
	switch {
	case a.Kind != Member:
		return Errorf(Forbidden, "A key that can spend may not do that. Use an admin key, or sign in.")
	case a.ReadOnly:
		return Errorf(Forbidden, "Your access is read-only.")
	case power == MayApprove && !slices.Contains(terms.Plan.MembersMay, power):
		return Errorf(Forbidden, "Your plan doesn't let members approve tool calls. Ask an admin.")
	case !slices.Contains(terms.Plan.MembersMay, power):
		return Errorf(Forbidden, "Your plan doesn't let members change %s. Ask an admin.", power)
	}
	return nil
}
