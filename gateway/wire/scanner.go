package wire

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// scanner checks JSON's syntax and records offsets, and decodes nothing. Every request and every
// event of a stream passes through it, and a general decoder takes several times as long.
//
// Each step takes the offset at which something starts, and gives the one after it, or bad.
type scanner struct {
	text      []byte
	nodes     []node
	overLimit error
}

const (
	bad        = -1
	whitespace = " \t\r\n"
)

func (s *scanner) value(at int, n node, depth int, record bool) (end int) {
	if at >= len(s.text) {
		return bad
	}
	index := len(s.nodes)
	if record {
		if index == mostValues {
			s.overLimit = errTooManyValues
			return bad
		}
		s.nodes = append(s.nodes, n)
	}
	switch s.text[at] {
	case '"':
		end = skipString(s.text, at)
	case '{', '[':
		end = s.children(at, depth+1, record && !isBulk(s.text[n.keyStart:n.keyEnd]))
	default:
		end = skipScalar(s.text, at)
	}
	if record {
		recorded := &s.nodes[index]
		recorded.start, recorded.end, recorded.next = int32(at), int32(end), int32(len(s.nodes))
	}
	return end
}

func (s *scanner) children(at, depth int, record bool) int {
	if depth > deepestNesting {
		s.overLimit = errTooDeep
		return bad
	}
	text := s.text
	named, closer := text[at] == '{', text[at]+('}'-'{')
	if at = skipSpace(text, at+1); byteAt(text, at) == closer {
		return at + 1
	}
	for {
		if first := byteAt(text, at); named {
			at = s.member(at, depth, record)
		} else { // Lists of numbers are tokens or vectors: long, and never looked into.
			at = s.value(at, node{}, depth, record && first != '-' && !isDigit(first))
		}
		if at == bad {
			return bad
		}
		switch at = skipSpace(text, at); byteAt(text, at) {
		case closer:
			return at + 1
		case ',':
			at = skipSpace(text, at+1)
		default:
			return bad
		}
	}
}

func (s *scanner) member(at, depth int, record bool) int {
	text := s.text
	if byteAt(text, at) != '"' {
		return bad
	}
	end := at + 1
	for end < len(text) && text[end] > '"' && text[end] < 0x80 && text[end] != '\\' {
		end++
	}
	member := node{keyStart: int32(at), oddKey: byteAt(text, end) != '"'}
	if end++; member.oddKey {
		if end = skipString(text, at); end == bad {
			return bad
		}
	}
	member.keyEnd = int32(end)
	if at = skipSpace(text, end); byteAt(text, at) != ':' {
		return bad
	}
	return s.value(skipSpace(text, at+1), member, depth, record)
}

func byteAt(text []byte, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

func isDigit(letter byte) bool { return letter-'0' < 10 }

func skipSpace(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\n' || text[at] == '\t' || text[at] == '\r') {
		at++
	}
	return at
}

func skipString(text []byte, at int) int {
	for at++; at != bad; {
		switch at = skipPlain(text, at); byteAt(text, at) {
		case '"':
			return at + 1
		case '\\':
			at = skipEscape(text, at)
		default:
			return bad
		}
	}
	return bad
}

// skipPlain finds the next quote, backslash or control character, eight bytes at a time.
func skipPlain(text []byte, at int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		// Each difference borrows from a byte's top bit where that byte is what it looks for.
		found := ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')
		if found &= tops &^ word; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

func skipEscape(text []byte, at int) int {
	switch byteAt(text, at+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return at + len(`\n`)
	case 'u':
		end := at + len(`\u0000`)
		for at += len(`\u`); at < end; at++ {
			if letter := byteAt(text, at); !isDigit(letter) && (letter|0x20)-'a' >= 6 {
				return bad
			}
		}
		return end
	}
	return bad
}

func skipScalar(text []byte, at int) int {
	if text[at] == '-' || isDigit(text[at]) {
		return skipNumber(text, at)
	}
	for _, word := range [...]string{"null", "true", "false"} {
		if end := at + len(word); end <= len(text) && string(text[at:end]) == word {
			return end
		}
	}
	return bad
}

func skipNumber(text []byte, at int) int {
	if text[at] == '-' {
		at++
	}
	if byteAt(text, at) == '0' {
		at++
	} else {
		at = skipDigits(text, at)
	}
	if byteAt(text, at) == '.' {
		at = skipDigits(text, at+1)
	}
	if byteAt(text, at)|0x20 != 'e' {
		return at
	}
	if at++; strings.IndexByte("+-", byteAt(text, at)) >= 0 {
		at++
	}
	return skipDigits(text, at)
}

func skipDigits(text []byte, at int) int {
	if !isDigit(byteAt(text, at)) {
		return bad
	}
	for isDigit(byteAt(text, at)) {
		at++
	}
	return at
}
