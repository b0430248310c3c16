package ledger

// Closing reports whether the call is the one that a run gets after a violation. Tools are off for
// any other call only on its run's last turn.
func (g *Grant) Closing() bool { return g.closing }
