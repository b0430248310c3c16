package wire

import (
	"bytes"
	"fmt"
)

func (r *Reply) emit(frame heldFrame) {
	if frame.call != nil && frame.call.refused {
		r.tools.shift--
		return
	}
	if r.tools.refused > 0 {
		defer r.doc.giveBack(r.doc.borrowIndex())
		if root, err := r.doc.parse(r.dataOf(frame.raw)); err == nil && !r.protocol.stripRefusedCalls(r, root, &frame.patch) {
			return
		}
	}
	r.HasOutput = r.HasOutput || frame.isOutput
	r.write(frame)
}

func (r *Reply) dataOf(raw []byte) []byte {
	if !r.streamed || r.protocol == Gemini && bytes.HasPrefix(raw, []byte("{")) { // Google ends a stream with a bare error.
		return raw
	}
	_, data := fields(raw)
	return data
}

func (r *Reply) write(frame heldFrame) {
	switch {
	case r.streamed && r.protocol == Gemini:
		r.writeGeminiEvent(frame)
	case len(frame.patch) == 0:
		r.Out = append(r.Out, frame.raw...)
	case !r.streamed:
		r.Out = frame.patch.apply(r.Out, frame.raw)
	default:
		name, data := fields(frame.raw)
		if name != nil {
			r.Out = fmt.Appendf(r.Out, "event: %s\n", name)
		}
		r.Out = append(frame.patch.apply(append(r.Out, "data: "...), data), "\n\n"...)
	}
}

// writeGeminiEvent ends every event alike and passes no comment on, as Google's SDK for Go fails on mixed line endings and on comments.
func (r *Reply) writeGeminiEvent(frame heldFrame) {
	data := r.dataOf(frame.raw)
	if len(data) > 0 && frame.raw[0] != '{' {
		r.Out = append(r.Out, "data: "...)
	}
	r.Out = append(bytes.TrimRight(frame.patch.apply(r.Out, data), "\r\n"), "\n\n"...)
}

// writeText writes a text of our own as one more block of a stream that is passed on. The writer says where.
func (r *Reply) writeText(w *writer, b *block) {
	text := b.text
	b.text = nil
	w.bytes = r.Out
	w.format.begin(w, b)
	w.format.add(w, b, text)
	b.text = text
	w.format.end(w, b)
	r.Out = w.bytes
}
