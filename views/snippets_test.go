package views_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/views"
)

func TestCodingAgentsSettingsNameTheGatewayAndAModel(t *testing.T) {
	code := map[string]string{}
	for _, snippet := range views.Snippets("https://cap.example", "org/model", "claude") {
		code[snippet.Client] = snippet.Code
	}
	for _, line := range []string{`model = "org/model"`, `base_url = "https://cap.example/v1"`} {
		testkit.Equal(t, line, strings.Contains(code["Codex"], "\n"+line+"\n"), true)
	}
	_, settings, _ := strings.Cut(code["OpenCode"], "\n")
	testkit.Equal(t, "valid JSON after the comment", gjson.Valid(settings), true)
	testkit.Equal(t, "settings", gjson.Get(settings, "[model,provider.farecap.options.baseURL,provider.farecap.models.@keys]").Raw,
		`["farecap/org/model","https://cap.example/v1",["org/model"]]`)
}
