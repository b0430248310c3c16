package wire_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/testkit"
)

var reasoningModel = wire.Dialect{Model: "m", Efforts: []wire.Effort{wire.LowEffort, wire.MediumEffort, wire.HighEffort}}

// withMessage makes a request out of some fields, adding one message from the user unless they have their own.
func withMessage(from wire.Dialogue, fields string) string {
	message := map[wire.Dialogue]string{
		wire.Chat: `"messages":[{"role":"user","content":"Hi"}]`, wire.Messages: `"messages":[{"role":"user","content":"Hi"}]`,
		wire.Responses: `"input":"Hi"`, wire.Gemini: `"contents":{"parts":{"text":"Hi"}}`,
	}[from]
	if key, _, _ := strings.Cut(message, ":"); strings.HasPrefix(fields, key) {
		return "{" + fields + "}"
	}
	return "{" + message + "," + fields + "}"
}

func TestWhatARequestAsksIsCarried(t *testing.T) {
	const (
		pdf     = `"messages":[{"role":"user","content":[{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,UERG"}}]}]`
		forced  = `"tools":[{"type":"function","function":{"name":"a"}}],"tool_choice":{"type":"function","function":{"name":"a"}}`
		shot    = `"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"a","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","is_error":true,"content":[{"type":"text","text":"Oh"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"UE5H"}}]}]}]`
		openAPI = `"generation_config":{"response_mime_type":"application/json","response_schema":{"type":"OBJECT","properties":{"type":{"type":"STRING","nullable":true},"parameters":{"type":"ARRAY","min_items":"1","items":{"type":"INTEGER"}}},"required":["type","parameters"],"property_ordering":["type"]}}`
		closed  = `{"type":"object","properties":{"type":{"type":["string","null"]},"parameters":{"type":"array","minItems":1,"items":{"type":"integer"}}},"required":["type","parameters"],"additionalProperties":false}`
	)
	for name, test := range map[string]struct {
		from, to           wire.Dialogue
		fields, path, want string
	}{
		"a PDF to Claude":         {wire.Chat, wire.Messages, pdf, "messages.0.content.0.[type,source.media_type,source.data]", `["document","application/pdf","UERG"]`},
		"a PDF to Gemini":         {wire.Chat, wire.Gemini, pdf, "contents.0.parts.0.inlineData", `{"mimeType":"application/pdf","data":"UERG"}`},
		"a PDF to Responses":      {wire.Chat, wire.Responses, pdf, "input.0.content.0.[filename,file_data]", `["a.pdf","data:application/pdf;base64,UERG"]`},
		"a forced tool to Claude": {wire.Chat, wire.Messages, forced + `,"parallel_tool_calls":false`, "tool_choice", `{"type":"tool","name":"a","disable_parallel_tool_use":true}`},
		"a forced tool to Gemini": {wire.Chat, wire.Gemini, forced, "toolConfig.functionCallingConfig", `{"mode":"ANY","allowedFunctionNames":["a"]}`},
		"some of the tools": {
			wire.Gemini, wire.Responses, `"tools":[{"functionDeclarations":[{"name":"a"},{"name":"b"},{"name":"c"}]}],"toolConfig":{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["a","c"]}}`,
			"[tools.#.name,tool_choice]", `[["a","c"],"required"]`,
		},
		"a tool's image to Chat":   {wire.Messages, wire.Chat, shot, "[messages.2.content,messages.3.content.1.image_url.url]", `["Error: Oh","data:image/png;base64,UE5H"]`},
		"a tool's image to Gemini": {wire.Messages, wire.Gemini, shot, "contents.[2.parts.0.functionResponse.response,3.parts.1.inlineData.data]", `[{"error":"Oh"},"UE5H"]`},
		"stop sequences":           {wire.Messages, wire.Gemini, `"stop_sequences":["END"],"temperature":0`, "generationConfig", `{"stopSequences":["END"],"temperature":0}`},
		"effort to Claude":         {wire.Chat, wire.Messages, `"reasoning_effort":"xhigh"`, "[thinking.type,output_config.effort]", `["adaptive","high"]`},
		"a thinking budget":        {wire.Messages, wire.Responses, `"thinking":{"type":"enabled","budget_tokens":4000}`, "reasoning", `{"effort":"medium"}`},
		"effort to Gemini":         {wire.Responses, wire.Gemini, `"reasoning":{"effort":"minimal","summary":"auto"}`, "generationConfig.thinkingConfig", `{"thinkingLevel":"LOW","includeThoughts":true}`},
		"Gemini's own defaults":    {wire.Gemini, wire.Responses, `"generationConfig":{"temperature":1,"topP":0.95,"topK":64}`, "[temperature,top_p]", `[]`},
		"an OpenAPI schema":        {wire.Gemini, wire.Chat, openAPI, "response_format.json_schema.[strict,schema]", `[true,` + closed + `]`},
		"a schema to Claude":       {wire.Gemini, wire.Messages, openAPI, "output_config.format.schema", closed},
		"a choice that may be null": {
			wire.Gemini, wire.Chat, `"generationConfig":{"responseSchema":{"type":"STRING","nullable":true,"enum":["a"]}}`,
			"response_format.json_schema.schema", `{"type":["string","null"],"enum":["a",null]}`,
		},
		"null arguments": {
			wire.Chat, wire.Messages, `"messages":[{"role":"user","content":"Hi"},{"role":"assistant","tool_calls":[{"id":"t","function":{"name":"a","arguments":"null"}}]},{"role":"tool","tool_call_id":"t","content":"Oh"}]`,
			"messages.1.content.0.input", `{}`,
		},
		"URL-safe base64": {wire.Gemini, wire.Messages, `"contents":[{"parts":[{"inline_data":{"mime_type":"image/png","data":"-_8"}}]}]`, "messages.0.content.0.source.data", `"+/8="`},
		"a streamed turn in pieces": {
			wire.Gemini, wire.Chat, `"contents":[{"parts":[{"text":"Hi"}]},{"role":"model","parts":[{"text":"Hel"}]},{"role":"model","parts":[{"text":"lo"},{"functionCall":{"name":"a"}}]},{"parts":[{"functionResponse":{"name":"a","response":{"n":1}}}]}]`,
			"messages.[1.content,1.tool_calls.0.id,2.tool_call_id,2.content]", `["Hello","call_2_0","call_2_0","{\"n\":1}"]`,
		},
		"a deferred tool, once found": {
			wire.Messages, wire.Chat, `"messages":[{"role":"user","content":[{"type":"tool_reference","tool_name":"b"}]}],"tools":[{"name":"a","defer_loading":true},{"name":"b","defer_loading":true}]`,
			"tools.#.function.name", `["b"]`,
		},
		"Claude Code's auto mode": {wire.Messages, wire.Responses, `"safeguards":[{"type":"dangerous_tool_use"}]`, "@keys", `["model","store","input"]`},
		"what a schema implies": {
			wire.Messages, wire.Responses, `"tools":[{"name":"a","input_schema":{"type":"object"}},{"name":"b","input_schema":{"properties":{"ids":{"type":"array"}}}}]`,
			"tools.#.parameters", `[{"type":"object","properties":{}},{"type":"object","properties":{"ids":{"type":"array","items":{}}}}]`,
		},
		"an error with no text": {
			wire.Gemini, wire.Messages, `"contents":[{"parts":[{"text":"Hi"}]},{"role":"model","parts":[{"functionCall":{"name":"a"}}]},{"parts":[{"functionResponse":{"name":"a","response":{"error":""}}}]}]`,
			"messages.2.content.0.[content,is_error]", `["Error",true]`,
		},
		"Claude Code's billing line": {wire.Messages, wire.Responses, `"system":[{"type":"text","text":"x-anthropic-billing-header: 1"},{"type":"text","text":"Be brief."}]`, "instructions", `"Be brief."`},
	} {
		t.Run(name, func(t *testing.T) {
			body, err := wire.Encode(test.to, new(scan(t, test.from, withMessage(test.from, test.fields)).Decode()), &reasoningModel)
			testkit.Must(t, err)
			testkit.Equal(t, string(body), gjson.GetBytes(body, test.path).Raw, test.want)
		})
	}
}

func TestAnOpenAPISchemaAllowsTheSameAnswersAsJSONSchema(t *testing.T) {
	for name, test := range map[string]struct{ openAPI, want string }{
		"a union that may be null": {
			`{"anyOf":[{"type":"STRING"},{"type":"INTEGER"}],"nullable":true}`,
			`{"anyOf":[{"type":"string"},{"type":"integer"},{"type":"null"}]}`,
		},
		"a reference that may be null": {
			`{"defs":{"a":{"type":"STRING"}},"type":"ARRAY","items":{"ref":"#/defs/a","nullable":true}}`,
			`{"$defs":{"a":{"type":"string"}},"type":"array","items":{"anyOf":[{"$ref":"#/$defs/a"},{"type":"null"}]}}`,
		},
		"a choice of numbers": {`{"type":"INTEGER","format":"enum","enum":["1","-2"]}`, `{"type":"integer","enum":[1,-2]}`},
		"a choice of digits":  {`{"type":"STRING","enum":["1"]}`, `{"type":"string","enum":["1"]}`},
		"ordered properties": {
			`{"type":"OBJECT","properties":{"a":{},"b \"c\"":{},"why":{}},"propertyOrdering":["why","gone","a"]}`,
			`{"type":"object","properties":{"why":{},"a":{},"b \"c\"":{}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			request := withMessage(wire.Gemini, `"tools":[{"functionDeclarations":[{"name":"a","parameters":`+test.openAPI+`}]}]`)
			testkit.Equal(t, "schema", scan(t, wire.Gemini, request).Decode().Tools[0].Schema, test.want)
		})
	}
}

func TestWhatCantBeCarriedIsNamed(t *testing.T) {
	format := func(schema string) string {
		return `"response_format":{"type":"json_schema","json_schema":{"strict":true,"schema":` + schema + `}}`
	}
	strictest := reasoningModel
	strictest.NoSampling = true
	strictest.NoForcedTool = true
	strictest.HasOpenAILimits = true
	for _, test := range []struct {
		from, to      wire.Dialogue
		fields, field string
	}{
		{wire.Chat, wire.Messages, `"n":2`, "n"},
		{wire.Messages, wire.Responses, `"safeguards":[{"type":"another"}]`, "safeguards"},
		{wire.Chat, wire.Messages, `"tools":[{"function":{"name":"a","parameters":{"anyOf":[{}]}}}]`, "tools"},
		{wire.Messages, wire.Responses, `"tools":[{"name":"a","input_schema":{"oneOf":[{}]}}]`, "tools"},
		{wire.Chat, wire.Messages, `"tools":[` + strings.Repeat(`{"function":{"name":"a","strict":true}},`, 21) + `{"function":{"name":"b"}}]`, "tools"},
		{wire.Chat, wire.Messages, format(`{"properties":{"a":{"type":"array","minItems":3}}}`), "response_format"},
		{wire.Chat, wire.Gemini, `"logit_bias":{"1":2}`, "logit_bias"},
		{wire.Chat, wire.Messages, `"temperature":0.2`, "temperature"},
		{wire.Chat, wire.Messages, `"seed":0`, "seed"},
		{wire.Chat, wire.Messages, `"reasoning_effort":"none"`, "reasoning_effort"},
		{wire.Chat, wire.Messages, `"tools":[{"function":{"name":"a"}}],"tool_choice":"required"`, "tool_choice"},
		{wire.Chat, wire.Gemini, `"tools":[{"function":{"name":"a"}}],"parallel_tool_calls":false`, "parallel_tool_calls"},
		{wire.Chat, wire.Messages, `"response_format":{"type":"json_object"}`, "response_format"},
		{wire.Chat, wire.Messages, format(`{"properties":{"a":{"minimum":1}}}`), "response_format"},
		{wire.Chat, wire.Messages, format(`{"$ref":"#/$defs/a","$defs":{"a":{"properties":{"a":{"$ref":"#/$defs/a"}}}}}`), "response_format"},
		{wire.Chat, wire.Messages, format(`{"$ref":"#/defs/a","defs":{"a":{"minimum":1}}}`), "response_format"},
		{wire.Chat, wire.Gemini, format(`{"properties":{"a":{"pattern":"x"}}}`), "response_format"},
		{wire.Chat, wire.Messages, `"messages":[{"role":"user","content":[{"type":"input_audio","input_audio":{"format":"wav","data":"AA=="}}]}]`, "messages"},
		{wire.Chat, wire.Messages, `"messages":[{"role":"user","content":[{"type":"file","file":{"file_id":"f"}}]}]`, "messages[0]"},
		{wire.Responses, wire.Messages, `"previous_response_id":"r"`, "previous_response_id"},
		{wire.Responses, wire.Messages, `"tools":[{"type":"web_search"}]`, "tools"},
		{wire.Messages, wire.Responses, `"stop_sequences":["END"]`, "stop_sequences"},
		{wire.Messages, wire.Chat, `"max_tokens":0`, "max_tokens"},
		{wire.Messages, wire.Chat, `"inference_geo":"us"`, "inference_geo"},
		{wire.Messages, wire.Chat, `"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"{"}]`, "messages"},
		{wire.Gemini, wire.Chat, `"tools":[{"google_search":{}}]`, "tools"},
		{wire.Gemini, wire.Chat, `"cachedContent":"cachedContents/a"`, "cachedContent"},
		{wire.Gemini, wire.Messages, `"generationConfig":{"topK":3}`, "generationConfig.topK"},
		{wire.Gemini, wire.Responses, `"generationConfig":{"responseSchema":{"type":"ARRAY"}}`, "generationConfig.responseSchema"},
		{wire.Gemini, wire.Messages, `"generationConfig":{"responseJsonSchema":{"type":"object"}}`, "generationConfig.responseJsonSchema"},
		{wire.Gemini, wire.Messages, `"generationConfig":{"responseMimeType":"application/json"}`, "generationConfig.responseMimeType"},
		{wire.Messages, wire.Chat, `"stop_sequences":["a","b","c","d","e"]`, "stop_sequences"},
		{wire.Chat, wire.Messages, `"stop":["\n"]`, "stop"},
	} {
		t.Run(test.fields, func(t *testing.T) {
			_, err := wire.Encode(test.to, new(scan(t, test.from, withMessage(test.from, test.fields)).Decode()), &strictest)
			unsupported, refused := errors.AsType[*wire.Unsupported](err)
			if !refused || unsupported.Field != test.field {
				t.Errorf("got %v, want a refusal of %s", err, test.field)
			}
		})
	}
}

func TestAnImageByURLIsHeldAsAnImageOnGemini(t *testing.T) {
	for address, isImage := range map[string]bool{"https://example.com/a": true, "https://youtu.be/a": false, "https://storage.googleapis.com/a": false} {
		chat := scan(t, wire.Chat, `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"`+address+`"}}]}]}`)
		body, err := wire.Encode(wire.Gemini, new(chat.Decode()), &reasoningModel)
		testkit.Must(t, err)
		testkit.Equal(t, address, !scan(t, wire.Gemini, string(body)).Opaque, isImage)
	}
}

func TestTranslationMendsHalfASurrogatePairAndCopiesOtherText(t *testing.T) {
	for name, test := range map[string]struct{ sent, want string }{
		"half a pair":  {`a\ud83d`, "a\ufffd"},
		"a whole pair": {`a\ud83d\ude00\n`, `a\ud83d\ude00\n`},
		"white space":  {`\u0020\n`, "…"},
	} {
		t.Run(name, func(t *testing.T) {
			client := scan(t, wire.Chat, `{"messages":[{"role":"user","content":"`+test.sent+`"}]}`)
			sent, err := wire.EncodeRequest(nil, wire.Messages, new(client.DecodeToTranslate()), &reasoningModel)
			testkit.Must(t, err)
			testkit.Equal(t, "content", gjson.GetBytes(sent.Body(), "messages.0.content").Raw, `"`+test.want+`"`)
		})
	}
}
