package wire

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// readPiece adds one entry of tool_calls to the call that it belongs to. OpenAI numbers its calls, but other
// servers leave the index out or give every call the same, with ids that are empty or shared.
func (chat) readPiece(r *Reply, choice int64, piece value) {
	function := cmp.Or(piece.get("function"), piece.get("custom"), piece)
	arguments := cmp.Or(function.get("arguments"), function.get("input"))
	id := piece.get("id").text()
	name := function.get("name").text()
	text := argumentText(arguments)
	index, indexed := piece.get("index").count()

	c := r.tools.latestCall(choice, index, indexed, id)
	if c == nil || !r.streamed || c.endsBefore(name, len(text) > 0, indexed) {
		c = r.tools.begin(call{choice: choice, block: index, freeText: piece.get("custom").exists()})
	}
	c.id = cmp.Or(c.id, id)
	if extra := piece.get(string(chatExtraContent)); extra.exists() && r.keepsReasoning() {
		signed := r.beginThought(chatExtraContent)
		signed.CallsBefore = slices.Index(r.tools.calls, c)
		signed.sign(extra.raw())
	}
	c.addName(name, indexed)
	r.tools.argumentBytes += len(name)
	r.Meter.countOutput(arguments)
	r.tools.extend(c, text)
	if !c.freeText {
		c.shape.read(text)
	}
	if r.reading.Withhold {
		r.tools.pieces = append(r.tools.pieces, c)
	}
}

// latestCall finds the latest call of a choice that neither a piece's index nor its id rules out.
func (t *tools) latestCall(choice, index int64, indexed bool, id string) *call {
	for _, c := range slices.Backward(t.calls) {
		if c.choice == choice && (!indexed || c.block == index) && (id == "" || c.id == "" || c.id == id) {
			return c
		}
	}
	return nil
}

// endsBefore reports whether a piece starts another call. Some servers repeat the name in every piece of one call.
func (c *call) endsBefore(name string, hasArguments, indexed bool) bool {
	switch {
	case name == "" || c.name == "":
		return false
	case name != c.name: // Before any arguments, a name may come in parts.
		return len(c.arguments) > 0
	case c.shape.depth > 0:
		return false
	}
	return !indexed || hasArguments && c.shape.values > 0
}

// addName notes the readings of a piece's name other than the one that the call goes by.
func (c *call) addName(name string, indexed bool) {
	switch {
	case name == "":
	case c.name == "":
		c.name = name
	case name == c.name && !indexed:
		c.repeatedNames++
	case name != c.name && len(c.nameParts) < maxToolCalls:
		if len(c.nameParts) == 0 {
			c.nameParts = []string{c.name}
		}
		c.nameParts = append(c.nameParts, name)
		c.name += name
	}
}

// extraCalls is how many more calls of the same tool a client could read out of this one's pieces.
func (c *call) extraCalls() int {
	extra := max(c.shape.values-1, 0)
	if c.repeatedNames > extra && !jsontext.Value(c.arguments).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		extra = c.repeatedNames
	}
	return min(extra, maxToolCalls)
}

// argumentShape follows JSON text that arrives in pieces, to tell where each object ends.
type argumentShape struct {
	// values counts the objects and lists that have begun at the top level.
	values, depth     int
	inString, escaped bool
}

func (s *argumentShape) read(text []byte) {
	for _, char := range text {
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString && char == '\\':
			s.escaped = true
		case char == '"':
			s.inString = !s.inString
		case s.inString:
		case char == '{' || char == '[':
			if s.depth == 0 {
				s.values++
			}
			s.depth++
		case char == '}' || char == ']':
			s.depth = max(s.depth-1, 0)
		}
	}
}
