package resilience

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/internal/requestid"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

func TestSlowLargeBodiesFillOnlyTheirTenantsShare(t *testing.T) {
	skipOnPostgres(t)
	t.Parallel()
	s, node := start(t, testkit.Database(t))
	const largest, share = 32 * mebibyte, 4
	var slowCallers []net.Conn
	for range share {
		conn, err := net.Dial("tcp", strings.TrimPrefix(node.URL, "http://"))
		testkit.Must(t, err)
		slowCallers = append(slowCallers, conn)
		_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: farecap\r\nX-Api-Key: %s\r\nFarecap-Tenant: acme\r\nContent-Length: %d\r\n\r\n{", chatPath, s.key, largest)
		testkit.Must(t, err)
	}
	testkit.Eventually(t, "they are all in", func() bool { return metric(t, node, "farecap_open_call_bytes") == 512*mebibyte })
	refused := s.call(node, "r")
	testkit.Equal(t, "one more", []string{codeOf(refused), refused.Header.Get("Retry-After")}, []string{"rate_limited", "1"})
	testkit.Equal(t, "a compressed one", codeOf(s.send(node, packed(t, chat("Hello", false)), "Content-Encoding", "gzip")), "rate_limited")
	wantAnswered(t, s.send(node, packed(t, chat("Hello", false)), "Content-Encoding", "gzip", "Farecap-Tenant", "other"))

	for _, conn := range slowCallers {
		testkit.Must(t, conn.Close())
	}
	testkit.Eventually(t, "the room is empty", func() bool { return metric(t, node, "farecap_open_call_bytes") == 0 })

	release := s.stall()
	open := later(func() apptest.Response {
		return s.send(node, packed(t, chat(strings.Repeat("a", mebibyte), false)), "Content-Encoding", "gzip")
	})
	s.awaitCalls(2)
	if counted := metric(t, node, "farecap_open_call_bytes"); counted < mebibyte {
		t.Errorf("a body that unpacks to 1 MiB counts for %.0f bytes", counted)
	}
	release()
	wantAnswered(t, open())
}

func packed(t *testing.T, text string) string {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	_, _ = packer.Write([]byte(text)) // Close reports any error.
	testkit.Equal(t, "packing", packer.Close(), nil)
	return out.String()
}

func TestOneTenantMayHave5000StreamsOpen(t *testing.T) {
	skipOnPostgres(t)
	const streams = 5000
	s, node := start(t, testkit.Database(t))
	release := s.stall()
	statuses := make(chan int, streams)
	for opened := 1; opened <= streams; opened++ {
		go func() { statuses <- s.send(node, chat("Hello", true)).Status }()
		if opened%500 == 0 { // More at once would overflow the listener's backlog.
			s.awaitCalls(opened)
		}
	}
	s.provider.Always(fullReply)
	wantAnswered(t, s.send(node, chat("Hello", false), "Farecap-Tenant", "other"))
	t.Logf("resident: %.0f MiB", metric(t, node, "process_resident_memory_bytes")/mebibyte)
	release()
	testkit.Equal(t, "statuses", atOnce(streams, func(int) string { return fmt.Sprint(<-statuses) }), map[string]int{"200": streams})
}

func TestLivePagesFillOnlyTheirTenantsShare(t *testing.T) {
	skipOnPostgres(t)
	t.Parallel()
	_, node := start(t, testkit.Database(t))
	node.API("PUT", "/tenants/other", `{}`)
	crowd := signIn(node, "acme")
	other := signIn(node, "other")
	statusOf := func(session *http.Cookie) int {
		page := openLivePage(t, node, session)
		t.Cleanup(func() { page.Body.Close() })
		return page.StatusCode
	}
	for range 500 {
		testkit.Equal(t, "a page within the share", statusOf(crowd), http.StatusOK)
	}
	testkit.Equal(t, "one more", statusOf(crowd), http.StatusTooManyRequests)
	testkit.Equal(t, "another tenant's", statusOf(other), http.StatusOK)
}

func TestBehindATLSProxy(t *testing.T) {
	skipOnPostgres(t)
	t.Parallel()
	for trusted, from := range map[string]string{"127.0.0.0/8": "from=203.0.113.7", "10.0.0.0/8": "from=127.0.0.1"} {
		t.Run(trusted, func(t *testing.T) {
			address := testkit.FreeAddress(t)
			node := apptest.Serve(t, testkit.Database(t), "FARECAP_LISTEN="+address, "FARECAP_PUBLIC_URL=https://farecap.example",
				"FARECAP_TRUSTED_PROXY="+trusted, "FARECAP_LOG_LEVEL=debug")
			node.URL = "http://" + address
			node.API("PUT", "/tenants/acme", `{}`)
			wantWords(t, "a link", node.API("POST", "/tenants/acme/sign-in-links", `{"email":"a@example.com"}`).Text("url"), "https://farecap.example/link/")
			cookie := signIn(node, "acme")
			testkit.Equal(t, "Secure and HttpOnly", cookie.Secure && cookie.HttpOnly, true)
			node.Do("HEAD", "/healthz", "", "X-Forwarded-For", "198.51.100.1, 203.0.113.7")
			node.Shutdown()
			_, line, _ := strings.Cut(node.Output(), "route=/healthz")
			wantWords(t, "the log", line, from)
		})
	}
}

func TestTheLogHasIDsAndNoSecrets(t *testing.T) {
	t.Parallel()
	data := testkit.Database(t)
	data.Secret = secret
	s, node := start(t, data, "FARECAP_LOG_LEVEL=debug")
	const prompt, answer = "a-private-prompt", "a-private-answer"
	var id string
	for _, reply := range []fakeprovider.Reply{
		{Text: answer}, {Text: answer, Drop: true, PauseAfter: 2}, {Status: http.StatusInternalServerError, Text: prompt + fakeprovider.Key},
		{Raw: `{"choices":` + answer}, {Raw: "data: " + answer + "\n\n"},
	} {
		s.provider.Always(reply)
		s.send(node, chat(prompt, true))
		id = s.send(node, chat(prompt, false)).Header.Get(requestid.Header)
	}
	s.send(node, `{"model":`+prompt)
	node.Do("PUT", "/api/v1/providers/x?key="+s.key, `{"api_key":`+fakeprovider.Key)
	session := signIn(node, "acme")
	node.Do("GET", "/", "", "Cookie", session.Name+"="+session.Value)
	node.Shutdown()
	wantWords(t, "the log", node.Output(), "request_id="+id+" method=POST")
	for _, private := range []string{prompt, answer, s.key, fakeprovider.Key, apptest.AdminKey, secret, session.Value} {
		if strings.Contains(node.Output(), private) {
			t.Errorf("the log has %q:\n%s", private, node.Output())
		}
	}
}

func TestMetricsCountAndNameNoTenant(t *testing.T) {
	t.Parallel()
	s, node := start(t, testkit.Database(t))
	wantAnswered(t, s.call(node, "private-run"))
	s.send(node, chat("Hello", false), "Farecap-Cap-Usd", "0.0001")
	node.As(s.key).API("POST", "/tenants/acme/runs/private-run/tool-calls", `{"name":"private-tool"}`)
	for series, want := range map[string]float64{
		`calls_total{ending="exact"}`: 1, `decisions_total{decision="proceed"}`: 1, `decisions_total{decision="refuse"}`: 1,
		`refusals_total{limit="max_usd_per_run"}`: 1, `tokens_total{direction="output"}`: outputLimit, `usd_total{kind="charge"}`: 0.01,
		`tool_calls_total{result="allowed"}`: 1, `waiting_calls`: 0, `wait_seconds_count`: 0, `sync_lag_seconds`: 0,
	} {
		t.Run(series, func(t *testing.T) {
			testkit.Equal(t, series, metric(t, node, "farecap_"+series), want)
		})
	}
	if text := node.Do("GET", "/metrics", "").Body; strings.Contains(text, "acme") || strings.Contains(text, "private") {
		t.Errorf("a label has a name that a caller chose:\n%s", text)
	}
	testkit.Equal(t, "commits were timed", metric(t, node, "farecap_commit_seconds_count") > 0, true)
	testkit.Equal(t, "without an admin key", node.As(s.key).Do("GET", "/metrics", "").Status, http.StatusForbidden)
}
