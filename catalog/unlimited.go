package catalog

// UnlimitedOutput returns the most that the model writes when it is sent no output limit: the vendor's
// own maximum or, where that is not known, the context window. It is 0 if a limit must be sent,
// because neither is known or because an admin has set one.
func (m *Model) UnlimitedOutput() int64 {
	switch {
	case m.MaxOutput == 0:
		return m.ContextWindow
	case m.listing != nil && m.MaxOutput == maxOutputOf(m.listing.ID, m.Upstream):
		return m.MaxOutput
	}
	return 0
}
