package wire

import "fmt"

func (r *Reply) emit(frame heldFrame) {
	if frame.call != nil && frame.call.refused {
		r.tools.shift--
		return
	}
	if r.tools.refused > 0 {
		if root, err := r.doc.parse(r.dataOf(frame.raw)); err == nil && !r.protocol.stripRefusedCalls(r, root, &frame.patch) {
			return
		}
	}
	r.HasOutput = r.HasOutput || frame.isOutput
	r.write(frame)
}

func (r *Reply) dataOf(raw []byte) []byte {
	if r.streamed {
		_, raw = fields(raw)
	}
	return raw
}

func (r *Reply) write(frame heldFrame) {
	switch {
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
