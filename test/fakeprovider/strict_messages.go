package fakeprovider

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// messagesObjection returns why Anthropic would refuse a request, or nothing.
func messagesObjection(header http.Header, body gjson.Result) string {
	limit := body.Get("max_tokens")
	thinking := body.Get("thinking.budget_tokens")
	switch {
	case !limit.Exists() || limit.Int() < 0:
		return "max_tokens: Field required"
	case body.Get("thinking.block_binding").Exists() && !strings.Contains(header.Get("Anthropic-Beta"), "thinking-binding-controls-2026-08-01"):
		return "thinking.block_binding: Extra inputs are not permitted"
	case thinking.Exists() && (thinking.Int() < 1024 || thinking.Int() >= limit.Int()):
		return "max_tokens must be greater than thinking.budget_tokens, which must be at least 1024"
	}
	if strings.Count(body.Raw, `"cache_control":`) > 4 {
		return "A maximum of 4 blocks with cache_control may be provided"
	}
	history := newHistory(body)
	for at, message := range body.Get("messages").Array() {
		if objection := history.add(message.Get("role").Str, blocksOf(message)); objection != "" {
			return fmt.Sprintf("messages.%d: %s", at, objection)
		}
	}
	return ""
}

var toolUseID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func blocksOf(message gjson.Result) []gjson.Result {
	content := message.Get("content")
	if content.IsArray() {
		return content.Array()
	}
	return []gjson.Result{gjson.Parse(`{"type":"text","text":` + content.Raw + `}`)}
}

// history follows a conversation as Anthropic checks it.
type history struct {
	setting    string
	dropsStale bool
	// signed is what a thinking block is bound to: all since the last compaction, but for other thinking.
	signed []string
	// clientCalls and serverCalls are the ids of the tool calls that have no result yet.
	clientCalls, serverCalls map[string]bool
}

func newHistory(body gjson.Result) *history {
	return &history{
		setting:     body.Get("system").Raw + body.Get("tools").Raw,
		dropsStale:  body.Get("thinking.block_binding.prefix_mismatch_behavior").Str == "drop_block",
		clientCalls: map[string]bool{}, serverCalls: map[string]bool{},
	}
}

func (h *history) signature() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(h.setting+strings.Join(h.signed, "\n"))))
}

func (h *history) add(role string, blocks []gjson.Result) (objection string) {
	answersCalls := len(h.clientCalls) > 0
	for _, block := range blocks {
		kind := block.Get("type").Str
		switch {
		case role == "user" && kind != "tool_result" && len(h.clientCalls) > 0:
			return fmt.Sprint("tool_use ids were found without tool_result blocks immediately after: ", slices.Sorted(maps.Keys(h.clientCalls)))
		case role == "user" && kind != "tool_result" && answersCalls && len(h.serverCalls) > 0:
			return "while a server tool is unresolved, the message may hold only tool_result blocks"
		case kind == "text" && block.Get("text").Str == "":
			return "text content blocks must be non-empty"
		case kind == "text" && strings.TrimSpace(block.Get("text").Str) == "":
			return "text content blocks must contain non-whitespace text"
		case kind == "tool_use" && !toolUseID.MatchString(block.Get("id").Str):
			return "tool_use.id: String should match pattern"
		case kind == "thinking" && hasWord("farecap", block.Get("signature").Str):
			return "Invalid `signature` in `thinking` block"
		case kind == "thinking" && !h.accepts(block.Get("signature").Str):
			return "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
		}
		h.note(role, block)
	}
	return ""
}

// signaturePrefix tells this provider's signatures from those in recorded requests, which it can't check.
const signaturePrefix = "fake-"

func (h *history) accepts(signature string) bool {
	return h.dropsStale || !strings.HasPrefix(signature, signaturePrefix) || signature == signaturePrefix+h.signature()
}

func (h *history) note(role string, block gjson.Result) {
	delete(h.clientCalls, block.Get("tool_use_id").Str)
	delete(h.serverCalls, block.Get("tool_use_id").Str)
	switch block.Get("type").Str {
	case "thinking":
		return
	case "compaction":
		h.signed = nil
	case "tool_use":
		h.clientCalls[block.Get("id").Str] = true
	case "server_tool_use", "mcp_tool_use":
		h.serverCalls[block.Get("id").Str] = true
	}
	unmarked, _ := sjson.Delete(block.Raw, "cache_control") // The path is a constant.
	h.signed = append(h.signed, role+gjson.Get(unmarked, `@pretty:{"sortKeys":true}|@ugly`).Raw)
}

// thinkingAfter returns the signed thinking block that follows a request and the reply's first blocks.
func thinkingAfter(body gjson.Result, opening []string) string {
	history := newHistory(body)
	for _, message := range body.Get("messages").Array() {
		history.add(message.Get("role").Str, blocksOf(message))
	}
	for _, block := range opening {
		history.note("assistant", gjson.Parse(block))
	}
	return `{"type":"thinking","thinking":"Hmm.","signature":"` + signaturePrefix + history.signature() + `"}`
}
