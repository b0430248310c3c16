package fakeplatform

import (
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// GeminiImageTokens is what Gemini's image models report for one picture.
const GeminiImageTokens = 1290

// addGemini serves embeddings, and the models whose names end in "-image".
func (p *Platform) addGemini() {
	p.mux.HandleFunc("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) {
		model, method, _ := strings.Cut(r.PathValue("call"), ":")
		switch {
		case method == "batchEmbedContents":
			embed(w, model, readJSON(r))
		case strings.HasSuffix(model, "-image") && method == "generateContent":
			drawWithGemini(w, readJSON(r))
		default:
			p.provider.ServeHTTP(w, r)
		}
	})
}

func readJSON(r *http.Request) gjson.Result {
	body, _ := io.ReadAll(r.Body) // What breaks off lacks a required field.
	return gjson.ParseBytes(body)
}

func hasOnly(object gjson.Result, accepted string) bool {
	for name := range object.Map() {
		if !hasWord(accepted, name) {
			return false
		}
	}
	return true
}

func embed(w http.ResponseWriter, model string, given gjson.Result) {
	var embeddings []string
	for _, request := range given.Get("requests").Array() {
		if !hasOnly(request, "model content taskType title outputDimensionality") || request.Get("model").Str != "models/"+model || !request.Get("content.parts.0").Exists() {
			fail(w, http.StatusBadRequest, "Each request needs content and the model of the path, and only known fields")
			return
		}
		embeddings = append(embeddings, `{"values":[0.5,0.25]}`)
	}
	respond(w, `{"embeddings":[%s],"usageMetadata":{"promptTokenCount":%d}}`, strings.Join(embeddings, ","), len(embeddings)*PromptTokens)
}

func drawWithGemini(w http.ResponseWriter, given gjson.Result) {
	config := given.Get("generationConfig")
	if !hasOnly(given, "contents systemInstruction generationConfig safetySettings") || !hasOnly(config, "responseModalities imageConfig maxOutputTokens temperature") {
		fail(w, http.StatusBadRequest, "Unknown field")
		return
	}
	respond(w, `{"candidates":[{"content":{"role":"model","parts":[{"inlineData":{"mimeType":"image/png","data":%q}}]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":%[3]d}]}}`,
		Picture, PromptTokens, GeminiImageTokens)
}
