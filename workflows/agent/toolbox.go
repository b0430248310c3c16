package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/workflows/steps"
)

// Both protocols take at most this many tools, with names of this length and these characters.
const (
	mostTools   = 128
	longestName = 64
)

var fitForName = regexp.MustCompile(`[a-zA-Z0-9_-]+`)

// toolbox is a run's tools, and its sessions with their servers.
type toolbox struct {
	run       *steps.Run
	transport http.RoundTripper
	servers   []Server
	sessions  map[int]*mcp.ClientSession
	byName    map[string]tool
}

// tool is offered to the model, and weighed by the policy, under its Name. Its server knows it as Own.
type tool struct {
	wire.Tool
	Own    string
	Server int
}

// list asks the servers once in a run, so that the prompt stays the same when it is resumed.
func (t *toolbox) list(ctx context.Context) ([]wire.Tool, error) {
	tools, err := steps.Once(ctx, t.run, "tools", func() (tools []tool, err error) {
		for server := range t.servers {
			if tools, err = t.appendTools(ctx, tools, server); err != nil {
				return nil, cannot("The MCP server %s gave no tools: %s.", t.servers[server].Name, t.explain(server, err))
			}
		}
		return tools, t.check(tools)
	})
	offered := []wire.Tool{checkBudget}
	t.byName = map[string]tool{}
	for _, tool := range tools {
		offered, t.byName[tool.Name] = append(offered, tool.Tool), tool
	}
	return offered, err
}

func (t *toolbox) appendTools(ctx context.Context, tools []tool, server int) ([]tool, error) {
	session, err := t.session(ctx, server)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if len(tools) >= mostTools-1 {
			return nil, fmt.Errorf("an agent can have %d tools at most", mostTools-1)
		}
		schema, err := json.Marshal(listed.InputSchema)
		if err != nil {
			return nil, err
		}
		name := models.Storable(cmp.Or(strings.Join(fitForName.FindAllString(listed.Name, -1), "_"), "tool"), longestName)
		tools = append(tools, tool{wire.Tool{Name: name, Description: listed.Description, Schema: string(schema)}, listed.Name, server})
	}
	return tools, nil
}

// check refuses tools that could be taken for each other, or that would slip past their weight in the policy.
func (t *toolbox) check(tools []tool) error {
	owners, costs := map[string]string{checkBudget.Name: "Farecap"}, t.run.Policy().ToolCosts
	for _, tool := range tools {
		server := t.servers[tool.Server].Name
		if other, taken := owners[tool.Name]; taken {
			return cannot("Both %s and %s have a tool named %s. Give the agent only one of them.", other, server, tool.Name)
		}
		owners[tool.Name] = server
		_, listed := costs.Of(tool.Own)
		if meant, applied := costs.Needs(tool.Own), costs.Needs(tool.Name); listed && (meant.Risk > applied.Risk || meant.Irreversible > applied.Irreversible) {
			return cannot("Models know the tool %q as %s. Give it its weight in tool_costs under that name.", tool.Own, tool.Name)
		}
	}
	return nil
}

// cannot is the error for an agent that can't work as it is set up. Its run fails with this message.
func cannot(format string, args ...any) error {
	return models.Errorf(models.InvalidValue, format, args...)
}
