package wire

var chatStopReasons = [...]string{stopFinished: "stop", stopForTools: "tool_calls", stopAtLimit: "length", stopFiltered: "content_filter"}

func (chat) envelope(w *writer, kind string) {
	w.text("id", w.ID)
	w.text("object", kind)
	w.number("created", w.Created)
	w.text("model", w.Model)
}

// chunk writes an event with one choice. reason is JSON.
func (c chat) chunk(w *writer, reason string, delta func()) {
	w.event("", func() {
		c.envelope(w, "chat.completion.chunk")
		w.list("choices", func() {
			w.object(element, func() {
				w.number("index", 0)
				w.object("delta", delta)
				w.raw("finish_reason", reason)
			})
		})
	})
}

func (c chat) callChunk(w *writer, members func()) {
	c.chunk(w, "null", func() {
		w.list("tool_calls", func() {
			w.object(element, func() {
				w.number("index", w.calls-1)
				members()
			})
		})
	})
}

func (c chat) open(w *writer) {
	c.chunk(w, "null", func() {
		w.text("role", string(Assistant))
		w.text("content", "")
	})
}

func (c chat) begin(w *writer, b *block) {
	if b.call != nil {
		c.callChunk(w, func() { c.writeCall(w, b.call, "") })
	}
}

func (chat) writeCall(w *writer, call *ToolCall, arguments string) {
	if !call.FreeText {
		w.chatCall(call.ID, call.Name, arguments)
		return
	}
	w.text("id", call.ID)
	w.text("type", "custom")
	w.object("custom", func() {
		w.text("name", call.Name)
		w.text("input", arguments)
	})
}

func (c chat) add(w *writer, b *block, piece []byte) {
	switch {
	case b.kind == TextEvent:
		c.chunk(w, "null", func() { w.textBytes("content", piece) })
	case b.kind == RefusalEvent:
		c.chunk(w, "null", func() { w.textBytes("refusal", piece) })
	case b.kind == ReasoningEvent:
		c.chunk(w, "null", func() { w.textBytes(string(chatText), piece) })
	case b.call.FreeText:
		c.callChunk(w, func() { w.object("custom", func() { w.textBytes("input", piece) }) })
	default:
		c.callChunk(w, func() { w.object("function", func() { w.textBytes("arguments", piece) }) })
	}
}

func (chat) end(*writer, *block) {}

func (c chat) close(w *writer) {
	c.chunk(w, quote(chatStopReasons[w.stop]), func() {})
	if w.usage != nil {
		w.event("", func() {
			c.envelope(w, "chat.completion.chunk")
			w.raw("choices", "[]")
			w.openAIUsage(chatUsage)
		})
	}
	w.bytes = append(w.bytes, "data: [DONE]\n\n"...)
}

func (c chat) whole(w *writer) {
	w.object(element, func() {
		c.envelope(w, "chat.completion")
		w.list("choices", func() {
			w.object(element, func() {
				w.number("index", 0)
				w.object("message", func() { c.writeMessage(w) })
				w.text("finish_reason", chatStopReasons[w.stop])
			})
		})
		w.openAIUsage(chatUsage)
	})
}

func (c chat) writeMessage(w *writer) {
	w.text("role", string(Assistant))
	refusal := w.joined(RefusalEvent)
	if text := w.joined(TextEvent); len(text) > 0 || w.calls == 0 && len(refusal) == 0 {
		w.textBytes("content", text)
	} else {
		w.raw("content", "null")
	}
	w.textIfAny("refusal", string(refusal))
	w.textIfAny(string(chatText), string(w.joined(ReasoningEvent)))
	if w.calls == 0 {
		return
	}
	w.list("tool_calls", func() {
		for _, b := range w.blocks {
			if b.call != nil {
				w.object(element, func() { c.writeCall(w, b.call, string(b.text)) })
			}
		}
	})
}
