package resilience

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

func folder(t *testing.T) store.Config { return store.Config{Dir: t.TempDir()} }

func TestABackupUnderLoadRestores(t *testing.T) {
	t.Parallel()
	s, node := start(t, testkit.Database(t))
	release := s.stall()
	open := later(func() apptest.Response { return s.call(node, "open") })
	s.awaitCalls(1)
	s.provider.Always(fullReply)
	stop := load(t, 100, func(number int) { s.call(node, fmt.Sprint("run-", number/10)) })
	s.awaitCalls(50)
	file := filepath.Join(t.TempDir(), "a backup?#1")
	wantWords(t, "the output", farecap(t, s.data, "backup", file), "keep it private")
	stop()
	release()
	wantAnswered(t, open())

	targets := []store.Config{folder(t)}
	if testkit.OnPostgres() {
		targets = append(targets, testkit.Database(t))
	}
	for _, target := range targets {
		wantWords(t, "the output", farecap(t, target, "restore", file), "Every total agrees")
		refuses(t, target, "already", "restore", file)
		restored := apptest.Serve(t, target)
		testkit.Equal(t, "the call that was out", restored.API("GET", "/tenants/acme/runs/open", "").Text("[held_usd,unconfirmed_usd]"), `["0","0.01"]`)
		testkit.Equal(t, "the first run", restored.API("GET", "/tenants/acme/runs/run-0", "").Text("charge_usd"), "0.1")
		wantAnswered(t, s.send(restored, chat("Hello", false), "Farecap-Tenant", "newcomer")) // With the old key, and the provider's.
		farecap(t, target, "verify")
	}
}

func TestRestoreRefusesWhatWouldGoWrong(t *testing.T) {
	t.Parallel()
	data := testkit.Database(t)
	file := filepath.Join(t.TempDir(), "backup")
	refuses(t, data, "there is no Farecap database", "backup", file)
	data.Secret = secret
	s, _ := start(t, data)
	wantWords(t, "the output", farecap(t, data, "backup", file), "doesn't contain FARECAP_SECRET")
	refuses(t, data, "exists already", "backup", file)
	whole, err := os.ReadFile(file)
	testkit.Must(t, err)

	target := testkit.Database(t)
	refuses(t, target, "made with FARECAP_SECRET", "restore", file)
	target.Secret = "another secret"
	refuses(t, target, "made with another secret", "restore", file)
	target.Secret = secret
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	for _, contents := range [][]byte{nil, []byte("tenant,plan\n"), whole[:len(whole)/2], flipped} {
		damaged := filepath.Join(t.TempDir(), "damaged")
		testkit.Must(t, os.WriteFile(damaged, contents, 0o600))
		refuses(t, target, "is not a complete Farecap backup", "restore", damaged)
	}
	farecap(t, target, "restore", file)
	wantAnswered(t, s.call(apptest.Serve(t, target), "r"))
}

func TestRestoreSparesWhatIsInTheFolder(t *testing.T) {
	skipOnPostgres(t)
	t.Parallel()
	data := folder(t)
	file := filepath.Join(t.TempDir(), "backup")
	testkit.Open(t, data)
	farecap(t, data, "backup", file)
	for name, words := range map[string]string{store.SecretFile: "belongs to another installation", store.DatabaseFile + "-wal": "has a database already"} {
		t.Run(name, func(t *testing.T) {
			target := folder(t)
			testkit.Must(t, os.WriteFile(filepath.Join(target.Dir, name), []byte("older"), 0o600))
			refuses(t, target, words, "restore", file)
			kept, err := os.ReadFile(filepath.Join(target.Dir, name))
			testkit.Must(t, err)
			testkit.Equal(t, name, string(kept), "older")
		})
	}
}

func TestMove(t *testing.T) {
	t.Parallel()
	needPostgres(t)
	s, node := start(t, folder(t))
	wantAnswered(t, s.call(node, "r"))
	revoked := node.API("POST", "/keys", `{"kind":"service"}`).Text("id")
	node.API("DELETE", "/keys/"+revoked, "")
	target := store.Config{Dir: s.data.Dir, URL: testkit.Database(t).URL}
	refuses(t, target, "stop it first", "move")
	warehouse := newWarehouse(t).catchUp(node)
	node.Shutdown()
	wantWords(t, "the output", farecap(t, target, "move"), "Every total agrees")
	refuses(t, target, "already", "move")
	for _, command := range []string{"serve", "sync"} {
		refuses(t, s.data, "moved to PostgreSQL", command)
	}

	moved := apptest.Serve(t, target)
	wantAnswered(t, s.call(moved, "r"))
	testkit.Equal(t, "charge", usage(moved, "charge_usd"), "0.02")
	wantWholeFeed(t, testkit.Open(t, target), warehouse.catchUp(moved))
	if moved.API("POST", "/keys", `{"kind":"service"}`).Text("id") == revoked {
		t.Error("an id was given out again")
	}
}

func TestAStartIsRefused(t *testing.T) {
	t.Parallel()
	served := folder(t)
	apptest.Serve(t, served)
	refuses(t, served, "already serving", "serve")

	data := testkit.Database(t)
	db := testkit.Open(t, data)
	other := data
	other.Secret = "another secret"
	refuses(t, other, "made with another secret", "serve")
	testkit.Must(t, db.Write.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)").Error)
	refuses(t, data, "run a newer version", "serve")
}

func TestShutdownFinishesOpenCalls(t *testing.T) {
	t.Parallel()
	s, node := start(t, testkit.Database(t))
	page := openLivePage(t, node, signIn(node, "acme"))
	defer page.Body.Close()
	release := s.stall()
	whole := later(func() apptest.Response { return s.send(node, chat("Hello", false)) })
	streamed := later(func() apptest.Response { return s.send(node, chat("Hello", true)) })
	s.awaitCalls(2)
	exitCode := later(node.Shutdown)
	testkit.Eventually(t, "it takes no more requests", func() bool {
		_, err := node.Try("GET", "/healthz", "")
		return err != nil
	})
	release()
	wantAnswered(t, whole())
	wantWords(t, "the stream", streamed().Body, "[DONE]")
	testkit.Equal(t, "exit code", exitCode(), 0)
	testkit.Equal(t, "usage", usage(apptest.Serve(t, s.data), "[charge_usd,held_usd,unconfirmed_usd]"), `["0.02","0","0"]`)
}
