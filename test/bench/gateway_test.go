package bench

import (
	"errors"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

const connections = 64

var profiles = flag.String("profiles", "", "a folder for a CPU profile of each comparison")

func (r *rig) compare(b *testing.B, name string, w *work) {
	b.Run(name, func(b *testing.B) {
		both := medians(r.contender(b, r.proxy, w, connections), r.contender(b, r.capped, w, connections))
		proxy := both[0]
		capped := both[1]
		report(b, figure{capped.rate / proxy.rate, "x-proxy"}, figure{capped.rate, "calls/s"}, figure{proxy.rate, "proxy-calls/s"},
			figure{float64(capped.p99) / float64(proxy.p99), "x-proxy-p99"})
		if *profiles != "" {
			r.profile(b, name, w)
		}
	})
}

func (r *rig) profile(b *testing.B, name string, w *work) {
	var taking errgroup.Group
	taking.Go(func() error {
		profile, err := r.nodes[0].Try(http.MethodGet, "/debug/pprof/profile?seconds=5", "")
		return errors.Join(err, os.WriteFile(filepath.Join(*profiles, name+".pprof"), []byte(profile.Body), 0o600))
	})
	r.contender(b, r.capped, w, connections)(5 * time.Second)
	testkit.Must(b, taking.Wait())
}

func BenchmarkGateway(b *testing.B) {
	r := newRig(b, onSQLite(b), 1, manyTenants)
	r.compare(b, "1KB-one-run", chat(1, 1000, oneRun))
	r.compare(b, "1KB-new-runs", chat(1, 1000, newRun))
	r.compare(b, "1000-tenants-one-run-each", chat(1, 1000, oneRunEach))
	r.compare(b, "1000-tenants-new-runs", chat(1, 1000, newRunEach))
	r.compare(b, "100KB-one-message", chat(1, 100_000, oneRun))
	r.compare(b, "100KB-200-messages", chat(200, 100_000, oneRun))
	r.compare(b, "stream", chat(1, 1000, oneRun).streaming(chatStream()))
	r.compare(b, "tools", toolCall())
	r.compare(b, "messages", messagesCall())
	r.compare(b, "messages-stream", messagesCall().streaming(messagesStream()))
	r.compare(b, "responses", responsesCall())
	r.compare(b, "responses-stream", responsesCall().streaming(responsesStream()))
	r.compare(b, "embeddings", embeddingsCall())

	b.Run("cache", func(b *testing.B) {
		both := medians(r.contender(b, r.capped, cachedCall(false), connections), r.contender(b, r.capped, cachedCall(true), connections))
		report(b, figure{both[0].rate, "hits/s"}, figure{both[1].rate, "misses/s"})
	})
	b.Run("one-connection", func(b *testing.B) {
		w := chat(1, 1000, oneRun)
		all := medians(r.contender(b, r.proxy, w, 1), r.contender(b, r.capped, w, 1), oneRowCommits(b))
		proxy := all[0].p50
		capped := all[1].p50
		commit := all[2].p50
		report(b, figure{float64(capped) / float64(proxy+2*commit), "x-floor"},
			figure{micros(capped), "µs"}, figure{micros(proxy), "proxy-µs"}, figure{micros(commit), "commit-µs"})
	})
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// oneRowCommits times the least that a durable write can take: one row through GORM, on the same disk.
func oneRowCommits(b *testing.B) func(time.Duration) result {
	s := testkit.Open(b, onSQLite(b))
	return func(duration time.Duration) result {
		var times []time.Duration
		for end := time.Now().Add(duration / 4); time.Now().Before(end); {
			began := time.Now()
			testkit.Must(b, s.Write.Transaction(func(tx *gorm.DB) error { return tx.Create(&models.Hold{ID: calls.Add(1)}).Error }))
			times = append(times, time.Since(began))
		}
		return result{p50: median(times, func(d time.Duration) time.Duration { return d })}
	}
}

func BenchmarkMemory(b *testing.B) {
	const openStreams = 5000
	crowded := newRig(b, onSQLite(b), 1, manyTenants)
	crowded.contender(b, crowded.capped, chat(1, 1000, newRunEach), connections)(3 * *roundTime)
	busy := mebibytes(b, crowded.nodes[0], "VmHWM")

	r := newRig(b, onSQLite(b), 1, 1)
	node := r.nodes[0]
	idle := mebibytes(b, node, "VmRSS")

	w := chat(1, 1000, newRun).streaming(chatStream())
	r.provider.reply.Store(&w.reply)
	withOpenStreams := func(to *target, process *apptest.Process) float64 {
		gate := make(chan struct{})
		bodies := make([]io.Reader, openStreams)
		r.provider.gate.Store(&gate)
		for n := range bodies {
			c, err := to.dial(n)
			testkit.Must(b, err)
			defer c.Close()
			bodies[n], err = to.begin(c, w)
			testkit.Must(b, err)
		}
		size := mebibytes(b, process, "VmRSS")
		close(gate)
		for _, body := range bodies {
			_, err := io.Copy(io.Discard, body)
			testkit.Must(b, err)
		}
		return size
	}
	proxy, capped := withOpenStreams(r.proxy, r.proxyProcess), withOpenStreams(r.capped, node)
	report(b, figure{idle, "MiB-idle"}, figure{busy, "MiB-busy"}, figure{capped, "MiB-streams"}, figure{capped / proxy, "x-proxy-streams"})
}

func BenchmarkTwoNodes(b *testing.B) {
	data := testkit.Database(b)
	if data.URL == "" {
		b.Skip("it needs PostgreSQL")
	}
	r := newRig(b, data, 2, manyTenants)
	r.compare(b, "postgres-one-run-each", chat(1, 1000, oneRunEach))
	r.compare(b, "postgres-new-runs", chat(1, 1000, newRunEach))
}

// BenchmarkPortkey measures a gateway that keeps no spend. It listens on every interface, so it runs
// only where loopback is the only one.
func BenchmarkPortkey(b *testing.B) {
	script := os.Getenv("PORTKEY")
	if interfaces, _ := net.Interfaces(); script == "" || slices.ContainsFunc(interfaces, reachable) {
		b.Skip("make bench-portkey runs it")
	}
	r := newRig(b, onSQLite(b), 1, 1)
	const address = "127.0.0.1:8787"
	command := exec.Command("node", script, "--port=8787", "--headless")
	testkit.Must(b, command.Start())
	defer func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}()
	peer := newTarget("none", address)
	testkit.Eventually(b, "it listens", func() bool {
		c, err := peer.dial(0)
		return err == nil && c.Close() == nil
	})
	w := chat(1, 1000, func(n int64) string {
		return oneRun(n) + "x-portkey-provider: openai\r\nx-portkey-custom-host: " + r.provider.url + "/v1\r\n"
	})
	all := medians(r.contender(b, r.proxy, w, connections), r.contender(b, r.capped, w, connections), r.contender(b, peer, w, connections))
	report(b, figure{all[2].rate, "portkey-calls/s"}, figure{all[2].rate / all[0].rate, "portkey-x-proxy"}, figure{all[1].rate / all[0].rate, "x-proxy"})
}

func reachable(link net.Interface) bool {
	return link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0
}
