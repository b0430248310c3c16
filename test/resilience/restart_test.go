package resilience

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// balancer sends calls only to the nodes whose last health check passed, and never retries.
type balancer struct {
	nodes   []atomic.Pointer[apptest.Process]
	healthy atomic.Pointer[[]*apptest.Process]
}

func (b *balancer) check() {
	var healthy []*apptest.Process
	for index := range b.nodes {
		node := b.nodes[index].Load()
		if response, err := node.Try("GET", "/healthz", ""); err == nil && response.Status == http.StatusOK {
			healthy = append(healthy, node)
		}
	}
	b.healthy.Store(&healthy)
}

func TestARollingRestartFailsNoCall(t *testing.T) {
	const delay, callers = "FARECAP_SHUTDOWN_DELAY=1500ms", 4
	s, nodes := cluster(t, delay)
	slow := fullReply
	slow.Delay = 30 * time.Millisecond
	s.provider.Always(slow)
	nodes[0].API("PUT", "/plans/default", `{"policy":{"max_usd_per_day":"100000","max_usd_per_month":"100000"}}`)
	front := balancer{nodes: make([]atomic.Pointer[apptest.Process], len(nodes))}
	for index, node := range nodes {
		front.nodes[index].Store(node)
	}
	front.check()

	var done atomic.Bool
	var answered atomic.Int64
	var load sync.WaitGroup
	finish := sync.OnceFunc(func() {
		done.Store(true)
		load.Wait()
	})
	defer finish()
	load.Go(func() {
		for ; !done.Load(); time.Sleep(100 * time.Millisecond) {
			front.check()
		}
	})
	for caller := range callers {
		load.Go(func() {
			for number := caller; !done.Load(); number++ {
				healthy := *front.healthy.Load()
				response := s.send(healthy[number%len(healthy)], chat("Hello", caller%2 == 0))
				if response.Status != http.StatusOK {
					t.Errorf("a call got %d %s", response.Status, response.Body)
					return
				}
				answered.Add(1)
			}
		})
	}
	for index, node := range nodes {
		testkit.Equal(t, "exit code", node.Shutdown(), 0)
		front.nodes[index].Store(apptest.Serve(t, s.data, delay))
	}
	finish()
	t.Logf("%d calls were answered", answered.Load())
	testkit.Equal(t, "calls that went out", int64(len(s.provider.Calls())-len(nodes)), answered.Load())
	testkit.Equal(t, "left open", usage(front.nodes[0].Load(), "[held_usd,unconfirmed_usd]"), `["0","0"]`)
}

func TestAShutdownWaitsOnlyForItsGracePeriod(t *testing.T) {
	t.Parallel()
	s, node := start(t, testkit.Database(t), "FARECAP_SHUTDOWN_GRACE=100ms")
	defer s.stall()()
	streamed := later(func() apptest.Response { return s.send(node, chat("Hello", true)) })
	s.awaitCalls(1)
	testkit.Equal(t, "exit code", node.Shutdown(), 0)
	wantWords(t, "the stream", streamed().Body, "shutting down")
	wantWords(t, "the log", node.Output(), fmt.Sprint("grace=", 100*time.Millisecond))
	testkit.Equal(t, "held", usage(apptest.Serve(t, s.data), "held_usd"), "0")
}
