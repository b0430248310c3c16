package monitoring_test

import (
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
)

var (
	selector   = regexp.MustCompile(`\b([a-z_][a-z0-9_]*)(?:\{([^}]*)\})?(\s*\()?`)
	matcher    = regexp.MustCompile(`(\w+)(=~|!=|=)"([^"]*)"`)
	labelList  = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)`)
	legendName = regexp.MustCompile(`\{\{(\w+)\}\}|\$labels\.(\w+)`)
	// notMetrics are the other words of a query. Prometheus adds up, and the labels in targetLabels.
	notMetrics   = []string{"sum", "max", "and", "up", "job", "instance"}
	targetLabels = []string{"job", "instance"}
	ranges       = regexp.MustCompile(`\[[^\]]*\]`)
)

// query is PromQL, with the text in which its labels are shown.
type query struct{ name, expression, text string }

func readFile(t *testing.T, name string) string {
	text, err := os.ReadFile("../../../deploy/monitoring/" + name)
	testkit.Must(t, err)
	return string(text)
}

func shippedQueries(t *testing.T) (queries []query) {
	dashboard := readFile(t, "dashboard.json")
	testkit.Equal(t, "the dashboard is JSON", gjson.Valid(dashboard), true)
	for _, panel := range gjson.Get(dashboard, "panels").Array() {
		for _, target := range panel.Get("targets").Array() {
			queries = append(queries, query{panel.Get("title").String(), target.Get("expr").String(), target.Get("legendFormat").String()})
		}
	}
	for _, variable := range gjson.Get(dashboard, `templating.list.#(type=="query")#`).Array() {
		queries = append(queries, query{name: variable.Get("name").String(), expression: variable.Get("query").String()})
	}
	for _, rule := range strings.Split(readFile(t, "alerts.yaml"), "- alert: ")[1:] {
		name, _, _ := strings.Cut(rule, "\n")
		queries = append(queries, query{name, regexp.MustCompile(`expr: (.*)`).FindStringSubmatch(rule)[1], rule})
	}
	return queries
}

// missingFrom lists the metrics, labels and labels' values of a query that a scrape doesn't have.
func (q query) missingFrom(scrape string) (missing []string) {
	var labels []string
	for _, list := range labelList.FindAllStringSubmatch(q.expression, -1) {
		labels = append(labels, strings.Split(list[1], ", ")...)
	}
	for _, shown := range legendName.FindAllStringSubmatch(q.text, -1) {
		labels = append(labels, shown[1]+shown[2])
	}
	metrics := 0
	for _, found := range selector.FindAllStringSubmatch(ranges.ReplaceAllString(labelList.ReplaceAllString(q.expression, ""), ""), -1) {
		name := found[1]
		if isFunction := found[3] != ""; isFunction || slices.Contains(notMetrics, name) {
			continue
		}
		metrics++
		series := strings.Join(regexp.MustCompile(`(?m)^`+name+`[{ ].*`).FindAllString(scrape, -1), "\n")
		if series == "" {
			missing = append(missing, name)
		}
		need := func(label, value string) {
			if !slices.Contains(targetLabels, label) && !regexp.MustCompile(`[{,]`+label+`="`+value+`"`).MatchString(series) {
				missing = append(missing, name+" with "+label+"="+value)
			}
		}
		for _, label := range labels {
			need(label, `[^"]+`)
		}
		for _, match := range matcher.FindAllStringSubmatch(found[2], -1) {
			need(match[1], match[3])
		}
	}
	if metrics == 0 {
		missing = append(missing, "any metric")
	}
	return missing
}

func TestTheDashboardsAndRulesMetricsExist(t *testing.T) {
	rig := gatewaytest.Start(t, wire.Chat, plan)
	rig.Call(chat("H", false))
	rig.Call(chat("S", false), "Farecap-Run", "capped", "Farecap-Cap-Usd", "0.000001")
	rig.API(http.MethodPost, "/tenants/acme/runs/r/tool-calls", `{"name": "search"}`)
	queries := shippedQueries(t)
	testkit.Equal(t, "there are queries", len(queries) > 30, true)
	var scrape string
	testkit.Eventually(t, "the tool call is counted", func() bool {
		scrape = rig.Do(http.MethodGet, "/metrics", "").Body
		return strings.Contains(scrape, "farecap_tool_calls_total{")
	})
	for _, shipped := range queries {
		t.Run(shipped.name, func(t *testing.T) {
			testkit.Equal(t, "missing for "+shipped.expression, shipped.missingFrom(scrape), nil)
		})
	}
	for _, wrong := range []string{`rate(farecap_call_total[5m])`, `sum by (tenant) (farecap_usd_total)`, `farecap_usd_total{kind="margin"}`} {
		testkit.Equal(t, "faults found in "+wrong, len(query{expression: wrong}.missingFrom(scrape)), 1)
	}
}
