package wire

import "reflect"

// SameScan reports whether a request that was encoded has the index and the findings of one that was parsed.
func SameScan(encoded, parsed *Request) bool {
	parsed.doc.validUnicode = encoded.doc.validUnicode
	parsed.Stream = encoded.Stream
	return reflect.DeepEqual(encoded, parsed)
}
