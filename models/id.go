package models

// The ids of runs, holds and events rise with time: microseconds since 2020, then the node's number.
// So inserts land at the end of an index, and a range of ids is a range of dates.
const (
	idEpoch  = 1_577_836_800_000_000
	nodeBits = 10
	// maxIDLead is how far ids may run ahead of the clock, in microseconds.
	maxIDLead = 600_000_000
)

// FirstID is the lowest id that any node can give at an instant.
func FirstID(at Time) int64 { return int64(max(at-idEpoch, 0)) << nodeBits }

// NextID returns a node's next id, above the last that it gave, unless that came from a clock that was far ahead.
func NextID(last, node int64, at Time) int64 {
	if last > FirstID(at+maxIDLead) {
		last = 0
	}
	return max(FirstID(at), (last>>nodeBits+1)<<nodeBits) | node%(1<<nodeBits)
}
