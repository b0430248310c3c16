package wire

// appendText counts a piece of the answer's text.
func (r *Reply) appendText(piece value) {
	r.Meter.countOutput(piece)
	r.tools.spoke = r.tools.spoke || len(piece.raw()) > len(`""`)
	if r.reading.KeepText || r.reading.KeepMark && len(r.text) < markBytes {
		r.text = append(r.text, piece.bytes()...)
	}
	if r.writer != nil {
		r.send(Event{Kind: TextEvent, Text: piece.bytes()})
	}
}

// appendRefusal takes a piece of the text in which OpenAI's models decline. Other protocols have it as the answer.
func (r *Reply) appendRefusal(piece value) {
	switch {
	case len(piece.bytes()) == 0:
	case r.writer == nil:
		r.Meter.countOutput(piece)
	case r.reading.Translation.For.Protocol.Endpoint().Family == OpenAI:
		r.appendAside(RefusalEvent, piece)
	default:
		r.declined = true
		r.appendText(piece)
	}
}

// appendAside takes a piece of a message that a translated call's client gets apart from the answer's text.
func (r *Reply) appendAside(kind EventKind, piece value) {
	r.Meter.countOutput(piece)
	r.tools.spoke = true
	r.send(Event{Kind: kind, Text: piece.bytes()})
}

func (r *Reply) recordObjectID(id value) {
	const maxObjectIDs = 10_000
	if id.isString() && len(r.Objects.ObjectIDs) < maxObjectIDs {
		r.Objects.ObjectIDs = append(r.Objects.ObjectIDs, id.text())
	}
}

// Answer is the reply as the caller gets it.
func (r *Reply) Answer() Answer {
	answer := Answer{Text: string(r.text), Cut: r.Ending.Cut}
	for _, c := range r.tools.calls {
		if !c.refused {
			answer.Calls = append(answer.Calls, c.toolCall())
		}
	}
	if len(answer.Calls) > 0 {
		answer.Reasoning = r.reasoning()
	}
	return answer
}

// CallsTools reports whether the model called any tool.
func (r *Reply) CallsTools() bool { return len(r.tools.calls) > 0 }

// Mark is what a Turn's Mark will be when this reply comes back in a history.
func (r *Reply) Mark() string {
	for _, c := range r.tools.calls {
		if !c.refused {
			return c.id
		}
	}
	return string(r.text[:min(len(r.text), markBytes)])
}
