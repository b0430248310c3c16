package fakeprovider

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// skipValidation is the signature that Gemini takes on a call that it did not make.
var skipValidation = base64.StdEncoding.EncodeToString([]byte("skip_thought_signature_validator"))

// GeminiSignature is the one that a strict provider puts on the first of a reply's calls.
func GeminiSignature(callID string) string {
	sum := sha256.Sum256([]byte(callID))
	return base64.StdEncoding.EncodeToString(sum[:])
}

var (
	// jsonSchemaOnly matches the keywords that Gemini's OpenAPI schemas lack.
	jsonSchemaOnly = regexp.MustCompile(`"(\$ref|\$schema|\$defs|const|oneOf|additionalProperties)":`)
	geminiToolName = regexp.MustCompile(`^[A-Za-z_][\w.:-]{0,63}$`)
)

// geminiObjection returns why Google would refuse a request, or nothing.
func geminiObjection(body gjson.Result) string {
	config := body.Get("generationConfig")
	schemas := body.Get("tools.#.functionDeclarations.#.parameters").Raw + config.Get("responseSchema").Raw
	switch {
	case jsonSchemaOnly.MatchString(schemas):
		return "Invalid JSON payload received. Unknown name " + jsonSchemaOnly.FindString(schemas) + " Cannot find field."
	case config.Get("responseJsonSchema").Exists() && config.Get("responseMimeType").Str != "application/json":
		return "responseJsonSchema needs the responseMimeType application/json"
	case !body.Get("contents.0").Exists():
		return "contents is not specified"
	}
	for _, name := range body.Get("tools.#.functionDeclarations.#.name|@flatten").Array() {
		if !geminiToolName.MatchString(name.Str) {
			return "Invalid function name " + name.Str
		}
	}
	var called []string
	for at, content := range body.Get("contents").Array() {
		answered := strings.Fields(content.Get("parts.#.functionResponse.name").Raw)
		objection := contentObjection(content)
		if objection == "" && (content.Get("role").Str != "model" || called != nil) && !slices.Equal(called, withoutEmpty(answered)) {
			objection = "the function responses must match the function calls of the turn before, in number and order"
		}
		if objection != "" {
			return fmt.Sprintf("contents[%d]: %s", at, objection)
		}
		called = withoutEmpty(strings.Fields(content.Get("parts.#.functionCall.name").Raw))
	}
	return ""
}

func withoutEmpty(lists []string) []string {
	if slices.Equal(lists, []string{"[]"}) {
		return nil
	}
	return lists
}

func contentObjection(content gjson.Result) string {
	firstCall := content.Get("parts.#(functionCall)")
	switch signature := firstCall.Get("thoughtSignature").Str; {
	case !hasWord("user model", content.Get("role").Str):
		return "Please use a valid role: user, model."
	case !content.Get("parts.0").Exists():
		return "parts must not be empty"
	case content.Get("parts.#(functionResponse)").Exists() && !content.Get("parts|@reverse|0.functionResponse").Exists(): // As Vertex does.
		return "Requests ending with a model turn are not supported."
	case firstCall.Exists() && signature == "":
		return "Function call is missing a thought_signature in functionCall parts."
	case firstCall.Exists() && signature != skipValidation && signature != GeminiSignature(firstCall.Get("functionCall.id").Str):
		return "Corrupted thought signature."
	}
	for _, response := range content.Get("parts.#.functionResponse.response").Array() {
		if !response.IsObject() {
			return "functionResponse.response must be an object"
		}
	}
	return ""
}

// inGeminisManner signs the first call, and ends each event with CRLF.
func inGeminisManner(pieces [][]byte) [][]byte {
	for at, piece := range pieces {
		data := bytes.TrimPrefix(piece, []byte("data: "))
		id := gjson.GetBytes(data, "candidates.0.content.parts.#(functionCall).functionCall.id").Str
		piece = bytes.ReplaceAll(piece, []byte(skipValidation), []byte(GeminiSignature(id)))
		pieces[at] = bytes.ReplaceAll(piece, []byte("\n"), []byte("\r\n"))
	}
	return pieces
}
