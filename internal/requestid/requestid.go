// Package requestid names the response header that ties an answer to its lines in the log.
package requestid

import (
	"log/slog"
	"net/http"
)

// Header is set on every response before its handler runs.
const Header = "Farecap-Request-Id"

// Attr is the log attribute for the request whose response has these headers.
func Attr(response http.Header) slog.Attr { return slog.String("request_id", response.Get(Header)) }
