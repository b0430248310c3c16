package identity_test

import (
	"strings"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

func TestRecoverSaysWhenItAddsAnAdmin(t *testing.T) {
	data := testkit.Database(t)
	apptest.Serve(t, data)
	saysItAdded := func(email string) bool {
		output, err := apptest.Command(t, data, nil, "admin", "recover", email).CombinedOutput()
		testkit.Must(t, err)
		contains(t, "the output", string(output), "Set a password at")
		return strings.Contains(string(output), "ann@corp.example was not an admin")
	}

	testkit.Equal(t, "for a new address", saysItAdded("ann@corp.example"), true)
	testkit.Equal(t, "for the same address in capitals", saysItAdded("Ann@Corp.example"), false)
}
