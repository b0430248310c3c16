// Package publicnet makes HTTP clients for addresses that users supply. They connect only to the
// public internet, and to the networks that an admin lists.
package publicnet

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	// reserved are the special-purpose ranges, and the one public address that Azure keeps for its hosts.
	reserved = prefixes(`0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12
		192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
		2001::/23 2001:db8::/32 2002::/16 3fff::/20`)
)

func prefixes(list string) (parsed []netip.Prefix) {
	for _, text := range strings.Fields(list) {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

// Guard lists the networks that may be dialled although they are not public.
type Guard []Network

// Network is a range of addresses: on every port, or on Port alone if that is set.
type Network struct {
	Prefix netip.Prefix
	Port   uint16
}

// With also lets one address and port through.
func (g Guard) With(endpoint netip.AddrPort) Guard {
	address := endpoint.Addr().Unmap()
	return append(slices.Clip(g), Network{netip.PrefixFrom(address, address.BitLen()), endpoint.Port()})
}

// Anywhere lets every address through.
var Anywhere = Guard{{Prefix: netip.MustParsePrefix("0.0.0.0/0")}, {Prefix: netip.MustParsePrefix("::/0")}}

// ParseGuard reads networks in CIDR form. A bare address stands for itself.
func ParseGuard(networks []string) (Guard, error) {
	var guard Guard
	for _, text := range networks {
		text = strings.TrimSpace(text)
		if address, err := netip.ParseAddr(text); err == nil {
			text = fmt.Sprintf("%s/%d", address, address.BitLen())
		}
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("%q is not a network such as 10.0.0.0/8", text)
		}
		guard = append(guard, Network{Prefix: network})
	}
	return guard, nil
}

// Allows reports whether an address may be dialled.
func (g Guard) Allows(target netip.AddrPort) bool {
	address := target.Addr().WithZone("").Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	within := func(network netip.Prefix) bool { return network.Contains(address) }
	listed := func(n Network) bool { return within(n.Prefix) && (n.Port == 0 || n.Port == target.Port()) }
	return slices.ContainsFunc(g, listed) || (address.Is4() || globalIPv6.Contains(address)) && !slices.ContainsFunc(reserved, within)
}

// control sees the address after its name is resolved, so neither DNS nor a redirect can get around it.
func (g Guard) control(_, hostPort string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(hostPort)
	if err == nil && !g.Allows(target) {
		err = ErrNotPublic
	}
	return err
}

// Transport dials through the guard. It uses no proxy, which would dial on its behalf, unchecked.
func (g Guard) Transport() *http.Transport {
	const connectTimeout = 10 * time.Second
	return &http.Transport{
		DialContext:            (&net.Dialer{Timeout: connectTimeout, Control: g.control}).DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        30 * time.Second,
		MaxIdleConns:           64,
		MaxResponseHeaderBytes: 256 << 10,
	}
}
