package resilience

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeplatform"
	"github.com/farecap/farecap/test/testkit"
)

func peakKiB(t *testing.T, node *apptest.Process) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.Command.Process.Pid))
	testkit.Must(t, err)
	peak, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1])
	testkit.Must(t, err)
	return peak
}

func TestALargeUploadStaysOutOfMemory(t *testing.T) {
	skipOnPostgres(t)
	s, node := start(t, testkit.Database(t))
	s.addPlatform(node)
	s.postFile(node, "/v1/audio/transcriptions", "model", "whisper-1", fakeplatform.WAV(1))
	before := peakKiB(t, node)
	large := fakeplatform.WAV(3125)
	s.postFile(node, "/v1/audio/transcriptions", "model", "whisper-1", large)
	s.postFile(node, "/v1/files", "purpose", "user_data", large)
	added := peakKiB(t, node) - before
	t.Logf("two uploads of %d bytes added %d KiB", len(large), added)
	testkit.Equal(t, "under 10 MiB", added < 10<<10, true)
}

func TestEachLineOfABatchIsBookedOnceThroughKills(t *testing.T) {
	const lines = 10_000
	data := testkit.Database(t)
	s, node := start(t, data)
	platform := s.addPlatform(node)
	s.sendBatch(node, lines)
	held := usage(node, "held_usd")
	node.Kill()
	platform.Answer(lines)

	// Each life lasts until a random moment after the node has begun to fetch the results.
	var bookedAtKills []string
	for kill := range 6 {
		fetches := platform.Count("GET /v1/files")
		node = apptest.Serve(t, data)
		if usage(node, "held_usd") == "0" {
			node.Kill()
			break
		}
		testkit.Eventually(t, "it fetches", func() bool { return platform.Count("GET /v1/files") > fetches || usage(node, "held_usd") == "0" })
		time.Sleep(rand.N(time.Duration(kill+1) * 60 * time.Millisecond))
		bookedAtKills = append(bookedAtKills, usage(node, "calls"))
		node.Kill()
	}
	t.Log("lines booked just before each kill:", strings.Join(bookedAtKills, " "))
	node = apptest.Serve(t, data)
	testkit.Eventually(t, "the hold ends", func() bool { return usage(node, "held_usd") == "0" })
	testkit.Equal(t, "calls and charge", usage(node, "calls")+" "+usage(node, "charge_usd"), strconv.Itoa(lines)+" "+held)
	farecap(t, data, "verify")
}
