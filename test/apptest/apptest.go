// Package apptest starts the whole of Farecap on loopback, for end-to-end tests: in process, or as
// the real binary.
package apptest

import (
	"context"
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// AdminKey is the admin key of every server that this package starts.
const AdminKey = "an-admin-key-for-tests-0123456789"

// Loopback is the network that tenants' sources, MCP servers and webhooks may use in tests.
const Loopback = "127.0.0.0/8"

// Server is a running app. Its Client holds the admin key.
type Server struct {
	*web.App
	*Client
	// Stop shuts it down as a signal would, and checks that the ledger verifies. The test's end calls it.
	Stop func()
}

// Start serves a new installation. Each change may edit the configuration first: to start again on
// a stopped server's data, give it that server's Config.Store.
func Start(t testing.TB, changes ...func(*web.Config)) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	guard, err := publicnet.ParseGuard([]string{Loopback})
	testkit.Must(t, err)
	config := web.Config{
		Store: testkit.MigratedDatabase(t), AdminKey: AdminKey, Guard: guard,
		PublicURL: &url.URL{Scheme: "http", Host: listener.Addr().String()},
	}
	config.Stripe.URL = "http://127.0.0.1:1" // Never the real one, even for a test that forgets its fake.
	config.Shutdown.Delay = new(time.Duration(0))
	for _, change := range changes {
		change(&config)
	}
	app, err := web.Open(t.Context(), config)
	testkit.Must(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- app.Serve(ctx, listener) }()
	server := &Server{App: app, Client: NewClient(t, "http://"+listener.Addr().String(), AdminKey)}
	server.Stop = sync.OnceFunc(func() {
		server.HTTP.CloseIdleConnections()
		cancel()
		testkit.Must(t, <-served)
		ledgertest.Verify(t, app.Store)
		testkit.Must(t, app.Close())
	})
	t.Cleanup(server.Stop)
	return server
}
