package wire

const (
	inProgress = "in_progress"
	completed  = "completed"
)

// itemFormat has the words in which a Responses stream carries one kind of block.
type itemFormat struct {
	idPrefix string
	// stream starts the names of its delta and done events, and key is where the done event has the whole.
	stream, key string
	// partEvent starts the names of the events around its one part, if it has parts, and partIndex numbers that.
	partEvent, partIndex, partType string
}

var (
	textItem      = itemFormat{"msg_", "response.output_text", "text", "response.content_part", "content_index", "output_text"}
	refusalItem   = itemFormat{"msg_", "response.refusal", "refusal", "response.content_part", "content_index", "refusal"}
	reasoningItem = itemFormat{"rs_", "response.reasoning_summary_text", "text", "response.reasoning_summary_part", "summary_index", "summary_text"}
	functionItem  = itemFormat{idPrefix: "fc_", stream: "response.function_call_arguments", key: "arguments"}
	freeTextItem  = itemFormat{idPrefix: "ctc_", stream: "response.custom_tool_call_input", key: "input"}
)

func (b *block) item() *itemFormat {
	switch {
	case b.kind == TextEvent:
		return &textItem
	case b.kind == RefusalEvent:
		return &refusalItem
	case b.kind == ReasoningEvent:
		return &reasoningItem
	case b.call.FreeText:
		return &freeTextItem
	}
	return &functionItem
}

func (w *writer) itemID(b *block) string {
	if b.index == 0 {
		return b.item().idPrefix + w.ID
	}
	return b.item().idPrefix + w.ID + "_" + digits(b.index)
}

// numbered writes an event of a Responses stream, whose events count themselves.
func (w *writer) numbered(name string, members func()) {
	w.event(name, func() {
		w.number("sequence_number", w.sequence)
		members()
	})
	w.sequence++
}

// aboutItem writes an event about a block's content.
func (responses) aboutItem(w *writer, b *block, name string, members func()) {
	w.numbered(name, func() {
		w.number("output_index", b.index)
		w.text("item_id", w.itemID(b))
		if index := b.item().partIndex; index != "" {
			w.number(index, 0)
		}
		members()
	})
}

func (responses) writePart(w *writer, key string, b *block) {
	w.typed(key, b.item().partType, func() {
		w.textBytes(b.item().key, b.text)
		if b.kind == TextEvent {
			w.raw("annotations", "[]")
		}
	})
}

func (s responses) writeItem(w *writer, key string, b *block, status string) {
	parts := func() {
		if status == completed {
			s.writePart(w, element, b)
		}
	}
	begin := func(kind string) {
		w.text("type", kind)
		w.text("id", w.itemID(b))
		w.text("status", status)
	}
	w.object(key, func() {
		switch b.item() {
		case &textItem, &refusalItem:
			begin("message")
			w.text("role", string(Assistant))
			w.list("content", parts)
			return
		case &reasoningItem:
			begin("reasoning")
			w.list("summary", parts)
			return
		case &freeTextItem:
			begin("custom_tool_call")
		default:
			begin("function_call")
		}
		w.text("call_id", b.call.ID)
		w.textIfAny("namespace", b.call.Namespace)
		w.text("name", b.call.Name)
		w.textBytes(b.item().key, b.text)
	})
}

func (s responses) writeResponse(w *writer, key, status string) {
	w.object(key, func() {
		w.text("id", w.ID)
		w.text("object", "response")
		w.number("created_at", w.Created)
		w.text("status", status)
		w.raw("error", "null")
		w.text("model", w.Model)
		w.list("output", func() {
			for _, b := range w.blocks {
				s.writeItem(w, element, b, completed)
			}
		})
		if status == inProgress {
			return
		}
		switch w.stop {
		case stopAtLimit:
			w.raw("incomplete_details", `{"reason":"max_output_tokens"}`)
		case stopFiltered:
			w.raw("incomplete_details", `{"reason":"content_filter"}`)
		default:
			w.raw("incomplete_details", "null")
		}
		w.openAIUsage(responsesUsage)
	})
}

func (responses) finalStatus(w *writer) string {
	if w.stop == stopAtLimit || w.stop == stopFiltered {
		return "incomplete"
	}
	return completed
}

func (s responses) open(w *writer) {
	w.numbered("response.created", func() { s.writeResponse(w, "response", inProgress) })
}

func (s responses) begin(w *writer, b *block) {
	w.numbered("response.output_item.added", func() {
		w.number("output_index", b.index)
		s.writeItem(w, "item", b, inProgress)
	})
	if event := b.item().partEvent; event != "" {
		s.aboutItem(w, b, event+".added", func() { s.writePart(w, "part", b) })
	}
}

func (s responses) add(w *writer, b *block, piece []byte) {
	s.aboutItem(w, b, b.item().stream+".delta", func() {
		w.textBytes("delta", piece)
		if b.kind == TextEvent {
			w.raw("logprobs", "[]")
		}
	})
}

func (s responses) end(w *writer, b *block) {
	s.aboutItem(w, b, b.item().stream+".done", func() {
		if b.call != nil {
			w.text("name", b.call.Name)
		}
		w.textBytes(b.item().key, b.text)
		if b.kind == TextEvent {
			w.raw("logprobs", "[]")
		}
	})
	if event := b.item().partEvent; event != "" {
		s.aboutItem(w, b, event+".done", func() { s.writePart(w, "part", b) })
	}
	w.numbered("response.output_item.done", func() {
		w.number("output_index", b.index)
		s.writeItem(w, "item", b, completed)
	})
}

func (s responses) close(w *writer) {
	status := s.finalStatus(w)
	w.numbered("response."+status, func() { s.writeResponse(w, "response", status) })
}

func (s responses) whole(w *writer) { s.writeResponse(w, element, s.finalStatus(w)) }
