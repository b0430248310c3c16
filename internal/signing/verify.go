package signing

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	gitHubSignature = "X-Hub-Signature-256"
	gitHubDelivery  = "X-GitHub-Delivery"
	gitHubEvent     = "X-GitHub-Event"
)

// The reasons for which Verify refuses a request. They are fit for users.
var (
	ErrUnsigned = errors.New("The request is not signed. Send webhook-id, webhook-timestamp and webhook-signature, " +
		"or GitHub's X-GitHub-Delivery and X-Hub-Signature-256.")
	ErrTimestamp = errors.New("webhook-timestamp must be within 5 minutes of the server's time, in seconds since 1970.")
	ErrSignature = errors.New("The signature doesn't match. Check the secret, and sign the exact bytes that you send.")
)

// Message is an incoming webhook whose signature holds.
type Message struct {
	// ID is the same each time that the sender retries it.
	ID   string
	Body []byte
	// IsPing marks the test that GitHub sends when a webhook is added.
	IsPing bool
}

// Verify checks a request that is signed as Standard Webhooks specifies, or as GitHub does it.
func Verify(secret string, header http.Header, body []byte) (Message, error) {
	if header.Get(webhooks.HeaderWebhookSignature) == "" {
		return verifyGitHub(secret, header, body)
	}
	verifier, err := webhooks.NewWebhook(secret)
	if err == nil {
		err = verifier.Verify(body, header)
	}
	switch {
	case err == nil:
		return Message{ID: header.Get(webhooks.HeaderWebhookID), Body: body}, nil
	case errors.Is(err, webhooks.ErrRequiredHeaders):
		return Message{}, ErrUnsigned
	case errors.Is(err, webhooks.ErrMessageTooOld), errors.Is(err, webhooks.ErrMessageTooNew), errors.Is(err, webhooks.ErrInvalidHeaders):
		return Message{}, ErrTimestamp
	}
	return Message{}, ErrSignature
}

// verifyGitHub takes the secret's whole text as the key, as GitHub does.
func verifyGitHub(secret string, header http.Header, body []byte) (Message, error) {
	message := Message{ID: header.Get(gitHubDelivery), Body: body, IsPing: header.Get(gitHubEvent) == "ping"}
	if message.ID == "" || header.Get(gitHubSignature) == "" {
		return Message{}, ErrUnsigned
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	if !hmac.Equal([]byte(header.Get(gitHubSignature)), []byte("sha256="+hex.EncodeToString(mac.Sum(nil)))) {
		return Message{}, ErrSignature
	}
	// By default GitHub wraps the JSON in a form.
	encoded, isWrapped := bytes.CutPrefix(body, []byte("payload="))
	if isWrapped && strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		if payload, err := url.QueryUnescape(string(encoded)); err == nil {
			message.Body = []byte(payload)
		}
	}
	return message, nil
}
