package resilience

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

// postgres is a server of one test's own, which it may crash and start again.
type postgres struct {
	t        *testing.T
	bin, dir string
	port     int
	data     store.Config
}

func needPostgres(t *testing.T) {
	t.Helper()
	if !testkit.OnPostgres() {
		t.Skip("this needs PostgreSQL: run make test-all")
	}
}

// skipOnPostgres is for a test that would only repeat itself there.
func skipOnPostgres(t *testing.T) {
	t.Helper()
	if testkit.OnPostgres() {
		t.Skip("this doesn't depend on the database, and runs on SQLite")
	}
}

func startPostgres(t *testing.T) *postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		t.Skip("this needs PostgreSQL's initdb")
	}
	dir, err := os.MkdirTemp("", "farecap-postgres") // The user postgres can't enter the test's own folders.
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(dir)) })
	if os.Geteuid() == 0 {
		testkit.Must(t, exec.Command("chown", "postgres", dir).Run())
	}
	p := &postgres{t: t, bin: filepath.Dir(slices.Max(found)), dir: dir, port: testkit.FreePort(t)}
	p.data = store.Config{Dir: t.TempDir(), Secret: secret, URL: fmt.Sprintf("postgres://farecap@127.0.0.1:%d/postgres?sslmode=disable", p.port)}
	p.run("initdb", "--auth=trust", "--username=farecap", "--encoding=UTF8", "--locale=C", "--no-sync")
	p.start()
	t.Cleanup(func() { _ = p.command("pg_ctl", "-m", "immediate", "stop").Run() }) // It may be down already.
	return p
}

func (p *postgres) start() {
	p.run("pg_ctl", "--wait", "--log="+filepath.Join(p.dir, "log"), "-o", fmt.Sprintf("-h 127.0.0.1 -p %d -k %s", p.port, p.dir), "start")
}

// crash stops it with no checkpoint, so that its next start must recover from its log.
func (p *postgres) crash() { p.run("pg_ctl", "-m", "immediate", "stop") }

func (p *postgres) run(program string, args ...string) {
	p.t.Helper()
	if output, err := p.command(program, args...).CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func (p *postgres) command(program string, args ...string) *exec.Cmd {
	words := append([]string{filepath.Join(p.bin, program), "-D", filepath.Join(p.dir, "data")}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		words = append([]string{"runuser", "-u", "postgres", "--"}, words...)
	}
	command := exec.Command(words[0], words[1:]...)
	command.Dir = p.dir
	return command
}
