package wire

// scanOpenAI reads the fields that Chat and Responses share, those of compatible servers included.
func (r *Request) scanOpenAI(body value) {
	r.bound.Choices = 1
	r.bound.CacheWrite = true // New models write the prompt cache unasked.
	r.Tier = r.word(body, "service_tier")
	if r.Tier == "auto" {
		r.Tier = ""
	}
	choice := body.get("tool_choice")
	r.ForcesTool = choice.is("required") || choice.is("any") || choice.isObject() && !allowsText(choice)
	r.scanCaching(body)
	r.scanCacheTime(body.get("prompt_cache_options"))
	r.scanOverrides()
	if body.get("reasoning").get("mode").is("pro") {
		r.unbounded("reasoning.mode pro bills work that no limit covers")
	}
	r.unboundedBy(body, "lets the provider search and read without limit", "web_search_options", "search_parameters", "plugins")
	r.unboundedBy(body, "lets the provider run other models; put them in a route instead", "models", "preset", "multi_agent")
}

// allowsText reports whether a tool_choice object only narrows the tools that the model may choose from.
func allowsText(choice value) bool {
	return choice.get("mode").is("auto") || choice.get("allowed_tools").get("mode").is("auto")
}

// editOpenAI makes the changes that Chat and Responses share.
func (r *Request) editOpenAI(e *Edit, p *patch) {
	if e.PinTier {
		p.set(r.body, serviceTierField, `"default"`)
	}
	if e.ToolsOff && !r.body.get("functions").exists() {
		p.set(r.body, "tool_choice", `"none"`)
	}
}
