package gateway_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// recordedCloudsVariable names a file of usage that Gemini and Bedrock reported, with its right prices.
const recordedCloudsVariable = "FARECAP_TEST_CLOUD_USAGE_CASES"

// TestRecordedCloudUsage books each case through a translated call, with the case's own rates as the catalogue.
func TestRecordedCloudUsage(t *testing.T) {
	path := os.Getenv(recordedCloudsVariable)
	if path == "" {
		t.Skipf("set %s to a file of recorded usage", recordedCloudsVariable)
	}
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	r := startChat(t, policy(`"max_usd_per_run":100`))
	cases := gjson.GetBytes(text, "cases").Array()
	for _, recorded := range cases {
		model := recorded.Get("model").Str
		_, err := r.Catalog.LoadPrices(t.Context(), models.Farecap, fmt.Appendf(nil,
			`{"date":"2099-01-01","providers":[{"id":"together","models":[{"id":%[1]q,"match":{"equals":%[1]q},"prices":%s}]},`+
				`{"id":"google","models":[{"id":%[1]q,"match":{"equals":%[1]q},"prices":%[2]s}]}]}`, model, recorded.Get("rates").Raw))
		testkit.Must(t, err)
		dialogue, reply := recordedReply(recorded)
		r.PutStrictProvider("together", r.Provider, dialogue)
		r.PutModel("M", `{"provider":"together","upstream_model":"`+model+`"}`)
		r.Provider.Always(fakeprovider.Reply{Raw: reply})
		endpoint := r.Path()
		body := r.unit("M")
		if dialogue == wire.Gemini { // Some of these models draw, and are served only in their own protocol.
			endpoint = "/v1beta/models/M:generateContent"
			body = `{"contents":[{"role":"user","parts":[{"text":"Hello"}]}],"generationConfig":{"maxOutputTokens":100}}`
		}
		response := r.Caller.Do(http.MethodPost, endpoint, body)
		testkit.Equal(t, response.Body, response.Status, http.StatusOK)
		testkit.Equal(t, recorded.Get("cassette").Str, r.lastEntry().Cost, testkit.USD(recorded.Get("expected_usd").Str))
	}
	t.Log(len(cases), "cases")
}

func recordedReply(recorded gjson.Result) (wire.Dialogue, string) {
	usage := recorded.Get("usage")
	switch recorded.Get("protocol").Str {
	case "gemini":
		var queries []string
		for query := range recorded.Get("web_search_queries").Int() {
			queries = append(queries, fmt.Sprintf(`"q%d","q%[1]d",""`, query))
		}
		return wire.Gemini, `{"candidates":[{"finishReason":"STOP","groundingMetadata":{"webSearchQueries":[` + strings.Join(queries, ",") + `]}}],"usageMetadata":` + usage.Raw + `}`
	case "openai_responses":
		return wire.Responses, `{"output":[],"usage":` + usage.Raw + `}`
	case "bedrock_converse": // Farecap doesn't speak Converse. Its four counts are Messages' under other names.
		usage = usage.Get(`{"input_tokens":inputTokens,"output_tokens":outputTokens,` +
			`"cache_read_input_tokens":cacheReadInputTokens,"cache_creation_input_tokens":cacheWriteInputTokens}`)
	}
	return wire.Messages, `{"content":[],"usage":` + usage.Raw + `}`
}
