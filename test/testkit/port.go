package testkit

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// FreePort is for a server that can't pick its own port on loopback. It is below the ports that the system hands out,
// so nothing takes it before the server starts, or while it is down.
func FreePort(t testing.TB) int {
	const first, count = 10_000, 20_000
	for range 100 {
		port := first + rand.IntN(count)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			Must(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port on loopback is free")
	return 0
}

// AwaitListening returns once a server takes connections.
func AwaitListening(t testing.TB, address string) {
	t.Helper()
	Eventually(t, address+" listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// FreeAddress is a FreePort with its host.
func FreeAddress(t testing.TB) string { return fmt.Sprint("127.0.0.1:", FreePort(t)) }
