package offline

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/prose"
)

// act makes one tool call a turn. It uses only tools that its instructions name, as they may be real.
// It follows up the newest result first, by passing its records to any tool that their fields satisfy.
func act(prompt wire.Conversation) wire.Answer {
	asked := userTexts(prompt)
	past := historyOf(prompt)
	if prompt.ToolsOff {
		return wire.Answer{Text: past.report("I have to stop here.")}
	}
	tools := named(prompt.Tools, prompt.System.Text()+" "+strings.Join(asked, " "))
	for _, record := range past.records() {
		for _, tool := range tools {
			if arguments, ok := fromRecord(tool, record); ok && !past.made[tool.Name+arguments] {
				return callOf(tool, arguments)
			}
		}
	}
	for _, tool := range tools {
		if arguments, ok := fromText(tool, asked[0]); ok && !past.made[tool.Name] {
			return callOf(tool, arguments)
		}
	}
	if past.calls == nil {
		return wire.Answer{Text: "This is an offline model. It calls only tools that its instructions name, and found none to call for: " + gist(asked[0])}
	}
	return wire.Answer{Text: past.report("The work is done.")}
}

func callOf(tool wire.Tool, arguments string) wire.Answer {
	return wire.Answer{Calls: []wire.ToolCall{{ID: "call_" + rand.Text(), Name: tool.Name, Arguments: arguments}}}
}

// named keeps the tools whose every word is in the instructions, but for verbs that only read.
func named(tools []wire.Tool, instructions string) []wire.Tool {
	instructions = strings.ToLower(instructions)
	return slices.DeleteFunc(slices.Clone(tools), func(tool wire.Tool) bool {
		words := strings.FieldsFunc(strings.ToLower(tool.Name), func(r rune) bool { return r == '_' || r == '-' })
		return slices.ContainsFunc(words, func(word string) bool {
			return word != "get" && word != "list" && !strings.Contains(instructions, strings.TrimSuffix(word, "s"))
		})
	})
}

func required(tool wire.Tool) []gjson.Result { return gjson.Get(tool.Schema, "required").Array() }

func fromRecord(tool wire.Tool, record map[string]gjson.Result) (arguments string, ok bool) {
	var fields []string
	for _, name := range required(tool) {
		value, found := record[name.Str]
		if !found {
			return "", false
		}
		fields = append(fields, name.Raw+":"+value.Raw)
	}
	return "{" + strings.Join(fields, ",") + "}", fields != nil
}

var quoted = regexp.MustCompile(`["“]([^"”\n]+)["”]`)

// fromText returns a tool's arguments if it needs none, or a single text: the task's first quotation, or its gist.
// It never makes up an id.
func fromText(tool wire.Tool, task string) (arguments string, ok bool) {
	names := required(tool)
	if len(names) == 0 {
		return "{}", true
	}
	kind := gjson.Get(tool.Schema, "properties").Map()[names[0].Str].Get("type").Str
	value := gist(task)
	quotation := quoted.FindStringSubmatch(task)
	if quotation != nil {
		value = quotation[1]
	}
	ok = len(names) == 1 && kind == "string" && (quotation != nil || !strings.HasSuffix(strings.ToLower(names[0].Str), "id"))
	return "{" + names[0].Raw + ":" + string(gjson.AppendJSONString(nil, value)) + "}", ok
}

// history is the tool calls so far. made holds each one's name, and its name with its arguments.
type history struct {
	calls   []wire.ToolCall
	results map[string]wire.ToolResult
	made    map[string]bool
}

func historyOf(prompt wire.Conversation) history {
	past := history{results: map[string]wire.ToolResult{}, made: map[string]bool{}}
	for _, message := range prompt.Messages {
		for _, call := range message.Calls() {
			past.calls = append(past.calls, call)
			past.made[call.Name] = true
			past.made[call.Name+gjson.Get(call.Arguments, "@ugly").Raw] = true
		}
		for _, result := range message.Results() {
			past.results[result.ID] = result
		}
	}
	return past
}

// records lists the JSON objects in the results, the newest result's first.
func (h history) records() (records []map[string]gjson.Result) {
	var gather func(value gjson.Result, depth int)
	gather = func(value gjson.Result, depth int) {
		if value.IsObject() {
			records = append(records, value.Map())
		}
		if value.Type == gjson.JSON && depth > 0 {
			value.ForEach(func(_, inner gjson.Result) bool {
				gather(inner, depth-1)
				return len(records) < maxItems
			})
		}
	}
	for _, call := range slices.Backward(h.calls) {
		gather(gjson.Parse(h.results[call.ID].Text), 2)
	}
	return records
}

func (h history) report(opening string) string {
	const maxResultLength, latest = 120, 12
	if h.calls == nil {
		return opening + " I called no tools."
	}
	report := fmt.Sprintf("%s Tool calls made: %d.\n\n", opening, len(h.calls))
	for _, call := range h.calls[max(len(h.calls)-latest, 0):] {
		result, _, _ := strings.Cut(h.results[call.ID].Text, "[Budget] ")
		report += fmt.Sprintf("- **%s**: %s\n", prose.Markdown(call.Name), prose.Markdown(prose.Clip(prose.Tidy(unpunctuated.Replace(result)), maxResultLength)))
	}
	return report
}

// unpunctuated makes JSON read like a list.
var unpunctuated = strings.NewReplacer("},{", "; ", `":`, ": ", `,"`, ", ", `"`, "", "{", "", "}", "", "[", "", "]", "")
