package gateway

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/farecap/farecap/catalog"
)

const redaction = "[hidden]"

// secrets matches keys, whole or partly masked, and the ids of the admin's account.
var secrets = regexp.MustCompile(`\b(?:sk|xai|gsk)[-_][\w*.-]{6,}[\w*]|\b(?:org|proj)[-_][A-Za-z0-9]{12,}|arn:aws[\w:/.-]+|[\w-]+\*{4,}[\w-]*|` +
	`\bA[KS]IA[A-Z0-9]{16}|\bproject(?:_number:|s/)\d+`)

// scrub takes the provider's secrets out of the text of its answer, and leaves the wording, which clients match on.
func scrub(text []byte, provider *catalog.Provider, answer *http.Response) []byte {
	const minKeyLength = 4
	if len(provider.APIKey) >= minKeyLength {
		text = bytes.ReplaceAll(text, []byte(provider.APIKey), []byte(redaction))
	}
	for _, secret := range secretsSent(answer.Request) {
		text = bytes.ReplaceAll(text, []byte(secret), []byte(redaction))
	}
	if provider.Project != "" {
		text = bytes.ReplaceAll(text, []byte("projects/"+provider.Project), []byte("projects/"+redaction))
	}
	return secrets.ReplaceAll(text, []byte(redaction))
}

// publicHeaders hold no secret. Any other may: a cloud's token, or an extra header of the admin's.
var publicHeaders = append([]string{"Content-Type", "User-Agent", "X-Amz-Date"}, forwardedHeaders[:]...)

// secretPiece matches the parts of a secret that stay as they are when JSON or a URL escapes it. Shorter ones may be ordinary words.
var secretPiece = regexp.MustCompile(`[\w.-]{8,}`)

// secretsSent lists the pieces of the secrets in a request's headers. AWS quotes those when it refuses a signature.
func secretsSent(request *http.Request) (pieces []string) {
	for name, values := range request.Header {
		// A signature is good for one request only, and its header names the other headers.
		if !slices.Contains(publicHeaders, name) && !strings.HasPrefix(values[0], "AWS4-") {
			pieces = append(pieces, secretPiece.FindAllString(values[0], -1)...)
		}
	}
	return pieces
}
