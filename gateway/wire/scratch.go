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

// mostNodesKept keeps a rare large index from staying in memory.
const mostNodesKept = 1 << 14

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newScratch() *scratch { return scratches.Get().(*scratch) }

// Release lets other requests use this one's memory. Neither it nor what DecodeToTranslate made of it may be used afterwards.
func (r *Request) Release() {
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

// borrowIndex gives the document memory for its index, which giveBack returns.
func (d *document) borrowIndex() *scratch {
	s := newScratch()
	d.nodes = s.nodes
	return s
}

// giveBack ends the use of the document's values.
func (d *document) giveBack(s *scratch) {
	if cap(d.nodes) <= mostNodesKept {
		s.nodes = d.nodes[:0]
	}
	d.nodes = nil
	scratches.Put(s)
}

// emptied also lets go of what the elements point to.
func emptied[List ~[]Element, Element any](list List) List {
	clear(list)
	return list[:0]
}
