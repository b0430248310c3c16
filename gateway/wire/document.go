package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on any JSON that is read, from a caller or a provider.
const (
	deepestNesting = 200
	maxValues      = 1_000_000
)

var (
	errTooDeep       = fmt.Errorf("it is nested more than %d levels deep", deepestNesting)
	errTooManyValues = fmt.Errorf("it has more than %d values", maxValues)
)

// document is JSON text with the offsets of its values, found in one pass.
type document struct {
	text  []byte
	nodes []node
	// strict makes a duplicate or case-variant of a key that is read into the document's fault.
	strict bool
	// indexAll leaves nothing out of the index but lists' numbers.
	indexAll bool
	// validUnicode makes parsing fail on text that is not UTF-8, and on half of a surrogate pair.
	validUnicode bool
	fault        error
}

// node is one value. Its children follow it, up to the node at next.
type node struct {
	keyStart, keyEnd, start, end, next int32
	// oddKey marks a key with escapes or non-ASCII letters, which may equal another in disguise.
	oddKey bool
	// keyLengths has the lengthBit of each of an object's keys, so that most absent keys need no search.
	keyLengths uint16
}

func lengthBit(keyLength int) uint16 { return 1 << (keyLength & 15) }

// finish completes the node at that place, once all of its children follow it in the index.
func finish(index []node, at int, end int32) {
	n := &index[at]
	n.end = end
	n.next = int32(len(index))
	for child := at + 1; child < len(index); child = int(index[child].next) {
		switch member := &index[child]; {
		case member.oddKey:
			n.keyLengths = math.MaxUint16
		case member.keyEnd > 0:
			n.keyLengths |= lengthBit(int(member.keyEnd-member.keyStart) - len(`""`))
		}
	}
}

type scanner struct {
	source bytes.Buffer
	jsontext.Decoder
	// base is where source starts in the document.
	base int32
}

func (s *scanner) offset() int32 { return s.base + int32(s.InputOffset()) }

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// parse indexes text, reusing the document's memory.
func (d *document) parse(text []byte) (value, error) {
	d.text = text
	d.nodes = d.nodes[:0]
	d.fault = nil
	if err := d.indexRest(node{}); err != nil {
		return value{}, err
	}
	return value{doc: d}, nil
}

// indexRest indexes the one value that runs from n.start to the end of the text.
func (d *document) indexRest(n node) error {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.source = *bytes.NewBuffer(d.text[n.start:])
	s.base = n.start
	// Duplicates matter only among keys that are read.
	s.Reset(&s.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(!d.validUnicode))
	switch err := d.index(s, n, 0); {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case err != nil:
		return err
	case len(bytes.TrimLeft(d.text[s.offset():], whitespace)) > 0:
		return errors.New("there is more text after its end")
	}
	return nil
}

const whitespace = " \t\r\n"

func (d *document) index(decoder *scanner, n node, depth int) error {
	at := len(d.nodes)
	if at == maxValues {
		return errTooManyValues
	}
	d.nodes = append(d.nodes, n)
	if kind := decoder.PeekKind(); (kind == '{' || kind == '[') && (!isBulk(d.text[n.keyStart:n.keyEnd]) || d.indexAll) {
		if depth == deepestNesting {
			return errTooDeep
		}
		_, _ = decoder.ReadToken() // The bracket that was peeked.
		n.start = decoder.offset() - 1
		if err := d.indexChildren(decoder, kind == '{', depth+1); err != nil {
			return err
		}
	} else {
		raw, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		n.start = decoder.offset() - int32(len(raw))
	}
	d.nodes[at].start = n.start
	finish(d.nodes, at, decoder.offset())
	return nil
}

func (d *document) indexChildren(decoder *scanner, named bool, depth int) (err error) {
	for err == nil {
		switch kind := decoder.PeekKind(); {
		case kind == '}' || kind == ']':
			_, err = decoder.ReadToken()
			return err
		case named:
			err = d.indexMember(decoder, depth)
		case kind == '0': // Lists of numbers are tokens or vectors: long, and never looked into.
			_, err = decoder.ReadValue()
		default:
			err = d.index(decoder, node{}, depth)
		}
	}
	return err
}

func (d *document) indexMember(decoder *scanner, depth int) error {
	key, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	member := node{keyEnd: decoder.offset()}
	member.keyStart = member.keyEnd - int32(len(key))
	for _, letter := range key {
		member.oddKey = member.oddKey || letter == '\\' || letter >= 0x80
	}
	return d.index(decoder, member, depth)
}

// isBulk names the values that are checked but not indexed, as nothing inside them is ever read.
func isBulk(quotedKey []byte) bool {
	switch string(quotedKey) {
	case `"parameters"`, `"input_schema"`, `"parametersJsonSchema"`, `"logprobs"`:
		return true
	}
	return false
}
