// Package agents drives real coding agents through the gateway. It has only tests, which make test-agents runs.
package agents
