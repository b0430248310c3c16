package resilience

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

var (
	soakFor  = flag.Duration("soak", 0, "how long TestSoak lasts; without it, it is skipped")
	soakRate = flag.Int("soak-rate", 200, "TestSoak's requests a second")
)

const (
	soakSamples = 120
	soakTenants = 20
	mebibyte    = 1 << 20
)

// gauge is something that must stay flat: it may end a quarter above where it settled, plus some slack.
type gauge struct {
	name    string
	slack   float64
	read    func() float64
	samples []float64
}

func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("run make soak")
	}
	s, node := start(t, testkit.Database(t))
	s.provider.Script(callToolsIfOffered)
	gauges := []*gauge{
		{name: "resident MiB", slack: 8, read: func() float64 { return metric(t, node, "process_resident_memory_bytes") / mebibyte }},
		{name: "heap goal MiB", slack: 8, read: func() float64 { return metric(t, node, "go_memstats_next_gc_bytes") / mebibyte }},
		{name: "goroutines", slack: 20, read: func() float64 { return metric(t, node, "go_goroutines") }},
		{name: "open files", slack: 20, read: func() float64 { return metric(t, node, "process_open_fds") }},
		{name: "WAL MiB", slack: 16, read: func() float64 { return walSize(s.data) / mebibyte }},
	}
	var outcomes tally
	session := signIn(node, "acme")
	stop := load(t, *soakRate, func(number int) { outcomes.add(s.mixedRequest(node, number)) })
	for sample := 1; sample <= soakSamples; sample++ {
		next := time.After(*soakFor / soakSamples)
		page := openLivePage(t, node, session)
		if sample%(soakSamples/5) == 0 { // The longest read that there is.
			farecap(t, s.data, "backup", filepath.Join(t.TempDir(), "backup"))
		}
		<-next
		testkit.Must(t, page.Body.Close())
		s.provider.Forget()
		for _, g := range gauges {
			g.samples = append(g.samples, g.read())
		}
	}
	stop()
	t.Logf("in %s: %v", *soakFor, outcomes.counts)
	testkit.Equal(t, "kinds of outcome", len(outcomes.counts), 1)
	for _, g := range gauges {
		g.judge(t)
	}
	t.Log(farecap(t, s.data, "verify"))
}

func (g *gauge) judge(t *testing.T) {
	var medians []float64
	for quarter := range slices.Chunk(g.samples, len(g.samples)/4) {
		medians = append(medians, slices.Sorted(slices.Values(quarter))[len(quarter)/2])
	}
	t.Logf("%-14s medians by quarter %.1f, peak %.1f", g.name, medians, slices.Max(g.samples))
	settled := medians[1]
	last := medians[3]
	if last > settled*1.25+g.slack {
		t.Errorf("%s grew from %.1f to %.1f", g.name, settled, last)
	}
}

func withTools(request string) string {
	return `{"tools":[{"type":"function","function":{"name":"search","parameters":{"type":"object"}}}],` + request[1:]
}

func callToolsIfOffered(call fakeprovider.Call) fakeprovider.Reply {
	reply := fakeprovider.Reply{Text: "One two three four five six.", Delay: 20 * time.Millisecond}
	if call.OffersTools {
		reply.Calls = []wire.ToolCall{{Name: "search", Arguments: fmt.Sprintf(`{"page":%d}`, call.Number)}}
	}
	return reply
}

// mixedRequest makes one of ten kinds of request, and says how it went.
func (s *site) mixedRequest(node *apptest.Process, number int) string {
	const kinds = 10
	tenant := "acme"
	if index := number / kinds % soakTenants; index > 0 {
		tenant = fmt.Sprint("tenant-", index)
	}
	method := "POST"
	path := chatPath
	body := chat(strings.Repeat("word ", number%400+1), number%2 == 1)
	want := http.StatusOK
	headers := []string{"Farecap-Tenant", tenant, "Farecap-Run", fmt.Sprint("run-", number/(kinds*soakTenants))}
	switch number % kinds {
	case 0:
		headers = headers[:2]
	case 2, 3:
		path = "/v1/messages"
		body = strings.Replace(body, `"gpt"`, `"claude"`, 1)
	case 4:
		path = "/v1/responses"
		body = `{"model":"gpt","max_output_tokens":100,"stream":true,"input":"Hello"}`
	case 5:
		path = "/v1/embeddings"
		body = `{"model":"gpt","input":"Hello"}`
	case 6:
		body = withTools(body)
	case 7:
		body = chat("What is a cap?", false)
		headers = append(headers, "Farecap-Task", "faq")
	case 8:
		headers = append(headers[:2], "Farecap-Cap-Usd", "0.0001")
		want = http.StatusPaymentRequired
	case 9:
		method = "GET"
		path = "/api/v1/tenants/acme/runs?limit=5"
		body = ""
	}
	response, err := node.As(s.key).Try(method, path, body, headers...)
	if err != nil || response.Status != want {
		return fmt.Sprintf("%s gave %d %s %v", path, response.Status, codeOf(response), err)
	}
	return "as expected"
}

func metric(t *testing.T, node *apptest.Process, series string) float64 {
	t.Helper()
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(node.Do("GET", "/metrics", "").Body)
	if found == nil {
		t.Fatalf("/metrics has no %s", series)
	}
	value, err := strconv.ParseFloat(found[1], 64)
	testkit.Must(t, err)
	return value
}

// walSize is 0 on PostgreSQL.
func walSize(data store.Config) float64 {
	log, err := os.Stat(filepath.Join(data.Dir, store.DatabaseFile+"-wal"))
	if err != nil {
		return 0
	}
	return float64(log.Size())
}
