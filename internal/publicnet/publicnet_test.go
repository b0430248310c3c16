package publicnet_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/test/testkit"
)

func TestWhichAddressesAreAllowed(t *testing.T) {
	guard, err := publicnet.ParseGuard([]string{"10.1.0.0/16", " 192.168.0.7"})
	testkit.Must(t, err)
	for allowed, list := range map[bool]string{
		true: "8.8.8.8 172.32.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 10.1.2.3 ::ffff:10.1.2.3 192.168.0.7",
		false: `127.0.0.1 0.0.0.0 10.2.0.1 172.16.0.1 192.168.0.8 169.254.169.254 100.100.100.200 224.0.0.1 255.255.255.255
			:: ::1 fe80::1%eth0 fd00::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: 2001::1`,
	} {
		for _, address := range strings.Fields(list) {
			testkit.Equal(t, address, guard.Allows(netip.AddrPortFrom(netip.MustParseAddr(address), 443)), allowed)
		}
	}
	if _, err = publicnet.ParseGuard([]string{"office"}); err == nil {
		t.Error("a word was taken for a network")
	}
}

func TestLoopbackIsDialledOnlyWhenListed(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	get := func(guard publicnet.Guard, url string) error {
		response, err := (&http.Client{Transport: guard.Transport()}).Get(url)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	for _, url := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
		if err := get(nil, url); !errors.Is(err, publicnet.ErrNotPublic) {
			t.Errorf("%s: got %v", url, err)
		}
	}
	testkit.Equal(t, "requests while refused", requests.Load(), 0)
	testkit.Must(t, get(publicnet.Guard{{Prefix: netip.MustParsePrefix("127.0.0.0/8")}}, server.URL))
	testkit.Equal(t, "requests once listed", requests.Load(), 1)
}

func TestOneEndpointOpensNoOtherPort(t *testing.T) {
	guard := publicnet.Guard{}.With(netip.MustParseAddrPort("127.0.0.1:4000"))
	for endpoint, allowed := range map[string]bool{"127.0.0.1:4000": true, "127.0.0.1:4001": false, "127.0.0.2:4000": false} {
		t.Run(endpoint, func(t *testing.T) {
			testkit.Equal(t, endpoint, guard.Allows(netip.MustParseAddrPort(endpoint)), allowed)
		})
	}
}
