package wire

import (
	"cmp"
	"slices"
	"strings"
)

func (s responses) read(r *Reply, frame value) disposition {
	if !r.streamed {
		s.readResponse(r, frame)
		return disposition{}
	}
	switch kind := frame.get("type").bytes(); string(kind) {
	case "response.output_text.delta":
		s.readText(r, frame.get("delta"))
		return disposition{}
	case "response.refusal.delta":
		r.appendRefusal(frame.get("delta"))
		return disposition{}
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		r.Meter.countOutput(frame.get("delta"))
		r.send(Event{Kind: ReasoningEvent, Text: frame.get("delta").bytes()})
		return disposition{}
	case "response.reasoning_summary_part.added":
		s.beginSummaryPart(r, frame.get("summary_index").number())
		return disposition{}
	case "response.created":
		r.Objects.ID = frame.get("response").get("id").text()
		return disposition{}
	case "response.output_item.added", "response.output_item.done":
		return dispositionOf(s.readItemEvent(r, frame, string(kind) == "response.output_item.done"))
	case "response.completed", "response.incomplete", "response.failed":
		s.readResponse(r, frame.get("response"))
		r.Ending.Done = true
		r.Ending.Failed = r.Ending.Failed || string(kind) == "response.failed"
		return disposition{when: atEnd}
	case "keepalive":
		return disposition{when: atOnce}
	default:
		r.Ending.Failed = string(kind) == "error" || frame.get("error").exists()
		if delta := frame.get("delta"); delta.isString() && string(kind) != "response.audio.delta" { // Sound and a shell's output are no tokens.
			r.Meter.countOutput(delta)
		}
		if !frame.get("output_index").exists() && !frame.get("item_id").exists() {
			return disposition{}
		}
		return dispositionOf(r.tools.callAt(s.blockOf(r, frame)))
	}
}

// commentary is the phase of a message in which a model says what it is about to do.
const commentary = "commentary"

func isCommentary(item value) bool { return item.get("phase").is(commentary) }

// readText shows commentary as reasoning where the client will parse all of the text as JSON.
func (responses) readText(r *Reply, piece value) {
	if r.inCommentary && r.writer != nil && r.reading.Translation.WantsJSON {
		r.appendAside(ReasoningEvent, piece)
	} else {
		r.appendText(piece)
	}
}

// blockOf returns the item that an event is about. Some servers leave out its index, and send items in turn.
func (responses) blockOf(r *Reply, frame value) int64 {
	if index, given := frame.get("output_index").count(); given {
		return index
	}
	return r.tools.blocks - 1
}

func (s responses) readItemEvent(r *Reply, frame value, done bool) *call {
	if !done {
		r.tools.blocks++
	}
	item := frame.get("item")
	block := s.blockOf(r, frame)
	if r.Objects.stored && !done {
		r.recordObjectID(item.get("id"))
	}
	if !done {
		r.inCommentary = isCommentary(item)
	}
	if done && r.keepsReasoning() {
		s.readOtherItem(r, item)
	}
	if !isClientCall(item) {
		return nil
	}
	c := r.tools.callAt(block)
	if c == nil || !c.open {
		c = r.tools.begin(call{block: block})
	}
	s.fill(r, c, item)
	if done {
		r.tools.close(c)
	}
	return c
}

// readOtherItem takes reasoning, and notes the items that only Responses has.
func (s responses) readOtherItem(r *Reply, item value) {
	switch kind := item.get("type").text(); kind {
	case "function_call":
	case "message":
		if isCommentary(item) {
			r.beginThought(responsesPhase).sign([]byte(commentary))
		}
	case "reasoning":
		r.beginThought(responsesItem).sign(item.get("encrypted_content").bytes())
		if r.streamed {
			return
		}
		for at, part := range slices.Collect(item.get("summary").children()) {
			s.beginSummaryPart(r, int64(at))
			r.send(Event{Kind: ReasoningEvent, Text: part.get("text").bytes()})
		}
		for part := range item.get("content").children() {
			r.send(Event{Kind: ReasoningEvent, Text: part.get("text").bytes()})
		}
	default:
		r.noEquivalent(kind)
	}
}

func (responses) beginSummaryPart(r *Reply, index int64) {
	if index > 0 {
		r.send(Event{Kind: ReasoningEvent, Text: []byte("\n\n")})
	}
}

func (responses) fill(r *Reply, c *call, item value) {
	whole := callOf(item)
	c.id = whole.ID
	c.name = whole.Name
	c.kind = item.get("type").text()
	c.arguments = nil
	r.tools.extend(c, []byte(whole.Arguments))
}

// callOf reads an item that is a call. The tools that OpenAI defines go by their type.
func callOf(item value) ToolCall {
	arguments := cmp.Or(item.get("arguments"), item.get("input"), item.get("action"), item.get("actions"), item.get("operation"))
	name := cmp.Or(item.get("name").text(), strings.TrimSuffix(item.get("type").text(), "_call"))
	return ToolCall{ID: item.get("call_id").text(), Name: name, Arguments: string(argumentText(arguments))}
}

func (s responses) readResponse(r *Reply, response value) {
	r.Objects.ID = cmp.Or(response.get("id").text(), r.Objects.ID)
	r.Meter.Tier = response.get("service_tier").text()
	r.Meter.Exact = r.readUsage(response.get("usage"), responsesUsage)
	r.Ending.Failed = response.get("error").exists() || response.get("status").is("failed")
	r.Ending.Finished = !r.Ending.Failed && (r.streamed || response.get("output").exists())
	reason := response.get("incomplete_details").get("reason")
	r.Ending.Cut = response.get("status").is("incomplete")
	r.Ending.Halted = reason.exists() && !reason.is("max_output_tokens")
	var block int64
	var calls int
	// Some servers stream no deltas, and a translated call's client would then get no text.
	textIsNew := !r.streamed || r.writer != nil && !r.tools.spoke
	for item := range response.get("output").children() {
		if !r.streamed && r.keepsReasoning() {
			s.readOtherItem(r, item)
		}
		r.Meter.Unpriced = cmp.Or(r.Meter.Unpriced, unpricedTool(item))
		switch kind := item.get("type").text(); {
		case isClientCall(item):
			if calls == len(r.tools.calls) {
				r.tools.begin(call{block: block})
			}
			if c := r.tools.calls[calls]; c.open {
				s.fill(r, c, item)
			}
			calls++
		case kind == "web_search_call" && !readsPage(item.get("action").get("type")): // Hosted tools' fees are not in the usage.
			r.Meter.Usage.WebSearches++
		case kind == "file_search_call":
			r.Meter.Usage.FileSearches++
		case kind == "message" && textIsNew:
			r.inCommentary = isCommentary(item)
			for part := range item.get("content").children() {
				s.readText(r, part.get("text"))
				r.appendRefusal(part.get("refusal"))
			}
		}
		block++
		if r.Objects.stored {
			r.recordObjectID(item.get("id"))
		}
	}
	r.tools.blocks = max(r.tools.blocks, block)
	r.Meter.readToolUsage(response.get("tool_usage"))
}

// readsPage reports whether a web search's action has no fee. Only searching has one.
func readsPage(action value) bool { return action.is("open_page") || action.is("find_in_page") }

// unpricedTool names the tool of an item that is paid for by the container or by the image.
func unpricedTool(item value) string {
	kind := item.get("type")
	if kind.is("code_interpreter_call") || kind.is("image_generation_call") ||
		kind.is("shell_call") && item.get("environment").get("type").is("container_reference") {
		return strings.TrimSuffix(kind.text(), "_call")
	}
	return ""
}

func (s responses) stripRefusedCalls(r *Reply, frame value, p *patch) bool {
	r.tools.renumber(p, frame.get("output_index"))
	sequence := frame.get("sequence_number")
	kind := frame.get("type")
	switch {
	case !r.streamed:
		s.stripOutput(r, frame, p, 0)
	case kind.is("response.completed"), kind.is("response.incomplete"), kind.is("response.failed"):
		s.stripOutput(r, frame.get("response"), p, max(sequence.number()+r.tools.shift, 0))
	}
	if sequence.exists() {
		p.replace(sequence, digits(sequence.number()+r.tools.shift))
	}
	return true
}

func (s responses) stripOutput(r *Reply, response value, p *patch, sequence int64) {
	output := response.get("output")
	calls := r.tools.calls
	for item := range output.children() {
		if isClientCall(item) {
			if calls[0].refused {
				p.remove(item)
			}
			calls = calls[1:]
		}
	}
	if !r.owesNotice(0) {
		return
	}
	w := writer{Identity: Identity{ID: NewReplyID()}, format: s, streamed: true, sequence: sequence}
	notice := r.noticeBlock()
	if output.isList() {
		s.writeItem(&w, element, notice, completed)
		p.add(output, string(w.bytes))
	}
	if r.streamed {
		r.writeText(&w, notice)
		r.tools.shift += w.sequence - sequence
	}
}
