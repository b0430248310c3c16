package wire

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/budget"
)

// value is a place in a document. The zero value is absent, and so is all that is asked of it.
type value struct {
	doc *document
	at  int32
}

func (v value) exists() bool { return v.doc != nil }
func (v value) node() *node  { return &v.doc.nodes[v.at] }

func (v value) raw() []byte {
	if !v.exists() {
		return nil
	}
	return v.doc.text[v.node().start:v.node().end]
}

// kind is the value's first byte, or 0.
func (v value) kind() byte {
	if !v.exists() {
		return 0
	}
	return v.doc.text[v.node().start]
}

func (v value) isString() bool { return v.kind() == '"' }
func (v value) isObject() bool { return v.kind() == '{' }
func (v value) isList() bool   { return v.kind() == '[' }
func (v value) isTrue() bool   { return v.kind() == 't' }

// children yields a list's elements or an object's members.
func (v value) children() iter.Seq[value] {
	return func(yield func(value) bool) {
		if !v.exists() {
			return
		}
		for at, end := v.at+1, v.node().next; at < end && yield(value{v.doc, at}); {
			at = v.doc.nodes[at].next
		}
	}
}

func (v value) hasChildren() bool { return v.exists() && v.node().next > v.at+1 }

// oneOrMany yields a list's elements, or else the value itself, which some fields take in place of a list of one.
func (v value) oneOrMany() iter.Seq[value] {
	return func(yield func(value) bool) {
		if v.isList() {
			v.children()(yield)
		} else if v.exists() && v.kind() != 'n' {
			yield(v)
		}
	}
}

func (v value) childCount() (count int) {
	for range v.children() {
		count++
	}
	return count
}

func (v value) isOnlyChildOf(parent value) bool {
	return v.at == parent.at+1 && v.node().next == parent.node().next
}

// key is a member's name.
func (v value) key() []byte {
	n := v.node()
	if n.keyEnd == 0 {
		return nil
	}
	if n.oddKey {
		return unquote(v.doc.text[n.keyStart:n.keyEnd])
	}
	return v.doc.text[n.keyStart+1 : n.keyEnd-1]
}

// get finds a member. Null is absent.
func (v value) get(key string) value {
	if !v.mayHave(key) {
		return value{}
	}
	if found := v.member(key); found.kind() != 'n' {
		return found
	}
	return value{}
}

func (v value) mayHave(key string) bool {
	return v.exists() && v.node().keyLengths&lengthBit(len(key)) != 0
}

// member finds a member, null or not. Parsers differ on which of two like keys wins, so a strict
// document refuses both: else we could price one model while another runs.
func (v value) member(key string) (found value) {
	if !v.mayHave(key) {
		return found
	}
	nodes := v.doc.nodes
	for at, end := v.at+1, nodes[v.at].next; at < end; at = nodes[at].next {
		if n := &nodes[at]; int(n.keyEnd-n.keyStart) != len(key)+2 && !n.oddKey {
			continue
		}
		child := value{v.doc, at}
		switch name := child.key(); {
		case string(name) == key && !v.doc.strict:
			return child
		case string(name) == key && !found.exists():
			found = child
		case v.doc.strict && bytes.EqualFold(name, []byte(key)):
			v.doc.refuse("the key %q must appear at most once, spelled exactly so", key)
		}
	}
	return found
}

func (d *document) refuse(format string, args ...any) {
	if d.fault == nil {
		d.fault = fmt.Errorf(format, args...)
	}
}

// bytes returns a string's text. It may point into the document.
func (v value) bytes() []byte {
	if !v.isString() {
		return nil
	}
	return unquote(v.raw())
}

func (v value) text() string        { return string(v.bytes()) }
func (v value) is(text string) bool { return string(v.bytes()) == text }

// count reads a whole number that is not negative, however it is written.
func (v value) count() (n int64, ok bool) {
	if kind := v.kind(); kind < '0' || kind > '9' {
		return 0, false
	}
	if n, err := strconv.ParseInt(string(v.raw()), 10, 64); err == nil {
		return min(n, budget.MaxCount), true
	}
	number, _ := strconv.ParseFloat(string(v.raw()), 64) // Out of range is infinite, and so the most.
	number = min(number, budget.MaxCount)
	return int64(number), number == float64(int64(number))
}

// number is count, with 0 for anything else.
func (v value) number() int64 {
	n, _ := v.count()
	return n
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // What is not valid text is replaced.
	return text
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // What is not valid text is replaced.
	return string(quoted)
}

func digits(n int64) string { return strconv.FormatInt(n, 10) }
