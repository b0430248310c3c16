package gateway

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
)

// maxInnerCalls bounds the calls that one tool call counts as, and so the events that it adds.
const maxInnerCalls = 1000

// ledgerCalls returns all that a tool call counts as: itself, then whatever else the caller may run for it.
func ledgerCalls(call wire.ToolCall, costs budget.ToolCosts) []ledger.ToolCall {
	inner := append(slices.Repeat([]string{call.Name}, call.Extra), call.NameParts...)
	if call.Name == "exec" || call.Name == "functions.exec" {
		inner = append(inner, toolsInScript(call.Arguments, costs)...)
	}
	calls := []ledger.ToolCall{{ID: call.ID, Name: call.Name, Arguments: []byte(call.Arguments)}}
	if len(inner) == 0 {
		return calls
	}
	// Each gets arguments of its own, or a script that calls one tool three times would look stuck.
	script := strconv.FormatUint(budget.Fingerprint(call.Name, calls[0].Arguments), 16)
	for at, name := range limitRepeats(inner) {
		calls = append(calls, ledger.ToolCall{ID: call.ID, Name: name, Arguments: []byte(script + " " + strconv.Itoa(at))})
	}
	calls[0].Inner = len(calls) - 1
	return calls
}

// limitRepeats drops only repeats of a name, so that no run of harmless calls can hide a later tool.
func limitRepeats(names []string) (kept []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if len(kept) < maxInnerCalls || !seen[name] {
			kept = append(kept, name)
		}
		seen[name] = true
	}
	return kept
}

// Codex's exec tool runs JavaScript in which the other tools are members of an object named tools.
var (
	// toolMember matches tools.name, tools?.name and tools["name"], also with their quotes and line breaks escaped as JSON.
	toolMember = regexp.MustCompile(`(?:\b|\\[nt])tools\s*(?:\??\.\s*([\w$]+)|(?:\?\.)?\[\s*\\?["'` + "`" + `]([\w$.-]+)\\?["'` + "`" + `]\s*\])`)
	// toolsObject matches the object used in any other way, as in const {apply_patch} = tools.
	toolsObject = regexp.MustCompile(`\btools\s*(?:[\[;,)}\\]|\?\.\[|/[*/]|$)|[=:]\s*tools\b[^/-]`)
	identifier  = regexp.MustCompile(`[\w$]+`)
)

// toolsInScript returns the weighed tools that a script names, once for each mention. Strings and comments
// are searched too, as a script can evaluate a string.
func toolsInScript(script string, costs budget.ToolCosts) (names []string) {
	if len(costs) == 0 {
		return nil
	}
	spellings := scriptSpellings(costs)
	add := func(word string) {
		if _, weighed := costs.Of(word); weighed {
			names = append(names, word)
		} else if name, found := spellings[word]; found {
			names = append(names, name)
		}
	}
	for _, match := range toolMember.FindAllStringSubmatch(script, -1) {
		add(match[1] + match[2])
	}
	rest := toolMember.ReplaceAllString(script, " ")
	if !toolsObject.MatchString(rest) {
		return names
	}
	// Any word may now be a tool's name, though not by a pattern that matches every word.
	costs = maps.Clone(costs)
	delete(costs, "*")
	for _, word := range identifier.FindAllString(rest, -1) {
		add(word)
	}
	return names
}

// scriptSpellings maps the identifiers by which a script calls tools to the names that have a weight.
func scriptSpellings(costs budget.ToolCosts) map[string]string {
	spellings := map[string]string{}
	asIdentifier := strings.NewReplacer("-", "_", ".", "_")
	for _, name := range slices.Sorted(maps.Keys(costs)) {
		spellings[asIdentifier.Replace(name)] = name
	}
	return spellings
}
