VERSION ?= $(shell git describe --tags --always --dirty)
BIN     := $(CURDIR)/bin
export PATH := $(BIN):$(PATH)

TEMPL       := github.com/a-h/templ/cmd/templ@v0.3.1118
LINTER      := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
STRIPE_MOCK := github.com/stripe/stripe-mock@v0.208.0
BENCH       ?= Gateway|Memory|TwoNodes

.PHONY: help build generate test test-all lint bench bench-scale bench-portkey

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/farecap
	go build -o bin/farecap ./cmd/farecap

generate: bin/templ ## Turn the .templ files into Go
	templ generate -path views

test: ## Run the tests on SQLite; those that need a missing program are skipped
	go test -count=1 ./...

test-all: bin/stripe-mock test ## Also run them on a throwaway PostgreSQL, and with real clients and servers
	scripts/with-postgres go test -count=1 ./...

lint: bin/golangci-lint ## Run the linters
	golangci-lint run ./...

bench: ## Measure the gateway beside a bare reverse proxy (BENCH=Gateway/stream picks rows)
	scripts/with-postgres go test ./bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 30m

bench-scale: ## Measure pages, lists and commands on a small ledger and a large one
	go test ./bench -run '^$$' -bench Scale -benchtime 1x -timeout 60m

bench-portkey: ## Measure Portkey's gateway too, where only loopback exists (needs npm, and root for unshare)
	npm install --prefix bin/portkey --ignore-scripts @portkey-ai/gateway@1.15.2
	PORTKEY=$(BIN)/portkey/node_modules/@portkey-ai/gateway/build/start-server.js \
		unshare --net sh -c "ip link set lo up && go test ./bench -run '^\$$' -bench Portkey -benchtime 1x"

bin/templ:
	GOBIN=$(BIN) go install $(TEMPL)

bin/golangci-lint:
	GOBIN=$(BIN) go install $(LINTER)

bin/stripe-mock:
	GOBIN=$(BIN) go install $(STRIPE_MOCK)
