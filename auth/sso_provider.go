package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/models"
)

const (
	// SSOAttemptLife is how long a person has to sign in at the provider.
	SSOAttemptLife  = 15 * time.Minute
	discoveryLife   = time.Hour
	providerTimeout = 10 * time.Second
)

// The issuer is an admin's own choice, so it may be on a private network.
var providerClient = &http.Client{Timeout: providerTimeout}

// SSOAttempt is one sign-in that is under way at the provider. The browser that began it must keep it, encrypted.
type SSOAttempt struct {
	State, Nonce, Verifier string
	RedirectURL            string
	// Version is that of the settings that it began under.
	Version int64
	Expires models.Time
}

// discovery is what an issuer published about itself.
type discovery struct {
	issuer   string
	provider *oidc.Provider
	expires  time.Time
}

func (s *Service) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	if known := s.discovery.Load(); known != nil && known.issuer == issuer && s.store.Clock().Before(known.expires) {
		return known.provider, nil
	}
	provider, err := oidc.NewProvider(ctx, issuer)
	mismatch, isMismatch := errors.AsType[*oidc.IssuerMismatchError](err)
	if isMismatch && strings.TrimSuffix(mismatch.Discovered, "/") == strings.TrimSuffix(issuer, "/") {
		provider, err = oidc.NewProvider(ctx, mismatch.Discovered)
	} else if isMismatch {
		return nil, providerFailed(err, "it says that its issuer URL is "+mismatch.Discovered)
	}
	if err != nil {
		return nil, providerFailed(err, "there is no OpenID configuration at its issuer URL")
	}
	s.discovery.Store(&discovery{issuer: issuer, provider: provider, expires: s.store.Clock().Add(discoveryLife)})
	return provider, nil
}

// providerFailed logs an error, and words it for the person who is signing in. fallback is for an error of no known kind.
func providerFailed(err error, fallback string) error {
	const maxLoggedLength = 1000
	slog.Warn("single sign-on failed", "error", models.Storable(err.Error(), maxLoggedLength))
	reason := fallback
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_client" {
		reason = "it refused Farecap's client ID or secret"
	} else if ok && refusal.ErrorCode != "" {
		reason = "it answered " + refusal.ErrorCode
	} else if _, ok := errors.AsType[*url.Error](err); ok {
		reason = publicnet.Explain(err)
	}
	return models.Errorf(models.ProviderUnreachable, "The sign-in provider could not be used: %s. Try again, or tell an admin.", models.Storable(reason, models.MaxNameLength))
}

// relyingParty is Farecap as a client of the provider.
type relyingParty struct {
	config   ssoConfig
	provider *oidc.Provider
	oauth    oauth2.Config
}

func (s *Service) relyingParty(ctx context.Context, redirectURL string) (*relyingParty, error) {
	config, err := loadSSO(s.read(ctx))
	if err != nil {
		return nil, err
	}
	if !config.Enabled() {
		return nil, models.Errorf(models.Conflict, "Single sign-on is not set up.")
	}
	secret, err := s.store.Vault.Open(config.SealedSecret)
	if err != nil {
		return nil, err
	}
	provider, err := s.discover(ctx, config.Issuer)
	if err != nil {
		return nil, err
	}
	scopes := append([]string{oidc.ScopeOpenID, "email", "profile"}, strings.Fields(config.ExtraScopes)...)
	oauth := oauth2.Config{ClientID: config.ClientID, ClientSecret: secret, Endpoint: provider.Endpoint(), RedirectURL: redirectURL, Scopes: scopes}
	return &relyingParty{config: config, provider: provider, oauth: oauth}, nil
}

// BeginSSO returns the provider's address to send a browser to, which will send it back to redirectURL.
// With askAgain, the provider asks who is signing in even if it already knows.
func (s *Service) BeginSSO(ctx context.Context, redirectURL string, askAgain bool) (string, SSOAttempt, error) {
	party, err := s.relyingParty(oidc.ClientContext(ctx, providerClient), redirectURL)
	if err != nil {
		return "", SSOAttempt{}, err
	}
	attempt := SSOAttempt{
		State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(),
		RedirectURL: redirectURL, Version: party.config.Version, Expires: s.store.Clock.Now().Add(SSOAttemptLife),
	}
	options := []oauth2.AuthCodeOption{oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)}
	if askAgain {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	return party.oauth.AuthCodeURL(attempt.State, options...), attempt, nil
}

// FinishSSO starts a session from the query with which the provider sent the browser back.
func (s *Service) FinishSSO(ctx context.Context, attempt SSOAttempt, answer url.Values) (Session, error) {
	if answer.Get("state") != attempt.State || attempt.Expires <= s.store.Clock.Now() {
		return Session{}, models.Errorf(models.Unauthorized, "This sign-in has expired, or began in another browser.")
	}
	if code := answer.Get("error"); code != "" {
		reason := strings.TrimSuffix(code+": "+answer.Get("error_description"), ": ")
		return Session{}, models.Errorf(models.Unauthorized, "The provider did not sign you in (%s).", models.Storable(reason, models.MaxNameLength))
	}
	ctx = oidc.ClientContext(ctx, providerClient)
	party, err := s.relyingParty(ctx, attempt.RedirectURL)
	if err != nil {
		return Session{}, err
	}
	// The code must not go to another provider than the one that made it.
	if party.config.Version != attempt.Version {
		return Session{}, models.Errorf(models.Conflict, "The sign-in settings changed while you were signing in.")
	}
	who, err := party.identify(ctx, attempt, answer.Get("code"))
	if err != nil {
		return Session{}, err
	}
	session, err := s.admit(ctx, &party.config, who)
	session.SSOReport = party.config.testReport(who)
	return session, err
}

// identity is a person as the provider vouches for them.
type identity struct {
	subject, email string
	groups         []string
}

// identify exchanges a code for an ID token, and checks it.
func (p *relyingParty) identify(ctx context.Context, attempt SSOAttempt, code string) (identity, error) {
	token, err := p.oauth.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return identity{}, providerFailed(err, "it sent no token")
	}
	rawIDToken, _ := token.Extra("id_token").(string)
	idToken, err := p.provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, rawIDToken)
	if err != nil {
		return identity{}, providerFailed(err, "its ID token is not valid")
	}
	if idToken.Nonce != attempt.Nonce {
		return identity{}, models.Errorf(models.Unauthorized, "The provider's answer was for another sign-in.")
	}
	found, err := p.claimsOf(ctx, token, idToken)
	if err != nil {
		return identity{}, providerFailed(err, "the person's details could not be read")
	}
	email, err := parseEmail(found.get("email").String())
	if err != nil {
		return identity{}, models.Errorf(models.Forbidden, "The provider sent no email address for you. An admin can have it send the email claim.")
	}
	if !found.emailIsVerified() {
		return identity{}, models.Errorf(models.Forbidden, "The provider has not verified that %s is yours. Verify it there first.", email)
	}
	who := identity{subject: idToken.Subject, email: email}
	for _, group := range found.get(p.config.GroupsClaim).Array() {
		who.groups = append(who.groups, group.String())
	}
	return who, nil
}

// claimsOf returns the ID token's claims. Some providers leave the email or the groups to their UserInfo endpoint.
func (p *relyingParty) claimsOf(ctx context.Context, token *oauth2.Token, idToken *oidc.IDToken) (claims, error) {
	var signed, fetched claims
	if err := idToken.Claims(&signed); err != nil {
		return nil, err
	}
	lacksGroups := p.config.usesGroups() && !signed.get(p.config.GroupsClaim).Exists()
	hasEmail := signed.get("email").Exists() && signed.emailIsVerified()
	if hasEmail && !lacksGroups || p.provider.UserInfoEndpoint() == "" {
		return signed, nil
	}
	info, err := p.provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return nil, err
	}
	if info.Subject != idToken.Subject {
		return nil, errors.New("the UserInfo response is about another subject than the ID token")
	}
	if err = info.Claims(&fetched); err != nil {
		return nil, err
	}
	if email := signed.get("email"); email.Exists() && !strings.EqualFold(email.String(), info.Email) {
		delete(fetched, "email_verified") // It is about another address.
		delete(fetched, entraVerifiedClaim)
	}
	maps.Copy(fetched, signed)
	return fetched, nil
}

// entraVerifiedClaim is what Microsoft Entra ID can send in place of email_verified.
const entraVerifiedClaim = "xms_edov"

// claims are by name. A name may have dots and slashes, so it is not a path.
type claims map[string]jsontext.Value

func (c claims) get(name string) gjson.Result { return gjson.ParseBytes(c[name]) }

func (c claims) emailIsVerified() bool {
	return c.get("email_verified").Bool() || c.get(entraVerifiedClaim).Bool()
}
