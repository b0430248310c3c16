package apptest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

// BinaryVariable names a built farecap for tests to run. Without it, they build one.
const BinaryVariable = "FARECAP_TEST_BINARY"

// build shares one binary among test packages: Go links it again only if the source has changed.
var build = sync.OnceValues(func() (string, error) {
	if given := os.Getenv(BinaryVariable); given != "" {
		return given, nil
	}
	found, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/farecap/farecap").Output()
	if err != nil {
		return "", err
	}
	root := strings.TrimSpace(string(found))
	path := filepath.Join(root, "bin", "farecap-under-test")
	if err = os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err = lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	command := exec.Command("go", "build", "-o", path, "./cmd/farecap")
	command.Dir = root
	command.Stderr = os.Stderr
	return path, command.Run()
})

// Command prepares the real binary to run on a database. It gets none of the test's own environment,
// so no real key can reach it; env adds to that.
func Command(t testing.TB, data store.Config, env []string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := build()
	testkit.Must(t, err)
	command := exec.Command(path, args...)
	command.Env = append([]string{
		"FARECAP_DATA=" + data.Dir, "FARECAP_DATABASE_URL=" + data.URL, "FARECAP_SECRET=" + data.Secret,
		"FARECAP_ADMIN_KEY=" + AdminKey, "FARECAP_ALLOW_NETWORK=" + Loopback, "FARECAP_LISTEN=127.0.0.1:0",
		"FARECAP_STRIPE_URL=http://127.0.0.1:1", "FARECAP_CATALOGUE_URL=off", "FARECAP_SHUTDOWN_DELAY=0s",
	}, env...)
	return command
}

// Process is the real binary, serving. Its Client holds the admin key.
type Process struct {
	*Client
	Command *exec.Cmd
	output  output
	ended   chan struct{}
}

var servingAt = regexp.MustCompile(`serving at (\S+)\n`)

// Serve runs `farecap serve` until the test ends, and returns once it takes calls.
func Serve(t testing.TB, data store.Config, env ...string) *Process {
	t.Helper()
	return Run(t, Command(t, data, env, "serve"))
}

// Run starts a command that serves, and returns once it says where.
func Run(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Command: command, ended: make(chan struct{})}
	command.Stdout = &p.output
	command.Stderr = &p.output
	testkit.Must(t, command.Start())
	go func() {
		_ = command.Wait() // Its state is kept in the command.
		close(p.ended)
	}()
	t.Cleanup(p.Kill)
	testkit.Eventually(t, "it serves", func() bool {
		select {
		case <-p.ended:
			t.Fatalf("it ended:\n%s", p.Output())
		default:
		}
		return servingAt.MatchString(p.Output())
	})
	p.Client = NewClient(t, servingAt.FindStringSubmatch(p.Output())[1], AdminKey)
	return p
}

// Output is all that it has printed and logged.
func (p *Process) Output() string { return p.output.String() }

// Kill ends it with SIGKILL.
func (p *Process) Kill() { p.signal(syscall.SIGKILL) }

// Shutdown sends SIGTERM, waits, and gives its exit code.
func (p *Process) Shutdown() int {
	p.signal(syscall.SIGTERM)
	return p.Command.ProcessState.ExitCode()
}

func (p *Process) signal(signal syscall.Signal) {
	_ = p.Command.Process.Signal(signal) // It may have ended already.
	<-p.ended
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
