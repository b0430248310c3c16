package wire

import "reflect"

// SameScan reports whether a request that was encoded has the index and the findings of one that was parsed.
func SameScan(encoded, parsed *Request) bool {
	parsed.doc.validUnicode = encoded.doc.validUnicode
	parsed.scratch = encoded.scratch
	parsed.Stream = encoded.Stream
	if len(encoded.messages)+len(parsed.messages) == 0 {
		parsed.messages = encoded.messages
	}
	return reflect.DeepEqual(encoded, parsed)
}
