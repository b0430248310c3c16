package wire

// embeddings is OpenAI's Embeddings. It has no output, so its bytes bound it.
type embeddings struct{}

func (embeddings) Endpoint() Endpoint {
	return Endpoint{Name: "embeddings", Family: OpenAI, Path: "/embeddings"}
}

func (embeddings) scan(r *Request, body value) {
	r.Stream = false
	r.NoLimit = false
	input := body.get("input")
	if !input.exists() {
		r.doc.refuse("input is missing")
	}
	for element := range input.children() {
		if element.isObject() || input.isObject() {
			r.unbounded("input that is neither text nor tokens has no known bound")
		}
	}
}

func (embeddings) edit(*Request, *Edit, *patch) {}

func (embeddings) read(r *Reply, frame value) disposition {
	usage := frame.get("usage")
	r.hideCost(usage)
	r.Meter.readCost(usage)
	prompt, hasPrompt := usage.get("prompt_tokens").count()
	total, hasTotal := usage.get("total_tokens").count()
	r.Meter.Usage.Input = max(prompt, total)
	r.Meter.Exact = hasPrompt || hasTotal
	r.Ending.Failed = frame.get("error").exists()
	r.Ending.Finished = !r.Ending.Failed && frame.get("data").exists()
	return disposition{when: atEnd}
}

func (embeddings) stripRefusedCalls(*Reply, value, *patch) bool { return true }
