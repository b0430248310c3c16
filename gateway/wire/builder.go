package wire

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// builder appends JSON. Each method takes the key of an object's member, or element for a value that has none.
type builder struct {
	bytes []byte
	// index, unless nil, gets the nodes that parsing bytes would give. fault is why some JSON could not be indexed.
	index []node
	fault error
}

const element = ""

// begin writes what comes before a value, and returns the value's place in the index.
func (b *builder) begin(key string) (at int) {
	if last := len(b.bytes) - 1; last >= 0 && b.bytes[last] != '{' && b.bytes[last] != '[' && b.bytes[last] != ' ' && b.bytes[last] != ':' {
		b.bytes = append(b.bytes, ',')
	}
	var n node
	if key != element {
		n.keyStart = int32(len(b.bytes))
		b.bytes = append(append(append(b.bytes, '"'), key...), `":`...)
		n.keyEnd = int32(len(b.bytes)) - 1
	}
	n.start = int32(len(b.bytes))
	if b.index != nil {
		b.index = append(b.index, n)
	}
	return len(b.index) - 1
}

// anyKey writes a key that may need escaping, in a builder with no index. Its value must follow as an element.
func (b *builder) anyKey(key string) {
	b.text(element, key)
	b.bytes = append(b.bytes, ':')
}

// end follows a value's last byte.
func (b *builder) end(at int) {
	if b.index != nil {
		finish(b.index, at, int32(len(b.bytes)))
	}
}

func (b *builder) object(key string, members func()) { b.enclose(key, '{', members, '}') }
func (b *builder) list(key string, elements func())  { b.enclose(key, '[', elements, ']') }

func (b *builder) enclose(key string, opening byte, children func(), closing byte) {
	at := b.begin(key)
	b.bytes = append(b.bytes, opening)
	children()
	b.bytes = append(b.bytes, closing)
	b.end(at)
}

// typed writes an object whose first member is its type.
func (b *builder) typed(key, kind string, members func()) {
	b.object(key, func() {
		b.text("type", kind)
		members()
	})
}

func (b *builder) raw(key, json string) {
	at := b.begin(key)
	b.bytes = append(b.bytes, json...)
	if b.index != nil && strings.ContainsAny(json, "{[") {
		b.indexWithin(at)
	}
	b.end(at)
}

// indexWithin indexes the children of the value that has just been written as it was given.
func (b *builder) indexWithin(at int) {
	doc := document{text: b.bytes, nodes: b.index[:at]}
	n := b.index[at]
	if isBulk(b.bytes[n.keyStart:n.keyEnd]) {
		return
	}
	if err := doc.indexRest(n); err != nil {
		b.fault = err
		return
	}
	b.index = doc.nodes
}

// quoted writes a JSON string as it is.
func (b *builder) quoted(key string, json []byte) {
	at := b.begin(key)
	b.bytes = append(b.bytes, json...)
	b.end(at)
}

func (b *builder) text(key, text string) { writeText(b, key, text) }

func (b *builder) textBytes(key string, text []byte) { writeText(b, key, text) }

func writeText[Text string | []byte](b *builder, key string, text Text) {
	at := b.begin(key)
	b.bytes, _ = jsontext.AppendQuote(b.bytes, text) // What is not valid text is replaced.
	b.end(at)
}

func (b *builder) number(key string, n int64) {
	at := b.begin(key)
	b.bytes = strconv.AppendInt(b.bytes, n, 10)
	b.end(at)
}

func (b *builder) flag(key string, set bool) { b.raw(key, strconv.FormatBool(set)) }

func (b *builder) textIfAny(key, text string) {
	if text != "" {
		b.text(key, text)
	}
}

func (b *builder) rawIfAny(key, json string) {
	if json != "" {
		b.raw(key, json)
	}
}

func (b *builder) textsIfAny(key string, texts []string) {
	if len(texts) == 0 {
		return
	}
	b.list(key, func() {
		for _, text := range texts {
			b.text(element, text)
		}
	})
}

// event writes a server-sent event. One with a name has that as its data's type too.
func (b *builder) event(name string, members func()) {
	if name != "" {
		b.bytes = append(append(append(b.bytes, "event: "...), name...), '\n')
	}
	b.bytes = append(b.bytes, "data: "...)
	b.object(element, func() {
		b.textIfAny("type", name)
		members()
	})
	b.bytes = append(b.bytes, "\n\n"...)
}

func list(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

func textBlock(text string) string { return `{"type":"text","text":` + quote(text) + `}` }

// compactObject returns JSON text on one line, and whether it is an object.
func compactObject(text string) (string, bool) {
	compact := jsontext.Value(text)
	if compact.Compact() != nil || compact.Kind() != '{' {
		return "", false
	}
	return string(compact), true
}
