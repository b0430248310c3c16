// Package oidcserver runs a real OpenID provider, npm's oidc-provider, on loopback. It requires PKCE.
package oidcserver

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

// The one client that the provider knows.
const (
	ClientID     = "farecap"
	ClientSecret = "a client/secret+for&tests"
)

// ClaimsIn is where the provider puts a person's email and groups.
type ClaimsIn string

// The places for claims.
const (
	IDToken  ClaimsIn = "id_token"
	UserInfo ClaimsIn = "userinfo"
)

// Server is a running provider. Its sign-in page has a field "Claims", for JSON, and the buttons "Allow" and "Deny".
type Server struct {
	Issuer string
	// Stop ends it. The test's end calls it.
	Stop func()
}

// Start runs a provider that sends people back to redirectURL.
func Start(t testing.TB, redirectURL string, claimsIn ClaimsIn) *Server {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	folder := filepath.Dir(source)
	node, nodeErr := exec.LookPath("node")
	_, packageErr := os.Stat(filepath.Join(folder, "node_modules", "oidc-provider"))
	testkit.Needs(t, "Node.js, and oidc-provider from `make test-tools`", errors.Join(nodeErr, packageErr))

	command := exec.Command(node, filepath.Join(folder, "server.mjs"), redirectURL, ClientSecret, string(claimsIn))
	output, err := command.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, command.Start())
	stop := sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait() // It ends by being killed.
	})
	t.Cleanup(stop)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "http://") {
			return &Server{Issuer: lines.Text(), Stop: stop}
		}
	}
	t.Fatal("the OpenID provider did not start")
	return nil
}
