package wire

import (
	"cmp"
	"slices"
	"strings"
)

// messages is Anthropic's Messages.
type messages struct{}

const (
	minThinkingTokens        = 1024
	defaultCompactionTrigger = 150_000
)

func (messages) Endpoint() Endpoint {
	return Endpoint{Name: "messages", Family: Anthropic, Path: "/v1/messages", CountPath: "/v1/messages/count_tokens"}
}

func (m messages) scan(r *Request, body value) {
	r.bound.Choices = 1
	r.scanLimit(MaxTokens, 0)
	r.scanOverrides()
	if body.get("thinking").get("budget_tokens").exists() {
		r.MinOutput = minThinkingTokens + 1
	}
	if speed := r.word(body, "speed"); speed != "standard" {
		r.Tier = speed
	}
	r.Regional = r.word(body, "inference_geo") != "global" // Without it, the workspace's default applies.
	choice := body.get("tool_choice").get("type")
	r.ForcesTool = choice.is("any") || choice.is("tool")
	r.unboundedBy(body, "lets the provider call tools and read the whole context again at each use", "mcp_servers")
	r.unboundedBy(body, "lets the provider run other models; put them in a route instead", "fallbacks")
	r.scanCaching(body)
	m.scanState(r, body)
	for tool := range r.elements(body, "tools").children() {
		m.scanTool(r, tool)
	}
	m.scanBlocks(r, body.get("system"))
	r.scanRequiredMessages(func(r *Request, message value) bool {
		content := message.get("content")
		m.scanBlocks(r, content)
		fromModel := message.get("role").is(string(Assistant))
		r.hasEmptyAnswer = r.hasEmptyAnswer || fromModel && isEmptyContent(content)
		return fromModel
	})
}

// scanState reads the fields by which the provider keeps or shortens a conversation.
func (messages) scanState(r *Request, body value) {
	if body.get("compaction").exists() {
		r.compactsAt(0)
	}
	for edit := range body.get("context_management").get("edits").children() {
		kind := edit.get("type").text()
		trigger := edit.get("trigger")
		switch {
		case strings.HasPrefix(kind, "clear_"):
			r.trims = r.trims || !edit.get("keep").is("all")
		case strings.HasPrefix(kind, "compact_") && !trigger.exists():
			r.compactsAt(defaultCompactionTrigger)
		case trigger.get("type").is("input_tokens"):
			r.compactsAt(trigger.get("value").number())
		default:
			r.compactsAt(0)
		}
	}
	if thread := body.get("thread"); thread.exists() {
		r.Continues = r.word(thread, "previous_message_id")
		r.Stored = true
		r.recall(thread.get("previous_message_id"))
	}
	container := body.get("container")
	r.refer(cmp.Or(container.get("id"), container))
	for skill := range container.get("skills").children() {
		if !skill.get("type").is("anthropic") {
			r.refer(skill.get("skill_id"))
		}
	}
}

func (m messages) scanBlocks(r *Request, blocks value) {
	if blocks.isObject() {
		m.scanBlock(r, blocks)
		return
	}
	for block := range blocks.children() {
		m.scanBlock(r, block)
	}
}

func (m messages) scanBlock(r *Request, block value) {
	r.scanCaching(block)
	switch kind := block.get("type").bytes(); string(kind) {
	case "thinking":
		r.hasOwnItems = r.hasOwnItems || block.get("signature").is(ownMark)
	case "text", "redacted_thinking", "tool_use", "server_tool_use", "mcp_tool_use",
		"tool_removal", "mcp_tool_listing", "fallback", "browser_state":
	case "web_search_tool_result": // The pages come back encrypted, which makes them no shorter.
	case "compaction":
		m.scanBlocks(r, block.get("tool_changes"))
	case "tool_reference":
		r.expandTool(block.get("tool_name"))
	case "tool_result", "mcp_tool_result":
		m.scanBlocks(r, block.get("content"))
	case "search_result":
		r.allowance += citationTokens
		m.scanBlocks(r, block.get("content"))
	case "image":
		source := block.get("source")
		r.image(cmp.Or(source.get("data"), source.get("url")), value{})
		r.refer(source.get("file_id"))
	case "document":
		m.scanDocument(r, block.get("source"))
	case "tool_addition":
		m.scanAddition(r, block.get("tool"))
	default:
		r.referWithin(block)
		if strings.HasSuffix(string(kind), "_tool_result") || string(kind) == "container_upload" {
			r.Opaque = true // A hosted tool's result can hold files.
			r.scanCachingWithin(block)
		} else {
			r.unknown("content", kind)
		}
	}
}

func (m messages) scanDocument(r *Request, source value) {
	r.allowance += citationTokens
	switch kind := source.get("type"); {
	case kind.is("text"):
	case kind.is("content"):
		m.scanBlocks(r, source.get("content"))
	default:
		r.opaque(source.get("data"))
		r.refer(source.get("file_id"))
		r.contentMayChange = r.contentMayChange || kind.is("url")
	}
}

func (m messages) edit(r *Request, e *Edit, p *patch) {
	m.editHistory(r, e, p)
	r.dropStaleThinking(e, p)
	r.fitCloud(e, p)
	if e.Minimal {
		return
	}
	r.setLimit(p, MaxTokens, e)
	r.limitSearches(e, p)
	thinking := r.body.get("thinking").get("budget_tokens")
	if thought := thinking.number(); thought >= e.Output && (r.NoLimit || e.Output < r.Output) {
		p.replace(thinking, digits(thinkingWithin(e.Output)))
	}
	if e.ToolsOff {
		p.set(r.body, "tool_choice", `{"type":"none"}`)
	}
}

// thinkingWithin returns the most thinking for an output limit. It counts in the limit, and a quarter is left for the answer.
func thinkingWithin(limit int64) int64 { return max(minThinkingTokens, limit-limit/4) }

// dropThinking removes the thinking that we wrote in a translated reply or, with DropReasoning, all of it.
func (messages) dropThinking(r *Request, e *Edit, p *patch) {
	if !r.hasOwnItems && !e.DropReasoning {
		return
	}
	for _, m := range r.messages {
		content := m.get("content")
		for block := range content.children() {
			kind := block.get("type")
			switch {
			case !kind.is("thinking") && !kind.is("redacted_thinking"), !e.DropReasoning && !block.get("signature").is(ownMark):
			case block.isOnlyChildOf(content):
				p.replace(block, textBlock(placeholder))
			default:
				p.remove(block)
			}
		}
	}
}

func isEmptyContent(content value) bool {
	return content.isList() && !content.hasChildren() || string(content.raw()) == `""`
}

// fillEmptyAnswers lets a conversation go on after a model has said nothing. Claude takes an empty message only as the last.
func (messages) fillEmptyAnswers(r *Request, p *patch) {
	if !r.hasEmptyAnswer {
		return
	}
	for _, m := range r.messages[:len(r.messages)-1] {
		if content := m.get("content"); m.fromModel && isEmptyContent(content) {
			p.replace(content, quote(placeholder))
		}
	}
}

func (m messages) editHistory(r *Request, e *Edit, p *patch) {
	m.dropThinking(r, e, p)
	m.fillEmptyAnswers(r, p)
	var answers []string
	for _, call := range e.Withheld {
		answers = append(answers, `{"type":"tool_result","tool_use_id":`+quote(call.ID)+`,"content":`+quote(call.answer())+`,"is_error":true}`)
	}
	for _, line := range e.Lines {
		var first []string
		if line.After == 1 {
			first = answers
			answers = nil
		}
		addBlocks(p, r.messages[line.After-1].get("content"), first, []string{textBlock(line.Text)})
	}
	if len(answers) > 0 && len(r.messages) > 0 {
		addBlocks(p, r.messages[0].get("content"), answers, nil)
	}
}

// addBlocks puts blocks at the start and the end of a message's content.
func addBlocks(p *patch, content value, first, last []string) {
	switch {
	case content.isString() && len(content.bytes()) > 0:
		before := slices.Concat(first, []string{`{"type":"text","text":`})
		after := slices.Concat([]string{"}"}, last)
		p.wrap(content, "["+strings.Join(before, ","), strings.Join(after, ",")+"]")
	case content.isList() && content.hasChildren():
		for _, block := range first {
			p.insertBefore(value{content.doc, content.at + 1}, block)
		}
		for _, block := range last {
			p.add(content, block)
		}
	case content.exists():
		p.replace(content, list(append(first, last...)))
	}
}
