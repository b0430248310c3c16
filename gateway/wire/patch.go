package wire

import (
	"bytes"
	"cmp"
	"slices"
)

// patch is a set of changes to a document's text. All that it doesn't name is copied as it is.
type patch []splice

type splice struct {
	start, end int32
	text       string
	comma      commaRule
}

// commaRule says what a splice does about the commas of its list or object.
type commaRule uint8

const (
	keepCommas commaRule = iota
	addsChild
	removesChild
)

func (p *patch) replace(v value, text string) {
	*p = append(*p, splice{start: v.node().start, end: v.node().end, text: text})
}

// rename changes a member's key.
func (p *patch) rename(member value, key string) {
	*p = append(*p, splice{start: member.node().keyStart, end: member.node().keyEnd, text: quote(key)})
}

// wrap puts text before and after a value.
func (p *patch) wrap(v value, before, after string) {
	start := v.node().start
	end := v.node().end
	*p = append(*p, splice{start: start, end: start, text: before}, splice{start: end, end: end, text: after})
}

// extendString adds text to the end of a string.
func (p *patch) extendString(v value, text string) {
	end := v.node().end
	*p = append(*p, splice{start: end - 1, end: end, text: quote(text)[1:]})
}

// set gives an object's member a value, in its place or as a new last member.
func (p *patch) set(object value, key, text string) {
	switch old := object.member(key); {
	case old.exists() && string(old.raw()) != text:
		p.replace(old, text)
	case !old.exists() && object.isObject():
		p.add(object, `"`+key+`":`+text)
	}
}

// add appends a child to a list or an object.
func (p *patch) add(parent value, child string) {
	end := parent.node().end - 1
	*p = append(*p, splice{end, end, child, addsChild})
}

// insertBefore puts an element in front of another, which must stay.
func (p *patch) insertBefore(element value, text string) {
	start := element.node().start
	*p = append(*p, splice{start: start, end: start, text: text + ","})
}

func (p *patch) remove(child value) {
	if child.exists() {
		n := child.node()
		*p = append(*p, splice{cmp.Or(n.keyStart, n.start), n.end, "", removesChild})
	}
}

// apply appends the changed text to out. A change inside a value that is replaced or removed is moot.
func (p patch) apply(out, text []byte) []byte {
	// In one place, the text that closes a wrapped value comes before a child that is added after that value.
	slices.SortStableFunc(p, func(a, b splice) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end), cmp.Compare(a.comma, b.comma))
	})
	size := len(text)
	for _, s := range p {
		size += len(s.text) + 1
	}
	out = slices.Grow(out, size)
	var copied int32
	for _, s := range p {
		if s.start < copied {
			continue
		}
		out = append(out, text[copied:s.start]...)
		copied = s.end
		if s.comma != keepCommas {
			out = bytes.TrimRight(out, whitespace)
			switch last := out[len(out)-1]; {
			case s.comma == addsChild && last != '{' && last != '[':
				out = append(out, ',')
			case s.comma == removesChild && last == ',':
				out = out[:len(out)-1]
			case s.comma == removesChild:
				copied = afterComma(text, copied)
			}
		}
		out = append(out, s.text...)
	}
	return append(out, text[copied:]...)
}

func afterComma(text []byte, at int32) int32 {
	if rest := bytes.TrimLeft(text[at:], whitespace); rest[0] == ',' {
		return int32(len(text)-len(rest)) + 1
	}
	return at
}
