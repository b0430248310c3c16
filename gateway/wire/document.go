package wire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on any JSON that is read, from a caller or a provider.
const (
	deepestNesting = 200
	mostValues     = 1_000_000
)

var (
	errTooDeep       = fmt.Errorf("it is nested more than %d levels deep", deepestNesting)
	errTooManyValues = fmt.Errorf("it has more than %d values", mostValues)
)

// document is JSON text with the offsets of its values, found in one pass.
type document struct {
	text  []byte
	nodes []node
	// strict makes a duplicate or case-variant of a key that is read into the document's fault.
	strict bool
	fault  error
}

// node is one value. Its children follow it, up to the node at next.
type node struct {
	keyStart, keyEnd, start, end, next int32
	// oddKey marks a key with escapes or non-ASCII letters, which may equal another in disguise.
	oddKey bool
}

// parse indexes text, reusing the document's memory.
func (d *document) parse(text []byte) (value, error) {
	d.text, d.nodes, d.fault = text, d.nodes[:0], nil
	s := scanner{text: text, nodes: d.nodes}
	end := s.value(skipSpace(text, 0), node{}, 0, true)
	switch d.nodes = s.nodes; {
	case s.overLimit != nil:
		return value{}, s.overLimit
	case end < 0 || skipSpace(text, end) < len(text):
		return value{}, syntaxError(text)
	}
	return value{doc: d}, nil
}

// syntaxError leaves it to the library to say what is wrong.
func syntaxError(text []byte) error {
	if skipSpace(text, 0) == len(text) {
		return errors.New("it is empty")
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if _, err := decoder.ReadValue(); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	return errors.New("there is more text after its end")
}

// isBulk names the values that are checked but not indexed, as nothing inside them is ever read.
func isBulk(quotedKey []byte) bool {
	switch string(quotedKey) {
	case `"parameters"`, `"input_schema"`, `"logprobs"`:
		return true
	}
	return false
}
