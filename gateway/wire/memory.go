package wire

import "bytes"

// memoryPerValue is what one JSON value of a request adds to the resident set, at worst: its place in the index, in
// the list of messages and in the history's turns, and the garbage that those leave as they grow.
const memoryPerValue = 160

// MaxScanMemory bounds the memory that scanning a body takes, beyond the body itself. Commas and brackets
// inside strings count too, so it is far too high for source code or CSV, where ScanMemory is exact.
func MaxScanMemory(body []byte) int64 {
	values := 1 + bytes.Count(body, []byte(",")) + bytes.Count(body, []byte("{")) + bytes.Count(body, []byte("["))
	return int64(min(values, maxValues)) * memoryPerValue
}

// ScanMemory is the memory that the scanned request takes, beyond its body.
func (r *Request) ScanMemory() int64 { return int64(len(r.doc.nodes)) * memoryPerValue }

// LargestScanMemory is the most that MaxScanMemory returns.
const LargestScanMemory = maxValues * memoryPerValue
