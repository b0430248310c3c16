package web_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// owingAQuarter is a server whose tenant owes $0.25, and the environment in which commands reach its Stripe.
func owingAQuarter(t *testing.T) (*apptest.Server, *fakestripe.Stripe, []string) {
	fake := fakestripe.New(time.Now)
	fake.Subscribe("cus_1", time.Now().Add(-time.Hour))
	stripe := httptest.NewServer(fake)
	t.Cleanup(stripe.Close)
	server := apptest.Start(t, withStripe(fake, fakestripe.TestKey))
	server.API(http.MethodPut, "/tenants/acme", `{"stripe_customer": "cus_1"}`)
	chargeAcme(server, "0.25")
	return server, fake, []string{"STRIPE_API_KEY=" + fakestripe.TestKey, "FARECAP_STRIPE_URL=" + stripe.URL}
}

func TestASyncThatIsKilledAsItSendsBillsOnce(t *testing.T) {
	server, fake, env := owingAQuarter(t)
	command := apptest.Command(t, server.Config.Store, env, "sync")
	started := make(chan *os.Process, 1)
	kill := sync.OnceFunc(func() { _ = (<-started).Kill() }) // If it fails, Wait below succeeds.
	fake.SetFaults(func(r fakestripe.Request) fakestripe.Fault {
		if r.IsEvent() {
			kill()
		}
		return fakestripe.NoFault
	})
	testkit.Must(t, command.Start())
	started <- command.Process
	if command.Wait() == nil {
		t.Fatal("the sync was not killed")
	}
	chargeAcme(server, "0.5")
	testkit.Equal(t, "failed", server.API(http.MethodPost, "/billing/sync", "").Text("failed"), "0")
	testkit.Equal(t, "in Stripe", fake.Total("cus_1"), 750_000)
}

func TestARestoredBackupSendsNothingAgain(t *testing.T) {
	if testkit.OnPostgres() {
		t.Skip("backup and restore are for SQLite")
	}
	server, fake, env := owingAQuarter(t)
	file := filepath.Join(t.TempDir(), "backup")
	restored := store.Config{Dir: t.TempDir(), Secret: server.Config.Store.Secret}
	testkit.Must(t, apptest.Command(t, server.Config.Store, nil, "backup", file).Run())
	server.API(http.MethodPost, "/billing/sync", "")
	testkit.Must(t, apptest.Command(t, restored, nil, "restore", file).Run())

	output, err := apptest.Command(t, restored, env, "sync").Output()
	if err == nil || !strings.Contains(string(output), "Stripe has $0.25 more") {
		t.Errorf("the sync of the restored copy gave %v:\n%s", err, output)
	}
	testkit.Equal(t, "in Stripe", fake.Total("cus_1"), 250_000)
}
