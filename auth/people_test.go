package auth_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

var owner = auth.Credentials{Email: "owner@example.com", Password: "caf\u00e9 au lait"}

func (f fixture) must(link auth.Link, err error) auth.Link {
	f.t.Helper()
	testkit.Must(f.t, err)
	return link
}

func (f fixture) signInLink(maker models.Actor, tenant *models.Terms, email string, readOnly bool) auth.Link {
	f.t.Helper()
	return f.must(f.SignInLink(f.t.Context(), maker, tenant, email, readOnly))
}

func (f fixture) redeem(link auth.Link, typed auth.Credentials) auth.Session {
	f.t.Helper()
	session, err := f.Redeem(f.t.Context(), link.Token, typed)
	testkit.Must(f.t, err)
	testkit.Equal(f.t, "the session's actor", f.actorOf(session), session.Actor)
	return session
}

func (f fixture) dead(link auth.Link) {
	f.t.Helper()
	_, err := f.Redeem(f.t.Context(), link.Token, owner)
	testkit.Refused(f.t, err, models.NotFound)
}

// actorOf returns nobody for a session that has ended.
func (f fixture) actorOf(session auth.Session) models.Actor {
	actor, err := f.SessionActor(f.t.Context(), session.Token)
	if err != nil {
		testkit.Refused(f.t, err, models.Unauthorized)
	}
	return actor
}

func (f fixture) ended(what string, session auth.Session) {
	f.t.Helper()
	testkit.Equal(f.t, what, f.actorOf(session), models.Actor{})
}

func (f fixture) setupLink() auth.Link {
	link, err := f.SetupLink(f.t.Context())
	testkit.Must(f.t, err)
	return *link
}

func TestSetUpMakesOneAdmin(t *testing.T) {
	f := open(t)
	links := []auth.Link{f.setupLink(), f.setupLink(), f.setupLink()}
	_, err := f.Redeem(t.Context(), links[0].Token, auth.Credentials{Email: owner.Email, Password: "short"})
	testkit.Equal(t, "field", testkit.Refused(t, err, models.InvalidValue).Field, "password")
	_, err = f.Redeem(t.Context(), links[0].Token, auth.Credentials{Email: owner.Email, Password: "            "})
	testkit.Equal(t, "field of a blank one", testkit.Refused(t, err, models.InvalidValue).Field, "password")
	var racers sync.WaitGroup
	var won atomic.Int64
	for _, link := range append(links, links...) {
		racers.Go(func() {
			if _, err := f.Redeem(t.Context(), link.Token, owner); err == nil {
				won.Add(1)
			} else if !models.Is(err, models.NotFound) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	testkit.Equal(t, "set-ups", won.Load(), 1)
	link, err := f.SetupLink(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, "another link", link, nil)

	session, err := f.SignIn(t.Context(), auth.Credentials{Email: " Owner <OWNER@Example.com> ", Password: "cafe\u0301 au lait"}, "")
	testkit.Must(t, err)
	testkit.Equal(t, "kind", f.actorOf(session).Kind, models.Admin)
	testkit.Refused(t, f.Remove(t.Context(), session.Actor, session.Actor.ID, false), models.Conflict)
	testkit.Must(t, f.SignOut(t.Context(), session.Token))
	f.ended("signed out", session)
}

func TestOnePasswordReachesEachOfItsAccounts(t *testing.T) {
	f := open(t)
	f.redeem(f.setupLink(), owner)
	tenants := []models.Tenant{{Slug: "first", Name: "First"}, {Slug: "second", Name: "Ørsted Ltd"}, {Slug: "third", Name: "Third"}}
	for at, password := range []string{owner.Password, owner.Password, "another password"} {
		tenants[at].PlanID = 1
		testkit.Must(t, store.Put(f.store.Write, &tenants[at]))
		f.redeem(f.must(f.Invite(t.Context(), admin, &models.Terms{Tenant: tenants[at]}, owner.Email, nil)), auth.Credentials{Password: password})
	}
	signIn := func(tenant string) (auth.Session, error) {
		return f.SignIn(t.Context(), auth.Credentials{Email: owner.Email, Password: owner.Password, Tenant: tenant}, "")
	}
	for typed, want := range map[string]int64{"": 0, "first": tenants[0].ID, "ørsted ltd": tenants[1].ID} {
		t.Run(typed, func(t *testing.T) {
			session, err := signIn(typed)
			testkit.Must(t, err)
			testkit.Equal(t, typed, session.Actor.TenantID, want)
		})
	}
	for _, typed := range []string{"third", "fir", "none\x00"} {
		_, err := signIn(typed)
		testkit.Refused(t, err, models.Unauthorized)
	}
}

func TestASignInLinkReachesOnlyItsTenant(t *testing.T) {
	f := open(t)
	f.redeem(f.setupLink(), owner)
	portal, _ := f.newKey(admin, auth.KeyRequest{Kind: auth.PortalKey})
	var sessions []auth.Session
	for _, tenant := range []*models.Terms{acme, other} {
		link := f.signInLink(portal, tenant, owner.Email, false)
		session := f.redeem(link, auth.Credentials{Password: "a password of my own"})
		testkit.Equal(t, "actor", session.Actor, models.Actor{Kind: models.Member, ID: session.Actor.ID, Name: owner.Email, TenantID: tenant.Tenant.ID})
		f.dead(link)
		_, err := f.ChangePassword(t.Context(), session.Actor, "", "a password of my own", "")
		testkit.Refused(t, err, models.InvalidValue)
		sessions = append(sessions, session)
	}
	_, err := f.SignIn(t.Context(), auth.Credentials{Email: owner.Email, Password: "a password of my own"}, "")
	testkit.Refused(t, err, models.Unauthorized)

	late := f.signInLink(portal, acme, owner.Email, false)
	unused := f.signInLink(portal, acme, owner.Email, false)
	f.clock.Advance(15 * time.Minute)
	f.dead(late)
	f.clock.Advance(-time.Minute)
	testkit.Must(t, f.RevokeKey(t.Context(), admin, nil, portal.ID))
	f.dead(unused)
	f.ended("after its portal key was revoked", sessions[0])
}

func TestReadOnlyIsNeverLiftedByALink(t *testing.T) {
	f := open(t)
	viewer := f.redeem(f.signInLink(admin, acme, "app@example.com", true), auth.Credentials{})
	editor := f.redeem(f.signInLink(admin, acme, "app@example.com", false), auth.Credentials{})
	invited := f.redeem(f.must(f.Invite(t.Context(), admin, acme, owner.Email, new(true))), owner)
	linked := f.redeem(f.signInLink(admin, acme, owner.Email, false), auth.Credentials{})
	for what, session := range map[string]auth.Session{"viewer": viewer, "editor": editor, "invited": invited, "linked": linked} {
		t.Run(what, func(t *testing.T) {
			testkit.Equal(t, what, f.actorOf(session).ReadOnly, what != "editor")
		})
	}
}

func TestWaysToEndASession(t *testing.T) {
	f := open(t)
	replaced := f.must(f.Invite(t.Context(), admin, acme, owner.Email, nil))
	first := f.redeem(f.must(f.Invite(t.Context(), admin, acme, owner.Email, nil)), owner)
	f.dead(replaced)
	second, err := f.ChangePassword(t.Context(), first.Actor, owner.Password, "another password", "")
	testkit.Must(t, err)
	f.ended("after a new password", first)
	_, err = f.SignIn(t.Context(), owner, "")
	testkit.Refused(t, err, models.Unauthorized)

	testkit.Refused(t, f.SignOutEverywhere(t.Context(), models.Actor{Kind: models.Member, ID: 99, TenantID: 1}, second.Actor.ID), models.Forbidden)
	testkit.Must(t, f.SignOutEverywhere(t.Context(), second.Actor, second.Actor.ID))
	f.ended("signed out everywhere", second)

	third := f.redeem(f.signInLink(admin, acme, owner.Email, false), auth.Credentials{})
	f.clock.Advance(12 * time.Hour)
	f.ended("expired", third)
	fourth := f.redeem(f.signInLink(admin, acme, owner.Email, false), auth.Credentials{})
	testkit.Must(t, f.Remove(t.Context(), admin, fourth.Actor.ID, false))
	f.ended("removed", fourth)
}

func TestRecoveringAnAdmin(t *testing.T) {
	f := open(t)
	lost := f.redeem(f.setupLink(), owner)
	found := f.redeem(f.must(f.RecoverAdmin(t.Context(), owner.Email)), auth.Credentials{Password: "another password"})
	testkit.Equal(t, "the same admin", found.Actor, lost.Actor)
	f.ended("the old session", lost)
	_, err := f.People(t.Context(), models.Actor{Kind: models.Member, TenantID: 1}, 0, "", store.Paging{})
	testkit.Refused(t, err, models.Forbidden)
}

func TestGuessingIsLimitedOnAllNodes(t *testing.T) {
	config := testkit.Database(t)
	here := openOn(t, config)
	there := openOn(t, config)
	here.redeem(here.setupLink(), owner)
	for range 10 {
		_, err := here.SignIn(t.Context(), auth.Credentials{Email: owner.Email, Password: "a guess"}, "2001:db8::1")
		testkit.Refused(t, err, models.Unauthorized)
	}
	_, err := there.SignIn(t.Context(), owner, "2001:db8::2")
	testkit.Refused(t, err, models.RateLimited)
	_, err = there.SignIn(t.Context(), owner, "192.0.2.1")
	testkit.Must(t, err)
	there.clock.Advance(15 * time.Minute)
	_, err = there.SignIn(t.Context(), owner, "2001:db8::1")
	testkit.Must(t, err)
}
