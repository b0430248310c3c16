package tracing

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/farecap/farecap/internal/publicnet"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	httpProtobuf = "http/protobuf"
	httpJSON     = "http/json"
	grpc         = "grpc"
)

// Config says where spans go. The zero value is off. The SDK reads the other OTEL_* variables itself.
type Config struct {
	Endpoint *url.URL
	Protocol string
	// Problem says why tracing is off although the environment asks for it.
	Problem string
}

// ReadEnv turns tracing on if the environment names an OTLP endpoint or exporter. A setting that can't be used leaves
// it off with a Problem, and never stops a server: such variables are often set for all programs of a host or a cluster.
func ReadEnv(getenv func(string) string) Config {
	get := func(name string) string { return strings.TrimSpace(getenv("OTEL_" + name)) }
	exporters := strings.FieldsFunc(strings.ToLower(get("TRACES_EXPORTER")), func(char rune) bool { return char == ',' || char == ' ' })
	base := get("EXPORTER_OTLP_ENDPOINT")
	full := get("EXPORTER_OTLP_TRACES_ENDPOINT")
	protocol := strings.ToLower(cmp.Or(get("EXPORTER_OTLP_TRACES_PROTOCOL"), get("EXPORTER_OTLP_PROTOCOL"), httpProtobuf))
	switch {
	case strings.EqualFold(get("SDK_DISABLED"), "true"), slices.Contains(exporters, "none"), len(exporters) == 0 && base == "" && full == "":
		return Config{}
	case len(exporters) > 0 && !slices.Contains(exporters, "otlp"):
		return Config{Problem: fmt.Sprintf("OTEL_TRACES_EXPORTER is %q, and only otlp is supported.", get("TRACES_EXPORTER"))}
	case !slices.Contains([]string{httpProtobuf, httpJSON, grpc}, protocol):
		return Config{Problem: fmt.Sprintf("The OTLP protocol is %q. Set it to http/protobuf, http/json or grpc.", protocol)}
	}
	local := "http://localhost:4318"
	if protocol == grpc {
		local = "http://localhost:4317"
	}
	endpoint, valid := publicnet.ParseURL(cmp.Or(full, base, local))
	if !valid {
		return Config{Problem: "The OTLP endpoint must be a URL that starts with http:// or https://, such as " + local + "."}
	}
	endpoint = &url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: cmp.Or(endpoint.Path, "/")} // The exporters use no other part.
	if full == "" && protocol != grpc {
		endpoint = endpoint.JoinPath("v1/traces")
	}
	return Config{Endpoint: endpoint, Protocol: protocol}
}
