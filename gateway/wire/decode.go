package wire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/farecap/farecap/models"
)

// Decode reads the request as a Conversation. If it has something that one can't hold, the result says so in
// Unsupported, and has the rest. A request that is no dialogue decodes to nothing else.
func (r *Request) Decode() Conversation { return r.decode(decoder{scratch: new(scratch)}) }

// DecodeToTranslate is Decode for a conversation that is only to be encoded. Its parts may be Quoted, and so point into the request's body.
func (r *Request) DecodeToTranslate() Conversation {
	return r.decode(decoder{scratch: r.scratch, keepsQuoted: r.doc.validUnicode}) // Some providers refuse half of a surrogate pair.
}

func (r *Request) decode(d decoder) Conversation {
	d.Conversation = Conversation{Source: r.Protocol.Endpoint().Name, MaxOutput: r.Output, Stream: r.Stream}
	d.Messages = slices.Grow(d.scratch.turns[:0], len(r.messages))
	dialogue, converses := r.Protocol.(Dialogue)
	if !converses {
		d.refuse(r.Protocol.Endpoint().Path, "is served only in its own protocol")
		return d.Conversation
	}
	dialogue.decode(&d, r)
	d.scratch.turns = d.Messages
	if !r.NoLimit && r.Output == 0 {
		d.refuse(MaxTokens, "is 0, which only Anthropic accepts")
	}
	if last := len(d.Messages) - 1; last >= 0 && d.Messages[last].Role == Assistant && len(d.Messages[last].Parts) > 0 {
		d.refuse(messagesFeature.fieldIn(d.Source), "ends with the model's own turn, which protocols continue in different ways")
	}
	d.Continued = len(d.Tools) > 0 || r.HasPast()
	return d.Conversation
}

// decoder has what the protocols share in reading a request. Each field is carried, known to leave the answer as it is, or refused.
type decoder struct {
	Conversation
	// message is the index of the one that is being read.
	message int
	// keepsQuoted leaves text in the form in which the client wrote it.
	keepsQuoted bool
	scratch     *scratch
}

const maxQuotedName = 64

func (d *decoder) refuse(field, why string) {
	if d.Unsupported == nil {
		d.Unsupported = &Unsupported{Field: field, Why: why}
	}
}

// refuseField refuses a member that no Conversation has a place for, unless it is empty and so asks for nothing.
func (d *decoder) refuseField(prefix string, member value) {
	switch string(member.raw()) {
	case "null", "false", "[]", "{}", `""`, "0":
	default:
		d.refuse(prefix+models.Storable(string(member.key()), maxQuotedName), "has no equivalent in other protocols")
	}
}

// refuseContent refuses something in the message that is being read.
func (d *decoder) refuseContent(what string) {
	if d.Unsupported == nil {
		field := fmt.Sprintf("%s[%d]", messagesFeature.fieldIn(d.Source), d.message)
		d.refuse(field, "has "+what+", which can't be carried to another protocol")
	}
}

func (d *decoder) refuseType(kind value) {
	d.refuseContent("content of the type " + quotedName(kind.text()))
}

func (d *decoder) refuseTool(kind string) {
	d.refuse("tools", "has the tool "+quotedName(kind)+", which only its own vendor provides")
}

func quotedName(name string) string { return strconv.Quote(models.Storable(name, maxQuotedName)) }

// add appends parts to the conversation. They join the last message if that has the same role.
func (d *decoder) add(role Role, parts ...Part) {
	last := len(d.Messages) - 1
	switch {
	case role == System && last < 0:
		d.System = append(d.System, parts...)
	case last >= 0 && d.Messages[last].Role == role:
		d.Messages[last].Parts = append(d.Messages[last].Parts, parts...)
	default:
		d.Messages = append(d.Messages, Message{role, parts})
	}
}

// roleOf reads the roles that OpenAI and Anthropic share.
func (d *decoder) roleOf(message value) Role {
	switch role := message.get("role").bytes(); string(role) {
	case "assistant":
		return Assistant
	case "system", "developer":
		return System
	case "user":
	default:
		d.refuseContent("the role " + quotedName(string(role)))
	}
	return User
}

// content reads a string, or a list of parts that readPart appends to its first argument.
func (d *decoder) content(content value, readPart func(d *decoder, parts Parts, part value) Parts) (parts Parts) {
	if content.isString() {
		return d.onlyPart(d.textPart(content))
	}
	for part := range content.oneOrMany() {
		if part.isString() {
			parts = append(parts, d.textPart(part))
			continue
		}
		before := len(parts)
		parts = readPart(d, parts, part)
		if len(parts) > before {
			parts[len(parts)-1].Cache = cacheTimeOf(part)
		}
	}
	return parts
}

// onlyPart returns the content of a message of one part, which most are, without an allocation of its own.
func (d *decoder) onlyPart(part Part) Parts {
	if part.isEmpty() {
		return nil
	}
	d.scratch.parts = append(d.scratch.parts, part)
	return slices.Clip(d.scratch.parts[len(d.scratch.parts)-1:])
}

func cacheTimeOf(part value) CacheTime {
	switch control := part.get("cache_control"); {
	case control.get("ttl").is("1h"):
		return CacheForHour
	case control.exists(), part.get("prompt_cache_breakpoint").exists():
		return CacheBriefly
	}
	return ""
}

// resultOf makes a tool's result out of its content.
func resultOf(id string, content Parts) Part {
	text := content.joinedText()
	part := Part{Result: &ToolResult{ID: id, Text: text.Text}, Quoted: text.Quoted}
	for _, inner := range content {
		if inner.Media != nil {
			part.Result.Media = append(part.Result.Media, *inner.Media)
		}
		if inner.Cache != "" {
			part.Cache = inner.Cache
		}
	}
	return part
}

// number returns a setting as JSON, or nothing if it has its protocol's default.
func (d *decoder) number(setting value, usual float64) string {
	number, err := strconv.ParseFloat(string(setting.raw()), 64)
	if err != nil && setting.kind() != 'n' {
		d.refuse(string(setting.key()), "must be a number")
	}
	if err != nil || number == usual {
		return ""
	}
	return string(setting.raw())
}

// noDefault is a value that no setting has unless it is given.
const noDefault = -1

func textsOf(v value) (texts []string) {
	for each := range v.oneOrMany() {
		texts = append(texts, each.text())
	}
	return texts
}

func (d *decoder) setEffort(word string) {
	effort := Effort(strings.ToLower(word))
	switch {
	case effort == "":
	case slices.Contains(efforts, effort):
		d.Effort = effort
		d.Think = effort != NoEffort
	default:
		d.refuse(effortFeature.fieldIn(d.Source), "has the unknown effort "+quotedName(word))
	}
}
