package wire

// compaction is Responses' endpoint that only summarises a conversation. It takes no output limit,
// so a summary longer than what was held is an overrun.
type compaction struct{}

func (compaction) Endpoint() Endpoint {
	endpoint := responses{}.Endpoint()
	endpoint.Path += "/compact"
	return endpoint
}

func (compaction) scan(r *Request, body value) {
	responses{}.scan(r, body)
	// Codex sends its tools, which are counted as input and never run.
	r.OffersTools = false
	r.ForcesTool = false
	r.bound.Searches = 0
	r.Stored = false
	r.NoLimit = true
}

func (compaction) edit(r *Request, e *Edit, p *patch) {
	responses{}.editHistory(r, e, p)
	r.isolateCache(e, p)
	if e.PinTier && !e.Minimal {
		p.set(r.body, serviceTierField, `"default"`)
	}
}

// read takes no note of tool calls: any in the output are old ones that the summary keeps.
func (compaction) read(r *Reply, frame value) disposition {
	r.Meter.Exact = r.readUsage(frame.get("usage"), responsesUsage)
	r.Meter.Tier = frame.get(serviceTierField).text()
	r.Ending.Failed = frame.get("error").exists()
	r.Ending.Finished = !r.Ending.Failed
	return disposition{when: atEnd}
}

func (compaction) stripRefusedCalls(*Reply, value, *patch) bool { return true }
