package identity_test

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// mailpit is a real SMTP server, whose API shows what it has received.
type mailpit struct {
	t        *testing.T
	smtpPort int
	api      *apptest.Client
	stop     func()
}

func startMailpit(t *testing.T, smtpPort int, flags ...string) *mailpit {
	t.Helper()
	program, err := exec.LookPath("mailpit")
	testkit.Needs(t, "mailpit on PATH, from `make test-tools`", err)
	smtpAddress := fmt.Sprint("127.0.0.1:", smtpPort)
	apiAddress := testkit.FreeAddress(t)
	flags = append(flags, "--smtp", smtpAddress, "--listen", apiAddress, "--database", filepath.Join(t.TempDir(), "mail.db"),
		"--disable-version-check", "--smtp-disable-rdns")
	command := exec.Command(program, flags...)
	testkit.Must(t, command.Start())
	stop := sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait() // It ends by being killed.
	})
	t.Cleanup(stop)
	testkit.AwaitListening(t, smtpAddress)
	testkit.AwaitListening(t, apiAddress)
	return &mailpit{t: t, smtpPort: smtpPort, api: apptest.NewClient(t, "http://"+apiAddress, ""), stop: stop}
}

// withEmail sets email up, with a server that needs no encryption or password.
func (s *site) withEmail() *mailpit {
	server := startMailpit(s.t, testkit.FreePort(s.t))
	s.put("/email", fmt.Sprintf(`{"host": "127.0.0.1", "port": %d, "security": "none", "from": "Farecap <farecap@corp.example>"}`, server.smtpPort))
	return server
}

// settle waits until every message so far has been queued, and either sent or refused.
func (s *site) settle() {
	s.t.Helper()
	testkit.Must(s.t, s.Store.Fold(s.t.Context()))
	testkit.Must(s.t, s.Notify.Dispatch(s.t.Context()))
	testkit.Eventually(s.t, "no email waits", func() bool {
		const count = "SELECT (SELECT COUNT(*) FROM jobs WHERE kind = 'password.reset') + (SELECT COUNT(*) FROM emails WHERE status = 'pending')"
		var waiting int64
		testkit.Must(s.t, s.Store.Read.Raw(count).Scan(&waiting).Error)
		return waiting == 0
	})
}

type received struct{ subject, text, html string }

func (r received) link() string { return regexp.MustCompile(`http://\S+`).FindString(r.text) }

// take returns what has arrived since it was last called, oldest first, by recipient.
func (m *mailpit) take() map[string][]received {
	inboxes := map[string][]received{}
	for _, id := range slices.Backward(m.api.API(http.MethodGet, "/messages?limit=500", "").Get("messages.#.ID").Array()) {
		message := m.api.API(http.MethodGet, "/message/"+id.String(), "")
		to := message.Text("To.0.Address")
		inboxes[to] = append(inboxes[to], received{subject: message.Text("Subject"), text: message.Text("Text"), html: message.Text("HTML")})
	}
	m.api.API(http.MethodDelete, "/messages", "")
	return inboxes
}

func countsOf(inboxes map[string][]received) map[string]int {
	counts := map[string]int{}
	for address, messages := range inboxes {
		counts[address] = len(messages)
	}
	return counts
}

// expect waits for the messages, and ends the test unless each address has got that many.
func (s *site) expect(server *mailpit, counts map[string]int) map[string][]received {
	s.t.Helper()
	s.settle()
	inboxes := server.take()
	if !maps.Equal(countsOf(inboxes), counts) {
		s.t.Fatalf("got %v, want %v: %v", countsOf(inboxes), counts, inboxes)
	}
	return inboxes
}
