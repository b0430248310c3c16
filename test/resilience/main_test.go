package resilience

import (
	"flag"
	"testing"
)

// TestMain runs more tests at once than there are cores, as most only wait for a timeout or a lease.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}
