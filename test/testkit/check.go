package testkit

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/farecap/farecap/models"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test if got differs from want.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Refused ends the test unless err is a models.Error with that code, and returns it.
func Refused(t testing.TB, err error, code models.Code) *models.Error {
	t.Helper()
	if !models.Is(err, code) {
		t.Fatalf("got error %v, want code %s", err, code)
	}
	return models.AsError(err)
}

// Eventually waits until something holds. Its deadline is generous: it only ends a test that hangs.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
