package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/workflows/steps"
)

const (
	callTimeout   = 2 * time.Minute
	longestResult = 32 << 10
	uncertain     = " It may or may not have taken effect. Don't repeat it: check if you can, and mention it in your answer."
)

var checkBudget = wire.Tool{
	Name: "check_budget", Description: "See what this run has left to spend. It costs nothing.", Schema: `{"type":"object","properties":{}}`,
}

// call runs a tool at most once. It notes that it has begun before it sends, so after a crash it knows
// of a call that may have been made, and tells the model so in place of making it again.
func (t *toolbox) call(ctx context.Context, step string, call wire.ToolCall) (wire.ToolResult, error) {
	result, err := steps.Once(ctx, t.run, step, func() (wire.ToolResult, error) {
		tool, known := t.byName[call.Name]
		arguments := json.RawMessage(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
		switch _, begun, err := steps.Saved[bool](ctx, t.run, step+"/begun"); {
		case err != nil:
			return wire.ToolResult{}, err
		case begun:
			return failure("The run was interrupted while this call was out." + uncertain), nil
		case call.Name == checkBudget.Name:
			return t.budget(ctx)
		case !known:
			return failure("There is no such tool."), nil
		case !json.Valid(arguments) || arguments[0] != '{':
			return failure("The arguments were not a JSON object."), nil
		}
		return t.send(ctx, step, tool, arguments)
	})
	result.ID = call.ID
	return result, err
}

func (t *toolbox) send(ctx context.Context, step string, tool tool, arguments json.RawMessage) (wire.ToolResult, error) {
	session, err := t.session(ctx, tool.Server)
	if err != nil {
		return failure("The call was not made: " + t.explain(tool.Server, err) + "."), ctx.Err()
	}
	if err = t.run.Interrupted(ctx); err != nil {
		return wire.ToolResult{}, err
	}
	if err = steps.Save(t.run.Store.Write.WithContext(ctx), t.run.ID, step+"/begun", true); err != nil {
		return wire.ToolResult{}, err
	}
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := session.CallTool(limited, &mcp.CallToolParams{Name: tool.Own, Arguments: arguments})
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams {
		return failure("The server refused the call: " + t.explain(tool.Server, refusal)), nil
	}
	if err != nil {
		t.hangUp(tool.Server)
		return failure("The call failed: " + t.explain(tool.Server, err) + "." + uncertain), ctx.Err()
	}
	return wire.ToolResult{Text: prose.Clip(textOf(result), longestResult), Failed: result.IsError}, nil
}

func failure(text string) wire.ToolResult { return wire.ToolResult{Text: text, Failed: true} }

func textOf(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, textOfPart(content))
	}
	text := strings.Join(parts, "\n")
	// Servers should repeat a structured result as text, but some give only a caption there.
	structured, _ := json.Marshal(result.StructuredContent) // It was read from JSON.
	if result.StructuredContent != nil && len(structured) > 2*len(text) {
		text = strings.TrimSpace(text + "\n" + string(structured))
	}
	return cmp.Or(text, "(Done, with no result.)")
}

func textOfPart(content mcp.Content) string {
	switch content := content.(type) {
	case *mcp.TextContent:
		return content.Text
	case *mcp.ResourceLink:
		return content.Name + ": " + content.URI
	case *mcp.EmbeddedResource:
		if content.Resource != nil && content.Resource.Text != "" {
			return content.Resource.Text
		}
	}
	return "(Content that is not text was left out.)"
}

func (t *toolbox) budget(ctx context.Context) (wire.ToolResult, error) {
	standing, err := t.run.Standing(ctx)
	money := "No dollar cap is set."
	if unspent, capped := standing.Unspent(); capped {
		money = "Unspent: " + unspent.Dollars() + "."
	}
	return wire.ToolResult{Text: strings.TrimSpace(money + " " + standing.Line())}, err
}
