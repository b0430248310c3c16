package tracing

import (
	"strings"
	"testing"
)

func TestReadEnv(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://collector:4318"
	tests := []struct{ name, env, endpoint, problem string }{
		{name: "nothing set"},
		{name: "only a service's name", env: "SERVICE_NAME=gateway"},
		{name: "an endpoint", env: endpoint, endpoint: "http://collector:4318/v1/traces"},
		{name: "with a path and a password", env: "EXPORTER_OTLP_ENDPOINT=https://me:secret@collector/otlp/", endpoint: "https://collector/otlp/v1/traces"},
		{name: "the traces' own endpoint", env: endpoint + " EXPORTER_OTLP_TRACES_ENDPOINT=http://other/spans", endpoint: "http://other/spans"},
		{name: "only the exporter", env: "TRACES_EXPORTER=console,otlp", endpoint: "http://localhost:4318/v1/traces"},
		{name: "gRPC", env: "TRACES_EXPORTER=otlp EXPORTER_OTLP_PROTOCOL=grpc", endpoint: "http://localhost:4317/"},
		{name: "disabled", env: endpoint + " SDK_DISABLED=TRUE"},
		{name: "no exporter", env: endpoint + " TRACES_EXPORTER=none"},
		{name: "another exporter", env: "TRACES_EXPORTER=zipkin", problem: "only otlp"},
		{name: "another protocol", env: endpoint + " EXPORTER_OTLP_PROTOCOL=thrift", problem: "thrift"},
		{name: "no scheme", env: "EXPORTER_OTLP_ENDPOINT=collector:4318", problem: "starts with http://"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			env := map[string]string{}
			for setting := range strings.FieldsSeq(test.env) {
				name, value, _ := strings.Cut(setting, "=")
				env["OTEL_"+name] = value
			}
			config := ReadEnv(func(name string) string { return env[name] })
			var got string
			if config.Endpoint != nil {
				got = config.Endpoint.String()
			}
			if got != test.endpoint || (config.Problem == "") != (test.problem == "") || !strings.Contains(config.Problem, test.problem) {
				t.Errorf("got the endpoint %q and the problem %q, want %q and %q", got, config.Problem, test.endpoint, test.problem)
			}
		})
	}
}
