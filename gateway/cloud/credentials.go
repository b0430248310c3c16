// Package cloud authorizes requests to Bedrock, Vertex and Azure with the server's own credentials, which each
// cloud's library finds in its usual places: the environment, its files, or the machine's identity.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/oauth2"

	"github.com/farecap/farecap/catalog"
)

// ErrCredentials says that the server has no credentials for a cloud, or that they were not accepted.
var ErrCredentials = errors.New("the server's cloud credentials could not be used")

const (
	// fetchWithin bounds the wait for credentials or a token.
	fetchWithin = 15 * time.Second
	// retryAfter keeps calls from queueing up behind a search that keeps failing.
	retryAfter = 10 * time.Second
	// refreshBefore is how long before its end a token is replaced.
	refreshBefore = 2 * time.Minute
)

// Credentials has what has been found so far. Nothing is looked for until a call needs it. The zero value is ready.
type Credentials struct {
	awsProvider cached[aws.CredentialsProvider]
	awsKeys     cached[aws.Credentials]

	googleSource cached[oauth2.TokenSource]
	googleToken  cached[string]

	azureIdentity                       cached[azcore.TokenCredential]
	azureOpenAIToken, azureFoundryToken cached[string]
}

// Authorize signs a request to a model's cloud, or gives it a token. It must be the last change to the request.
// It fails with ErrCredentials.
func (c *Credentials) Authorize(provider *catalog.Provider, request *http.Request, body []byte) error {
	var token string
	var err error
	switch provider.Cloud {
	case catalog.Bedrock:
		err = c.signForAWS(request, body, provider.Region)
	case catalog.Vertex:
		token, err = c.googleToken.get(c.fetchGoogleToken)
	case catalog.Azure:
		token, err = c.azureToken(provider.Protocol)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCredentials, err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return nil
}

// NoteAnswer has the credentials looked for again if a cloud has refused them: they may have been revoked or replaced before their end.
func (c *Credentials) NoteAnswer(provider *catalog.Provider, status int) {
	switch {
	case provider.Cloud == catalog.Bedrock && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		c.awsProvider.discard()
		c.awsKeys.discard()
	case provider.Cloud == catalog.Vertex && status == http.StatusUnauthorized:
		c.googleSource.discard()
		c.googleToken.discard()
	case provider.Cloud == catalog.Azure && status == http.StatusUnauthorized:
		c.azureIdentity.discard()
		c.azureOpenAIToken.discard()
		c.azureFoundryToken.discard()
	}
}

// cached is a value that one caller fetches while the others wait, and that all then share until it expires.
type cached[T any] struct {
	mu      sync.Mutex
	fetched bool
	value   T
	err     error
	// until is zero for a value that never expires.
	until     time.Time
	discarded time.Time
}

// discard has the next caller fetch the value again, unless the value before it has only just been discarded.
func (c *cached[T]) discard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.discarded) > retryAfter {
		c.fetched = false
		c.discarded = time.Now()
	}
}

// get takes a function that returns the value and when it expires, or the zero time for never.
func (c *cached[T]) get(fetch func(ctx context.Context) (T, time.Time, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fetched && (c.until.IsZero() || time.Now().Before(c.until)) {
		return c.value, c.err
	}
	ctx, cancel := context.WithTimeout(context.Background(), fetchWithin)
	defer cancel()
	c.fetched = true
	c.value, c.until, c.err = fetch(ctx)
	switch {
	case c.err != nil:
		c.until = time.Now().Add(retryAfter)
	case !c.until.IsZero():
		c.until = c.until.Add(-refreshBefore)
	}
	return c.value, c.err
}

var never time.Time
