package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
)

// placeholder stands in for a message that must be there and has nothing to say.
const placeholder = "…"

// turnRules are what a protocol demands of a conversation's shape.
type turnRules struct {
	// systemRole says that instructions may come in mid-conversation. Elsewhere they become the user's.
	systemRole bool
	// reasoning lists the kinds that it carries.
	reasoning []ReasoningKind
	// validID reports whether it accepts a tool call's id.
	validID func(id string) bool
}

// arrange puts the messages in the shape that the strictest servers demand: it starts with the user, no two in a row
// have one role, nothing is blank, and all results directly follow their calls, in the same order.
func (e *encoder) arrange(rules turnRules) {
	e.System = slices.DeleteFunc(slices.Clone(e.System), Part.isBlank)
	if len(e.Messages) == 0 {
		e.Messages = []Message{{User, e.System}}
		e.System = nil
	}
	ids := callIDs{valid: rules.validID, short: e.dialect.ShortCallIDs}
	turns := slices.Grow(e.scratch.turns, len(e.Messages)+1)
	copies := slices.Grow(e.scratch.parts, len(e.Messages))
	for _, message := range e.Messages {
		start := len(copies)
		copies = e.appendUsable(copies, message.Parts, rules)
		parts := slices.Clip(copies[start:])
		role := message.Role
		if role == System && (!rules.systemRole || ids.unanswered > 0) {
			role = User
		}
		switch last := len(turns) - 1; {
		case role != User && !slices.ContainsFunc(parts, func(part Part) bool { return part.Reasoning == nil }):
			continue
		case last >= 0 && turns[last].Role == role:
			turns[last].Parts = append(turns[last].Parts, parts...)
		default:
			turns = append(turns, Message{role, parts})
		}
		turn := turns[len(turns)-1].Parts
		ids.assign(turn[len(turn)-len(parts):])
	}
	if len(turns) == 0 || turns[0].Role == Assistant {
		turns = slices.Insert(turns, 0, Message{Role: User})
	}
	for at := range turns {
		if len(turns[at].Parts) == 0 {
			turns[at].Parts = TextParts(placeholder)
		}
		if turns[at].Role == User && ids.order != nil {
			slices.SortStableFunc(turns[at].Parts, func(a, b Part) int { return cmp.Compare(ids.rank(a), ids.rank(b)) })
		}
	}
	e.Messages = turns
	e.scratch.turns = turns
	e.scratch.parts = copies
}

// appendUsable leaves out blank text, and reasoning that is not this model's own.
func (e *encoder) appendUsable(usable, parts Parts, rules turnRules) Parts {
	for _, part := range parts {
		isOthers := part.Reasoning != nil && (part.Reasoning.Issuer != e.dialect.Issuer || !slices.Contains(rules.reasoning, part.Reasoning.Kind))
		if !isOthers && !part.isBlank() {
			usable = append(usable, part)
		}
	}
	return usable
}

// callIDs gives each tool call an id that the provider accepts and that no other has, and gives its result the same.
type callIDs struct {
	valid func(id string) bool
	short bool
	// order has each new id's place among the calls, and waiting the new ids of an old one's unanswered calls.
	order      map[string]int
	waiting    map[string][]string
	unanswered int
}

func (c *callIDs) assign(parts Parts) {
	for at, part := range parts {
		switch {
		case part.Call != nil:
			call := *part.Call
			call.ID = c.forCall(call.ID)
			parts[at].Call = &call
		case part.Result != nil:
			result := *part.Result
			result.ID = c.forResult(result.ID)
			parts[at].Result = &result
		}
	}
}

func (c *callIDs) forCall(old string) string {
	if c.order == nil {
		c.order = map[string]int{}
		c.waiting = map[string][]string{}
	}
	id := old
	if _, taken := c.order[id]; taken || !c.valid(id) {
		id = derivedID(old+" "+strconv.Itoa(len(c.order)), c.short)
	}
	c.order[id] = len(c.order)
	c.waiting[old] = append(c.waiting[old], id)
	c.unanswered++
	return id
}

func (c *callIDs) forResult(old string) string {
	waiting := c.waiting[old]
	if len(waiting) == 0 {
		return old
	}
	c.waiting[old] = waiting[1:]
	c.unanswered--
	return waiting[0]
}

// rank orders a user's parts: results as their calls came, then all else.
func (c *callIDs) rank(part Part) int {
	if part.Result == nil {
		return math.MaxInt
	}
	return c.order[part.Result.ID]
}

const (
	maxCallIDLength   = 40
	shortCallIDLength = 9
)

func derivedID(seed string, short bool) string {
	sum := sha256.Sum256([]byte(seed))
	digest := hex.EncodeToString(sum[:12])
	if short {
		return digest[:shortCallIDLength]
	}
	return "call_" + digest
}

// isPlainID reports whether every protocol accepts a tool call's id.
func isPlainID(id string) bool { return isPlainName(id, maxCallIDLength) }

func isPlainName(name string, maxLength int) bool {
	return name != "" && len(name) <= maxLength && !strings.ContainsFunc(name, isOddInName)
}

func isOddInName(char rune) bool {
	return (char < 'a' || char > 'z') && (char < 'A' || char > 'Z') && (char < '0' || char > '9') && char != '_' && char != '-'
}
