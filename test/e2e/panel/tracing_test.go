package panel_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/farecap/farecap/internal/tracing"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func TestSettingsShowTheStateOfTracing(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(collector.Close)
	tests := []struct {
		name, endpoint string
		words          []string
	}{
		{"off", "", []string{"Off", "OTEL_EXPORTER_OTLP_ENDPOINT"}},
		{"misconfigured", "collector:4318", []string{"Off", "must be a URL"}},
		{"failing", collector.URL, []string{"Failing", collector.URL + "/v1/traces", "404 Not Found"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", test.endpoint)
			t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "5")
			s := newSite(t, func(config *web.Config) { config.Tracing = tracing.ReadEnv(os.Getenv) }).withAcme()
			s.call("acme", "r", "demo-small")
			testkit.Eventually(t, "any export has ended", func() bool { return s.Tracing.Status().Failing || s.Tracing.Tracer == nil })
			card := s.parse(s.visitor("", false).send(http.MethodGet, "/settings", nil)).Find(`section:has(h2:contains("Tracing"))`).Text()
			for _, words := range test.words {
				contains(t, "the card", card, words)
			}
		})
	}
}
