package wire

import "sync"

// scratch is the memory of a request's lists, which requests pass on to each other.
type scratch struct {
	nodes    []node
	messages []message
	// turns and parts are those of the conversation that the request is decoded to, or encoded from.
	turns []Message
	parts Parts
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newScratch() *scratch { return scratches.Get().(*scratch) }

// Release lets other requests use this one's memory. Neither it nor what DecodeToTranslate made of it may be used afterwards.
func (r *Request) Release() {
	const mostNodesKept = 1 << 14
	if cap(r.doc.nodes) > mostNodesKept {
		return
	}
	s := r.scratch
	s.nodes = r.doc.nodes[:0]
	s.messages = emptied(r.messages)
	s.turns = emptied(s.turns)
	s.parts = emptied(s.parts)
	scratches.Put(s)
}

// emptied also lets go of what the elements point to.
func emptied[List ~[]Element, Element any](list List) List {
	clear(list)
	return list[:0]
}
