package fakeprovider

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/gateway/wire"
)

// vendorRules are what one vendor's API refuses, and how its replies differ. They follow the vendors' own SDKs
// and docs, and share nothing with the gateway's table of vendors, which they are there to check.
type vendorRules struct {
	// fields are the top-level fields that each protocol accepts. With none listed, any is ignored.
	fields map[wire.Protocol]string
	roles  string
	// alternates refuses a user message after a tool's or a user's.
	alternates bool
	// streamUsage is where a Chat stream reports its usage unasked, as a path in its last chunk.
	streamUsage string
	// unnumberedCalls streams each tool call whole, with no index.
	unnumberedCalls bool
}

const (
	commonChatFields = "model messages stream temperature top_p stop n tools tool_choice parallel_tool_calls response_format reasoning_effort "
	penaltyFields    = "frequency_penalty presence_penalty "
	cacheFields      = "prompt_cache_key prompt_cache_options prompt_cache_retention "
	compactFields    = cacheFields + "model input instructions previous_response_id service_tier tools parallel_tool_calls reasoning text image "
	plainRoles       = "system user assistant tool"
)

var openAIRules = vendorRules{
	roles: plainRoles + " developer function",
	fields: map[wire.Protocol]string{
		wire.Chat: commonChatFields + penaltyFields + cacheFields + "max_completion_tokens max_tokens logprobs top_logprobs safety_identifier seed " +
			"store user audio logit_bias metadata modalities moderation service_tier stream_options verbosity function_call functions " +
			"prediction web_search_options",
		wire.Responses: compactFields + "stream background max_output_tokens max_tool_calls safety_identifier store temperature top_logprobs " +
			"top_p user context_management conversation include metadata moderation prompt stream_options truncation tool_choice",
		wire.Compaction: compactFields,
		wire.Embeddings: "model input dimensions encoding_format user",
	},
}

var strictVendors = map[string]vendorRules{
	"openai": openAIRules,
	"azure":  openAIRules,
	"anthropic": {fields: map[wire.Protocol]string{
		wire.Messages: "model messages max_tokens stream system tools tool_choice thinking temperature top_p top_k stop_sequences metadata " +
			"inference_geo container fallbacks speed thread cache_control compaction context_management mcp_servers output_config " +
			"output_format service_tier",
	}},
	"mistral": {
		roles: plainRoles, alternates: true, streamUsage: "usage",
		fields: map[wire.Protocol]string{
			wire.Chat: commonChatFields + penaltyFields + "max_tokens random_seed metadata prediction prompt_mode guardrails prompt_cache_key service_tier safe_prompt",
		},
	},
	"groq": {
		roles: plainRoles + " developer function", streamUsage: "x_groq.usage",
		fields: map[wire.Protocol]string{
			wire.Chat: commonChatFields + penaltyFields + "max_completion_tokens max_tokens function_call functions include_reasoning " +
				"reasoning_format seed service_tier stream_options user",
		},
	},
	"google": {
		roles: plainRoles + " developer", unnumberedCalls: true,
		fields: map[wire.Protocol]string{wire.Chat: commonChatFields + "max_completion_tokens max_tokens stream_options extra_body user"},
	},
	"deepseek":   {roles: plainRoles},
	"moonshotai": {roles: plainRoles, streamUsage: "choices.0.usage"},
	// vLLM applies the model's own chat template, and Mistral's and Gemma's insist on the order of roles.
	"vllm": {roles: plainRoles, alternates: true},
}

// Strict makes the provider refuse what a vendor's API refuses, and reply in that vendor's manner.
// Call it before the first request.
func (p *Provider) Strict(vendor string) {
	rules, known := strictVendors[vendor]
	if !known {
		panic("the fake provider has no strict mode for " + vendor)
	}
	p.rules.Store(&rules)
}

// objection returns why the vendor would refuse a request, or nothing. Nil rules refuse nothing.
func (v *vendorRules) objection(protocol wire.Protocol, header http.Header, text []byte) string {
	if v == nil {
		return ""
	}
	body := gjson.ParseBytes(text)
	for _, key := range body.Get("@keys").Array() {
		if accepted := v.fields[protocol]; accepted != "" && !hasWord(accepted, key.Str) {
			return fmt.Sprintf("%s: Extra inputs are not permitted", key.Str)
		}
	}
	switch protocol {
	case wire.Chat:
		return cmp.Or(chatFieldObjection(body), v.chatOrderObjection(body.Get("messages").Array()))
	case wire.Responses, wire.Compaction:
		return responsesObjection(body)
	case wire.Messages:
		return messagesObjection(header, body)
	}
	return ""
}

func hasWord(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

func chatFieldObjection(body gjson.Result) string {
	const maxCacheKeyLength = 64
	switch {
	case body.Get("stream_options").IsObject() && !body.Get("stream").Bool():
		return "stream_options is only allowed when stream is true"
	case body.Get("tool_choice").Exists() && !body.Get("tools").Exists():
		return "tool_choice is only allowed when tools are specified"
	case body.Get("max_tokens").Exists() && body.Get("max_completion_tokens").Exists():
		return "max_tokens and max_completion_tokens can't both be set"
	case len(body.Get("prompt_cache_key").Str) > maxCacheKeyLength:
		return "prompt_cache_key is too long"
	}
	return ""
}

func (v *vendorRules) chatOrderObjection(messages []gjson.Result) string {
	var previous string
	var unanswered int64
	for _, message := range messages {
		role := message.Get("role").Str
		switch {
		case !hasWord(v.roles, role):
			return fmt.Sprintf("Unknown role %q", role)
		case v.alternates && role == "user" && (previous == "user" || previous == "tool"):
			return fmt.Sprintf("Unexpected role 'user' after role '%s'", previous)
		case role == "tool" && unanswered == 0:
			return "A message with role 'tool' must answer a preceding message with 'tool_calls'"
		case role == "tool":
			unanswered--
		case unanswered > 0:
			return "A message with 'tool_calls' must be followed by a tool message for each"
		default:
			unanswered = message.Get("tool_calls.#").Int()
		}
		previous = role
	}
	return ""
}

func responsesObjection(body gjson.Result) string {
	const minOutput = 16
	if limit := body.Get("max_output_tokens"); limit.Type == gjson.Number && limit.Int() < minOutput {
		return "max_output_tokens is below the minimum"
	}
	items := body.Get("input").Array()
	unanswered := map[string]bool{}
	for at, item := range items {
		switch item.Get("type").Str {
		case "compaction_trigger":
			if at < len(items)-1 {
				return "compaction_trigger must be the final input item"
			}
		case "function_call":
			unanswered[item.Get("call_id").Str] = true
		case "function_call_output":
			delete(unanswered, item.Get("call_id").Str)
		}
	}
	if len(unanswered) > 0 {
		return "No tool output found for a function call"
	}
	return ""
}
