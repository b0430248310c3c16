package apptest

import (
	"strconv"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/farecap/farecap/test/testkit"
)

// Sign returns the headers with which the Standard Webhooks library sends a body, as names and values in turn.
func Sign(t testing.TB, secret, id string, at time.Time, body string) []string {
	t.Helper()
	signer, err := webhooks.NewWebhook(secret)
	testkit.Must(t, err)
	signature, err := signer.Sign(id, at, []byte(body))
	testkit.Must(t, err)
	return []string{
		webhooks.HeaderWebhookID, id,
		webhooks.HeaderWebhookTimestamp, strconv.FormatInt(at.Unix(), 10),
		webhooks.HeaderWebhookSignature, signature,
	}
}
