package gateway

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
)

// workflowProtocol stands for the protocol of a workflow's call, which has none of its own.
const workflowProtocol = "workflow"

// operationNames has the GenAI conventions' operation for each protocol that they cover. The others keep their own name.
var operationNames = map[string]string{
	"responses": "chat", "messages": "chat", workflowProtocol: "chat", "gemini": "generate_content", "gemini_embeddings": "embeddings",
}

var outputTypes = map[string]attribute.KeyValue{"images": semconv.GenAIOutputTypeImage, "speech": semconv.GenAIOutputTypeSpeech}

// providerNames has the conventions' name for each vendor or cloud that they call otherwise than the catalogue does.
var providerNames = map[string]string{
	"aws": "aws.bedrock", "bedrock": "aws.bedrock", "azure": "azure.ai.openai", "google": "gcp.gemini", "vertex": "gcp.vertex_ai",
	"mistral": "mistral_ai", "x-ai": "x_ai",
}

func (s *callSpan) operation() string { return cmp.Or(operationNames[s.protocol], s.protocol) }

// requestedModel is the model or the route that was asked for. A workflow asks for its task's route.
func (s *callSpan) requestedModel() string {
	if s.call == nil {
		return ""
	}
	return cmp.Or(s.call.asked.Model, s.call.task)
}

func (s *callSpan) name() string { return strings.TrimSpace(s.operation() + " " + s.requestedModel()) }

// attributes lists all that a span says. Nothing in it may come from a prompt, an answer or an error's text.
func (s *callSpan) attributes(answered *result, err error) []attribute.KeyValue {
	const usualCount = 28
	list := append(make([]attribute.KeyValue, 0, usualCount),
		semconv.GenAIOperationNameKey.String(s.operation()),
		attribute.String("farecap.protocol", s.protocol),
		attribute.String("farecap.decision", string(dispositionOf(answered))),
		attribute.Int64("farecap.wait_ms", s.waited.Milliseconds()),
		attribute.Int("farecap.attempts", s.attempts),
	)
	if outputType, found := outputTypes[s.protocol]; found {
		list = append(list, outputType)
	}
	if err != nil && models.AsError(err).Reason != nil {
		list = appendLimit(list, models.AsError(err).Reason)
	}
	list = s.appendRequest(list)
	list = s.appendProvider(list)
	list = s.appendUsage(list)
	return s.appendReply(list, answered)
}

// appendLimit also says whose limit it is, as a key's caps have the same names as the tenant's.
func appendLimit(list []attribute.KeyValue, reason *budget.Reason) []attribute.KeyValue {
	list = append(list, attribute.String("farecap.limit", reason.Limit))
	if kind := reason.Kind(); kind != nil {
		list = append(list, attribute.String("farecap.limit_subject", string(kind.Scope.Subject)))
	}
	return list
}

func (s *callSpan) appendRequest(list []attribute.KeyValue) []attribute.KeyValue {
	c := s.call
	if c == nil {
		return list
	}
	list = append(list,
		semconv.GenAIRequestModel(s.requestedModel()),
		attribute.String("farecap.tenant", c.terms.Tenant.Slug),
		attribute.String("farecap.run", c.run.Name),
		attribute.String("farecap.task", cmp.Or(c.task, DefaultTask)),
	)
	if !c.run.SingleCall {
		list = append(list, semconv.GenAIConversationID(c.run.Name))
	}
	if c.asked.Output > 0 && !c.asked.NoLimit {
		list = append(list, semconv.GenAIRequestMaxTokensKey.Int64(c.asked.Output))
	}
	if c.request != nil && c.request.Stream {
		list = append(list, semconv.GenAIRequestStream(true))
	}
	return list
}

// appendProvider names Farecap itself for a call that it refused before choosing a provider.
func (s *callSpan) appendProvider(list []attribute.KeyValue) []attribute.KeyValue {
	if s.model == nil {
		return append(list, semconv.GenAIProviderNameKey.String("farecap"))
	}
	provider := &s.model.Provider
	list = append(list,
		semconv.GenAIProviderNameKey.String(providerName(provider)),
		semconv.GenAIResponseModel(s.model.Name),
		attribute.String("farecap.provider", provider.Name),
	)
	address, err := url.Parse(provider.BaseURL)
	if err != nil || s.attempts == 0 || models.IsOffline(s.model.Name) {
		return list
	}
	port, _ := strconv.Atoi(address.Port()) // It is empty for the scheme's own port.
	return append(list, semconv.ServerAddress(address.Hostname()), semconv.ServerPort(cmp.Or(port, defaultPorts[address.Scheme])))
}

var defaultPorts = map[string]int{"http": 80, "https": 443}

func providerName(provider *catalog.Provider) string {
	name := cmp.Or(string(provider.Cloud), provider.Traits().ID, provider.Name)
	return cmp.Or(providerNames[name], name)
}

// appendUsage sums the entries of all attempts, as the bill does.
func (s *callSpan) appendUsage(list []attribute.KeyValue) []attribute.KeyValue {
	var sums models.Sums
	var cacheRead, cacheWrite int64
	for _, entry := range s.entries {
		sums.Add(entry.Sums)
		for _, pass := range entry.Detail.Passes {
			cacheRead += pass.Usage.CacheRead
			cacheWrite += pass.Usage.CacheWrite + pass.Usage.CacheWrite1h
		}
	}
	list = append(list, attribute.Float64("farecap.charge_usd", float64(sums.Charge)/float64(budget.Dollar)))
	if sums.InputTokens+sums.OutputTokens == 0 || s.attempts == 0 { // A cache hit uses no tokens.
		return list
	}
	return append(list,
		semconv.GenAIUsageInputTokensKey.Int64(sums.InputTokens),
		semconv.GenAIUsageOutputTokensKey.Int64(sums.OutputTokens),
		semconv.GenAIUsageCacheReadInputTokensKey.Int64(cacheRead),
		semconv.GenAIUsageCacheCreationInputTokensKey.Int64(cacheWrite),
	)
}

func (s *callSpan) appendReply(list []attribute.KeyValue, answered *result) []attribute.KeyValue {
	if !s.firstToken.IsZero() {
		list = append(list, semconv.GenAIResponseTimeToFirstChunk(s.firstToken.Sub(s.began).Seconds()))
	}
	if answered == nil || answered.reply == nil {
		return list
	}
	reply := answered.reply
	if reply.Objects.ID != "" {
		list = append(list, semconv.GenAIResponseID(models.Storable(reply.Objects.ID, models.MaxNameLength)))
	}
	reason := "stop"
	switch {
	case !reply.Ending.Finished:
		return list
	case reply.Ending.Halted:
		reason = "content_filter"
	case reply.Ending.Cut:
		reason = "length"
	case reply.CallsTools():
		reason = "tool_call"
	}
	return append(list, semconv.GenAIResponseFinishReasons(reason))
}

// errorType is Farecap's error code, or the status of a provider's own error. It is empty for a call that was answered.
func errorType(answered *result, err error) string {
	if err == nil && answered.failed && answered.status >= http.StatusBadRequest {
		return strconv.Itoa(answered.status)
	}
	return string(errorCode(answered, err))
}
