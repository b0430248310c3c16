package testkit

import (
	"os"
	"testing"
)

// Needs skips a test if looking for a program gave an error. Under FARECAP_TEST_ALL it fails the test instead.
func Needs(t testing.TB, what string, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("FARECAP_TEST_ALL") != "" {
		t.Fatalf("this test needs %s: %v", what, err)
	}
	t.Skipf("this test needs %s: %v", what, err)
}
