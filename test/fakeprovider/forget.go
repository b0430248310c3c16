package fakeprovider

// Forget empties the log, which a long run would otherwise fill memory with. Numbers start again at 1.
func (p *Provider) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = nil
}
