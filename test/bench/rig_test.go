package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// rig is the provider, with the bare proxy and the real binary in front of it.
type rig struct {
	provider      *provider
	data          store.Config
	proxyProcess  *apptest.Process
	nodes         []*apptest.Process
	proxy, capped *target
	// peer is another gateway, or nil.
	peer          *target
	entriesBefore int64
}

// Every cap is set, and never near. All else is the default.
const roomyPolicy = `"max_usd_per_run": "100000000", "max_usd_per_day": "100000000", "max_usd_per_month": "100000000",
	"routes": {"cached": {"models": ["chat-model"], "cache_ttl_seconds": 3600}}`

func onSQLite(b *testing.B) store.Config { return store.Config{Dir: b.TempDir()} }

func newRig(b *testing.B, data store.Config, nodes, tenants int) *rig {
	r := &rig{provider: startProvider(b), data: data}
	binary := filepath.Join(b.TempDir(), "proxy")
	testkit.Must(b, exec.Command("go", "build", "-o", binary, "./proxy").Run())
	r.proxyProcess = apptest.Run(b, exec.Command(binary, r.provider.url))
	r.proxy = newTarget("none", r.proxyProcess.URL)

	var urls []string
	for range nodes {
		r.nodes = append(r.nodes, apptest.Serve(b, data))
		urls = append(urls, r.nodes[len(r.nodes)-1].URL)
	}
	admin := r.nodes[0]
	for name, base := range map[string]string{"openai": r.provider.url + "/v1", "anthropic": r.provider.url} {
		admin.API(http.MethodPut, "/providers/bench-"+name, fmt.Sprintf(`{"protocol": %q, "base_url": %q, "api_key": "a-key-for-benchmarks"}`, name, base))
	}
	for model, provider := range map[string]string{"chat-model": "bench-openai", "messages-model": "bench-anthropic"} {
		admin.API(http.MethodPut, "/models/"+model, `{"provider": "`+provider+`", "input_usd": 3, "output_usd": 15, "cache_read_usd": 0.3, "context_window": 200000}`)
	}
	admin.API(http.MethodPut, "/plans/default", `{"markup_percent": 20, "policy": {`+roomyPolicy+`}}`)
	admin.API(http.MethodPut, "/tenants/agent", `{}`)
	admin.API(http.MethodPut, "/tenants/agent/policy", `{"max_tool_calls_per_run": 100000000, "max_cost_per_day": 100000000, "max_irreversible_per_run": 2}`)
	for n := range tenants {
		admin.API(http.MethodPut, fmt.Sprint("/tenants/t", n), `{}`)
	}
	r.capped = newTarget(admin.NewKey(`{"kind": "service"}`).Key, urls...)
	r.entriesBefore = r.count(b, "entries")
	b.Cleanup(func() { r.checkLedger(b) })
	return r
}

func (r *rig) count(b *testing.B, table string) (rows int64) {
	s, err := store.Open(context.Background(), r.data)
	testkit.Must(b, err)
	testkit.Must(b, errors.Join(s.Current(context.Background()).Table(table).Count(&rows).Error, s.Close()))
	return rows
}

// checkLedger kills the nodes first, so only what was on disk counts.
func (r *rig) checkLedger(b *testing.B) {
	for _, node := range r.nodes {
		node.Kill()
	}
	entries := r.count(b, "entries") - r.entriesBefore
	served := r.capped.served.Load()
	testkit.Equal(b, "entries", entries, served)
	testkit.Equal(b, "holds", r.count(b, "holds"), 0)
	if output, err := apptest.Command(b, r.data, nil, "verify").CombinedOutput(); err != nil {
		b.Errorf("verify: %s", output)
	}
	fmt.Printf("%s: %d calls served, %d entries\n", b.Name(), served, entries)
}

func (r *rig) contender(b *testing.B, to *target, w *work, connections int) func(time.Duration) result {
	return func(duration time.Duration) result {
		r.provider.reply.Store(&w.reply)
		return to.load(b, w, connections, duration)
	}
}

// mebibytes reads VmRSS (now) or VmHWM (the peak) of a process on Linux.
func mebibytes(b *testing.B, process *apptest.Process, field string) float64 {
	size, err := readMebibytes(process.Command.Process.Pid, field)
	testkit.Must(b, err)
	return size
}

// readMebibytes fails once the process has ended.
func readMebibytes(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	found := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)
	if found == nil {
		return 0, fmt.Errorf("the process %d has no %s", pid, field)
	}
	kibibytes, err := strconv.ParseFloat(string(found[1]), 64)
	return kibibytes / 1024, err
}

// peakUntilEnd samples a process's peak memory until it ends. The Maxrss that it ends with is at least its parent's.
func peakUntilEnd(pid int) (peak float64) {
	for {
		size, err := readMebibytes(pid, "VmHWM")
		if err != nil {
			return peak
		}
		peak = size
		time.Sleep(10 * time.Millisecond)
	}
}

// cpuTime reads how much processor time the nodes have used, on Linux.
func (r *rig) cpuTime(b *testing.B) (used time.Duration) {
	const userField, systemField, tick = 13, 14, 10 * time.Millisecond
	for _, node := range r.nodes {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", node.Command.Process.Pid))
		testkit.Must(b, err)
		for _, field := range strings.Fields(string(stat))[userField : systemField+1] {
			ticks, err := strconv.Atoi(field)
			testkit.Must(b, err)
			used += time.Duration(ticks) * tick
		}
	}
	return used
}

// report returns a benchmark's figures in place of the time that it took.
func report(b *testing.B, figures ...figure) {
	b.ReportMetric(0, "ns/op")
	for _, f := range figures {
		b.ReportMetric(f.value, f.unit)
	}
}

type figure struct {
	value float64
	unit  string
}
