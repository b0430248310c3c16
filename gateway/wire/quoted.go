package wire

import (
	"strings"
	"unicode/utf8"
)

// Nearly all of a long request is text that translation only moves. This file lets it move as the client wrote it.

// textPart returns a string of the request as a part.
func (d *decoder) textPart(text value) Part {
	if quoted := text.raw(); d.keepsQuoted && text.isString() && len(quoted) > len(`""`) {
		return Part{Quoted: quoted}
	}
	return Part{Text: text.text()}
}

// plain returns a text part's text, and nothing for any other part.
func (p Part) plain() string {
	if p.Quoted != nil && p.Result == nil {
		return string(unquote(p.Quoted))
	}
	return p.Text
}

func (p Part) isEmpty() bool { return p.isText() && p.Quoted == nil && p.Text == "" }

func (p Part) isBlank() bool {
	if p.Quoted != nil {
		if first := p.Quoted[1]; first > ' ' && first != '\\' && first < utf8.RuneSelf {
			return false
		}
	}
	return p.isText() && strings.TrimSpace(p.plain()) == ""
}

// resultText returns the text of a part that is a result.
func (p Part) resultText() Part { return Part{Text: p.Result.Text, Quoted: p.Quoted} }

// partText writes a text part's text.
func (e *encoder) partText(key string, part Part) {
	if part.Quoted != nil {
		e.quoted(key, part.Quoted)
	} else {
		e.text(key, part.Text)
	}
}

// joinedText returns the text of the parts as one part.
func (parts Parts) joinedText() (joined Part) {
	for _, part := range parts {
		switch {
		case !part.isText():
		case joined.isEmpty():
			joined = part
		default:
			return Part{Text: parts.Text()}
		}
	}
	return joined
}
