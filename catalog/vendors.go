package catalog

// The vendors that the code knows by name.
const (
	vendorOpenAI    = "openai"
	vendorAnthropic = "anthropic"
	vendorGoogle    = "google"
)

// Traits are the ways in which one vendor's API differs from others of its protocol.
type Traits struct {
	// ID is the vendor's id in a provider's vendor field and in the price catalogue.
	ID    string
	Label string

	// aliases are other words by which a provider's name stands for the vendor.
	aliases []string
	// keyPrefixes start only this vendor's keys.
	keyPrefixes []string
	// baseURLs is empty for a vendor whose customers each have their own address.
	baseURLs map[Protocol]string
	// hosts are patterns for path.Match. Calls to one of regionalHosts cost a tenth more.
	hosts         []string
	regionalHosts []string
	// picks are its cheap and its strong model, for the default routes.
	picks []string

	// limitField is where Chat requests carry the output limit, if not in max_tokens.
	limitField string
	// hostsOpenAI says that it serves OpenAI's own models with OpenAI's rules, beside others' models.
	hostsOpenAI bool
	// maxUnstreamedOutput is the highest output limit that it accepts without a stream, if it has one.
	maxUnstreamedOutput int64
	// DeveloperRole says that a Chat conversation may end with a developer message. Elsewhere no
	// message can be added safely: Mistral's models refuse a user message after a tool's or a user's.
	DeveloperRole bool
	// RefusesStreamOptions marks a server that refuses stream_options, and streams its usage unasked.
	RefusesStreamOptions bool
	// CacheKeyField is the request field that keeps one tenant's prompt cache from another's.
	CacheKeyField string
	// hasResponses says that it serves the Responses protocol, at base URLs that contain responsesPath.
	hasResponses  bool
	responsesPath string
	// chatOnly says that it doesn't serve Responses, so that such calls are translated.
	chatOnly bool
	// AlternatingRoles says that a user's message can't follow a tool's, and ShortCallIDs that a tool call's id must be nine letters or digits.
	AlternatingRoles, ShortCallIDs bool
	// NeedsReasoningText and NeedsCallSignature say that it refuses tool calls in a Chat history without those.
	NeedsReasoningText, NeedsCallSignature bool
	// PassesCacheMarkers says that its Chat takes cache_control for Claude, which caches nothing without it.
	PassesCacheMarkers bool
	// ShortHiddenPrompt says that the vendor is known to add few tokens of its own to a request.
	ShortHiddenPrompt bool
	// halvesBatches says that every line of a provider batch costs half.
	halvesBatches bool
	// MinAudioSeconds is the least that it bills for a transcription.
	MinAudioSeconds int64
	// AccountTier says that a call which names no service tier gets the account's, which may cost more.
	AccountTier bool
	// BillsWholeReply says that closing a stream does not stop the vendor from billing the rest of it.
	BillsWholeReply bool
	// SpeaksEveryDialogue says that it serves and counts Chat, Responses, Messages and Gemini alike, and no other endpoint.
	SpeaksEveryDialogue bool
	// NoRegionalPrice says that a call costs the same wherever it asks to be served.
	NoRegionalPrice bool
	// ReadsTask says that it is told the call's task, and that its answer depends on that.
	ReadsTask bool

	accountErrors []accountError
}

// vendorTraits has the protocols' own vendors last, so that "azure-openai" is named after Azure.
var vendorTraits = []Traits{
	{
		ID: "azure", Label: "Azure",
		hosts:      clouds[Azure].hosts,
		limitField: MaxCompletionTokens, DeveloperRole: true, CacheKeyField: "prompt_cache_key", hasResponses: true, responsesPath: "/openai/v1",
		halvesBatches: true,
	},
	{
		ID: "aws", Label: "Amazon Bedrock", aliases: []string{"bedrock", "amazon"},
		hosts:           []string{"bedrock-runtime.*.amazonaws.com", "bedrock-mantle.*.api.aws"},
		BillsWholeReply: true, hostsOpenAI: true,
		accountErrors: []accountError{{400, "model identifier is invalid"}, {400, "on-demand throughput"}},
	},
	{
		ID: "cerebras", Label: "Cerebras", chatOnly: true,
		baseURLs: map[Protocol]string{OpenAI: "https://api.cerebras.ai/v1"},
		hosts:    []string{"api.cerebras.ai"},
	},
	{
		ID: "deepseek", Label: "DeepSeek", NeedsReasoningText: true,
		baseURLs:      map[Protocol]string{OpenAI: "https://api.deepseek.com", Anthropic: "https://api.deepseek.com/anthropic"},
		hosts:         []string{"api.deepseek.com"},
		picks:         []string{"deepseek-flash", "deepseek-v4-pro"},
		CacheKeyField: "user_id",
	},
	{
		ID: "fireworks", Label: "Fireworks",
		baseURLs: map[Protocol]string{OpenAI: "https://api.fireworks.ai/inference/v1"},
		hosts:    []string{"api.fireworks.ai"}, CacheKeyField: "prompt_cache_isolation_key", maxUnstreamedOutput: 4096,
	},
	{
		ID: vendorGoogle, Label: "Google", aliases: []string{"gemini"}, chatOnly: true, NeedsCallSignature: true,
		baseURLs:        map[Protocol]string{OpenAI: "https://generativelanguage.googleapis.com/v1beta/openai", Gemini: "https://generativelanguage.googleapis.com"},
		hosts:           []string{"*.googleapis.com"},
		picks:           []string{"gemini-3.5-flash-lite", "gemini-3.8-flash"},
		BillsWholeReply: true,
		accountErrors:   []accountError{{400, "api key not valid"}, {400, "api key expired"}, {400, "pass a valid api key"}, {400, "enable billing"}, {403, "has not been used in project"}, {403, "reported as leaked"}},
	},
	{
		ID: "groq", Label: "Groq", keyPrefixes: []string{"gsk_"},
		baseURLs:   map[Protocol]string{OpenAI: "https://api.groq.com/openai/v1"},
		hosts:      []string{"api.groq.com"},
		picks:      []string{"openai/gpt-oss-20b", "openai/gpt-oss-120b"},
		limitField: MaxCompletionTokens, BillsWholeReply: true, halvesBatches: true, MinAudioSeconds: 10,
		accountErrors: []accountError{{413, "rate_limit_exceeded"}, {413, "tokens per minute"}, {400, "blocked_api_access"}, {400, "organization_restricted"}},
	},
	{ID: "llama.cpp", Label: "llama.cpp", AlternatingRoles: true},
	{
		ID: "mistral", Label: "Mistral", aliases: []string{"mistralai"}, chatOnly: true, AlternatingRoles: true, ShortCallIDs: true,
		baseURLs:             map[Protocol]string{OpenAI: "https://api.mistral.ai/v1"},
		hosts:                []string{"*.mistral.ai"},
		picks:                []string{"mistral-small-2603", "mistral-medium-3-5"},
		RefusesStreamOptions: true, CacheKeyField: "prompt_cache_key", BillsWholeReply: true,
	},
	{
		ID: "moonshotai", Label: "Moonshot", aliases: []string{"moonshot", "kimi"}, NeedsReasoningText: true,
		baseURLs: map[Protocol]string{OpenAI: "https://api.moonshot.ai/v1", Anthropic: "https://api.moonshot.ai/anthropic"},
		hosts:    []string{"api.moonshot.ai", "api.moonshot.cn"}, CacheKeyField: "prompt_cache_key",
		accountErrors: []accountError{{429, "exceeded_current_quota_error"}},
	},
	{ID: "ollama", Label: "Ollama"},
	{
		ID: "openrouter", Label: "OpenRouter", keyPrefixes: []string{"sk-or-"}, PassesCacheMarkers: true,
		baseURLs: map[Protocol]string{OpenAI: "https://openrouter.ai/api/v1", Anthropic: "https://openrouter.ai/api"},
		hosts:    []string{"openrouter.ai", "*.openrouter.ai"},
		picks:    []string{"openai/gpt-6-luna", "openai/gpt-6.1-sol"}, CacheKeyField: "prompt_cache_key",
		accountErrors: []accountError{{403, "key limit exceeded"}},
	},
	{
		ID: "perplexity", Label: "Perplexity", AlternatingRoles: true,
		baseURLs: map[Protocol]string{OpenAI: "https://api.perplexity.ai"},
		hosts:    []string{"api.perplexity.ai"}, BillsWholeReply: true,
	},
	{
		ID: "together", Label: "Together", aliases: []string{"togetherai"}, chatOnly: true,
		baseURLs: map[Protocol]string{OpenAI: "https://api.together.xyz/v1"},
		hosts:    []string{"api.together.xyz", "api.together.ai"},
	},
	{ID: "vllm", Label: "vLLM", CacheKeyField: "cache_salt", AlternatingRoles: true},
	{
		ID: "x-ai", Label: "xAI", aliases: []string{"xai", "grok"}, keyPrefixes: []string{"xai-"},
		baseURLs:      map[Protocol]string{OpenAI: "https://api.x.ai/v1"},
		hosts:         []string{"api.x.ai", "*.api.x.ai"},
		accountErrors: []accountError{{400, "incorrect api key"}, {403, "credits"}, {429, "spending limit"}},
	},
	{
		ID: vendorAnthropic, Label: "Anthropic", aliases: []string{"claude"}, keyPrefixes: []string{"sk-ant-"},
		baseURLs: map[Protocol]string{Anthropic: "https://api.anthropic.com", OpenAI: "https://api.anthropic.com/v1"},
		hosts:    []string{"api.anthropic.com"},
		picks:    []string{"claude-haiku-5-5", "claude-sonnet-5-5"}, halvesBatches: true,
		accountErrors: []accountError{
			{400, "credit balance is too low"}, {400, "api usage limits"}, {400, "anthropic-workspace-id"},
			{400, "organization has been disabled"}, {403, "permission_error"},
		},
	},
	{
		ID: vendorOpenAI, Label: "OpenAI", keyPrefixes: []string{"sk-proj-", "sk-svcacct-"},
		baseURLs: map[Protocol]string{OpenAI: "https://api.openai.com/v1"},
		hosts:    []string{"api.openai.com"}, regionalHosts: []string{"*.api.openai.com"},
		picks:      []string{"gpt-6-luna", "gpt-6.1-sol"},
		limitField: MaxCompletionTokens, DeveloperRole: true, CacheKeyField: "prompt_cache_key", hasResponses: true,
		ShortHiddenPrompt: true, AccountTier: true, halvesBatches: true,
		accountErrors: []accountError{
			{429, "insufficient_quota"}, {429, "billing_not_active"}, {400, "billing_hard_limit_reached"},
			{403, "unsupported_country_region_territory"}, {403, "does not have access to model"},
		},
	},
}
