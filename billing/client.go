package billing

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"github.com/stripe/stripe-go/v76"
	stripeclient "github.com/stripe/stripe-go/v76/client"
	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/models"
)

const (
	// operationTimeout is how long one customer, or one request from a person, is tried for.
	operationTimeout = 10 * time.Second
	requestTimeout   = 6 * time.Second
	maxTries         = 6
	firstBackoff     = 200 * time.Millisecond
	maxResponseBytes = 16 << 20
	pageSize         = 100
	maxMessageLength = 300
)

// client makes the requests, under one key. Its methods fail with errors that are fit for users.
type client struct {
	api   *stripeclient.API
	live  bool
	sleep func(context.Context, time.Duration) error
}

func (s *Service) client(ctx context.Context) (*client, error) {
	key, err := s.secret(ctx, s.config.Key, savedKey)
	switch {
	case err != nil:
		return nil, err
	case key == "":
		return nil, errNoKey
	}
	return s.newClient(key), nil
}

func (s *Service) newClient(key string) *client {
	config := &stripe.BackendConfig{
		HTTPClient: &http.Client{
			Timeout: requestTimeout, Transport: transport{service: s, sandbox: !isLive(key) && s.config.URL == ""},
			CheckRedirect: publicnet.NoRedirects,
		},
		MaxNetworkRetries: new(int64(0)), // Its own retries ignore the context, and skip rate limits.
		EnableTelemetry:   new(false),
		LeveledLogger:     &stripe.LeveledLogger{Level: stripe.LevelNull},
	}
	if s.config.URL != "" {
		config.URL = new(s.config.URL)
	}
	return &client{api: stripeclient.New(key, stripe.NewBackendsWithConfig(config)), live: isLive(key), sleep: s.sleep}
}

// transport paces requests, bounds answers, and drops the header in which stripe-go sends `uname -a`.
type transport struct {
	service *Service
	// sandbox says that requests go straight to one of Stripe's, which takes fewer than a live account.
	sandbox bool
}

func (t transport) delay(path string) time.Duration {
	if t.service.config.Unpaced {
		return 0
	}
	return t.service.pace.reserve(time.Now(), path, t.sandbox)
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.service.sleep(request.Context(), t.delay(request.URL.Path)); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Del("X-Stripe-Client-User-Agent")
	if err := measure(request); err != nil {
		return nil, err
	}
	response, err := t.service.config.Transport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	}
	return response, err
}

// measure sets a request's Content-Length. stripe-go sets none, and some proxies and mocks can't read chunks.
func measure(request *http.Request) error {
	if request.Body == nil {
		return nil
	}
	body, err := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.ContentLength = int64(len(body))
	if len(body) == 0 {
		request.Body = http.NoBody
	}
	return err
}

// retry calls try until it works, Stripe refuses it for good, or tries or time run out.
func (c *client) retry(ctx context.Context, try func() error) error {
	for tries := 1; ; tries++ {
		backoff := firstBackoff << (tries - 1)
		err := try()
		if err == nil {
			return nil
		}
		if tries == maxTries || !isRetryable(err) || c.sleep(ctx, backoff/2+rand.N(backoff/2)) != nil {
			return explain(err)
		}
	}
}

// get reads one object. fetch also returns its id, without which the answer is not Stripe's.
func get[T any](ctx context.Context, c *client, fetch func(stripe.Params) (found *T, id string, err error)) (found *T, err error) {
	err = c.retry(ctx, func() (err error) {
		var id string
		found, id, err = fetch(stripe.Params{Context: ctx})
		if err == nil && id == "" {
			return errNoEcho
		}
		return err
	})
	return found, err
}

// statusOf returns the HTTP status of an error that Stripe itself sent, and 0 for any other.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*stripe.Error](err); ok {
		return answer.HTTPStatusCode
	}
	return 0
}

// isRetryable reports whether the same request could work later.
func isRetryable(err error) bool {
	if _, explained := errors.AsType[*models.Error](err); explained {
		return false
	}
	status := statusOf(err)
	return status < http.StatusBadRequest || status >= http.StatusInternalServerError ||
		status == http.StatusConflict || status == http.StatusTooManyRequests
}

// isRefusal reports whether Stripe has refused a request for good, for a reason other than the key.
func isRefusal(err error) bool {
	return statusOf(err) != 0 && !isRetryable(models.AsError(err).Cause) && !refusesKey(err)
}

func refusesKey(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

// explain never repeats what Stripe says of a key, which quotes part of it.
func explain(err error) error {
	if known, ok := errors.AsType[*models.Error](err); ok {
		return known
	}
	failed := &models.Error{Code: models.ProviderUnreachable, Cause: err}
	answer, fromStripe := errors.AsType[*stripe.Error](err)
	network, fromNetwork := errors.AsType[*url.Error](err)
	switch {
	case refusesKey(err):
		answer.Msg = ""
		failed.Message = "Stripe refused the key. Check that it is current, and may use meters, products, prices, customers, subscriptions, invoices, credit notes and, to sell credit, Checkout and payments."
	case fromStripe:
		failed.Message = "Stripe answered “" + models.Storable(answer.Msg, maxMessageLength) + "” (" + http.StatusText(answer.HTTPStatusCode) + ")."
	case errors.Is(err, io.EOF):
		failed.Message = "Stripe could not be reached: the connection was closed."
	case fromNetwork:
		failed.Message = "Stripe could not be reached: " + models.Storable(network.Err.Error(), maxMessageLength) + "."
	default:
		failed.Message = "The answer was not one of Stripe's. Check --stripe-url and any proxy."
	}
	return failed
}

func listing(ctx context.Context) stripe.ListParams {
	return stripe.ListParams{Context: ctx, Limit: new(int64(pageSize))}
}

var errNotAList = errors.New("the answer is not a list")

// all reads every page of a list.
func all[T any](ctx context.Context, c *client, list func() *stripe.Iter) (items []*T, err error) {
	err = c.retry(ctx, func() error {
		items = nil
		pages := list()
		for pages.Next() {
			items = append(items, pages.Current().(*T))
		}
		if pages.Err() == nil && !hasData(pages.List()) {
			return errNotAList
		}
		return pages.Err()
	})
	return items, err
}

// hasData tells an empty list from a proxy's "{}", which stripe-go also takes for one.
func hasData(page stripe.ListContainer) bool {
	answer := reflect.ValueOf(page).Elem().FieldByName("LastResponse").Interface().(*stripe.APIResponse)
	return gjson.GetBytes(answer.RawJSON, "data").Exists()
}
