package publicnet

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
)

const maxURLLength = 2000

// ErrNotPublic is a Guard's refusal.
var ErrNotPublic = errors.New("its address is not public, and an admin has not listed it in --allow-network")

// ParseURL reads an http or https address of at most 2,000 characters, and reports whether the text is one.
func ParseURL(text string) (*url.URL, bool) {
	parsed, err := url.Parse(text)
	return parsed, err == nil && parsed.Hostname() != "" && (parsed.Scheme == "http" || parsed.Scheme == "https") && len(text) <= maxURLLength
}

// CleanURL trims a web address as typed. Its error reads on from the name of a field.
func CleanURL(typed string) (string, error) {
	parsed, valid := ParseURL(strings.TrimSpace(typed))
	if !valid {
		return "", errors.New("must be a web address that starts with https:// or http://, of at most 2,000 characters")
	}
	return parsed.String(), nil
}

// NoRedirects is a CheckRedirect for requests that carry a secret meant for one address.
func NoRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Explain says why a request failed, without its URL, which may hold a secret, or this network's addresses.
func Explain(err error) string {
	var (
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		connection  *net.OpError
		request     *url.Error
	)
	switch {
	case errors.Is(err, ErrNotPublic):
		return ErrNotPublic.Error()
	case errors.As(err, &lookup):
		return "its host name was not found"
	case errors.Is(err, context.DeadlineExceeded):
		return "it did not answer in time"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "it refused the connection"
	case errors.As(err, &certificate):
		return "its TLS certificate is not valid"
	case errors.As(err, &connection):
		return "the connection failed"
	case errors.As(err, &request):
		return request.Err.Error()
	}
	return err.Error()
}
