package budget

import "slices"

const (
	recentCalls    = 20
	identicalInRow = 3
)

// Recent holds the fingerprints of a run's latest tool calls, oldest first.
type Recent []uint64

// With returns the history after one more call. It leaves r as it is.
func (r Recent) With(fingerprint uint64) Recent {
	return append(slices.Clone(r[max(len(r)-recentCalls+1, 0):]), fingerprint)
}

// Stuck reports whether the history ends in three identical calls, or in a block of two or more
// that is repeated back to back.
func (r Recent) Stuck() bool {
	end := len(r)
	if end >= identicalInRow && slices.Equal(r[end-identicalInRow:end-1], r[end-identicalInRow+1:]) {
		return true
	}
	for block := 2; 2*block <= end; block++ {
		if slices.Equal(r[end-2*block:end-block], r[end-block:]) {
			return true
		}
	}
	return false
}
