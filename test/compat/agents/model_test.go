package agents

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
)

// The prompts, in the order that the session gets them, and the answers that end them.
const (
	taskPrompt    = "Step one: plan the work, and split it."
	taskDone      = "The work is finished."
	longPrompt    = "Step two: write a long essay."
	shortPrompt   = "Step three: never mind."
	shortDone     = "As you wish."
	endlessPrompt = "Step four: keep reading."

	outageCalls = 3
)

var (
	subAgents = []string{"north", "south", "east"}
	// subPrompt is in a sub-agent's history, and in its parent's only beside taskPrompt.
	subPrompt = regexp.MustCompile(`Survey the (\w+)\.`)
	// exec is a tool that takes free text, so its call is an item of another type.
	execItem = regexp.MustCompile(`"type":"function_call"(,[^{}]*"name":"exec",)`)
)

// model scripts the provider. It counts tokens and caches each conversation's prefix, as a real one does.
type model struct {
	agent
	onLongAnswer func()

	mu sync.Mutex
	// turns and cached are by conversation: a sub-agent's name, or empty for the main one.
	turns, cached     map[string]int64
	failures, arrived int
	allArrived        chan struct{}
	timedOut          bool
}

func newModel(a agent) *model {
	return &model{agent: a, turns: map[string]int64{}, cached: map[string]int64{}, allArrived: make(chan struct{})}
}

// together is how many sub-agents' first calls were open at once.
func (m *model) together() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timedOut {
		return 0
	}
	return m.arrived
}

func (m *model) answer(call fakeprovider.Call) fakeprovider.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	body := string(call.Body())
	var conversation string
	if !strings.Contains(body, taskPrompt) {
		name := subPrompt.FindStringSubmatch(body)
		if name == nil {
			return fakeprovider.Reply{Text: "A title"}
		}
		conversation = name[1]
	}
	if conversation == "" && m.turns[""] == 1 && m.failures < outageCalls {
		return m.outage()
	}
	m.turns[conversation]++
	input := fakeprovider.Tokens(call.Request)
	cached := min(m.cached[conversation], input)
	m.cached[conversation] = input
	usage := &budget.Usage{Input: input, CacheRead: cached, CacheWrite: input - cached, Output: 300}

	var answer wire.Answer
	var reply fakeprovider.Reply
	switch turn := m.turns[conversation]; {
	case conversation != "" && turn == 1:
		answer.Calls = []wire.ToolCall{m.shell("echo done > " + conversation)}
		reply.Until = m.meet()
	case conversation != "":
		answer.Text = "Surveyed."
	case strings.Contains(body, endlessPrompt):
		answer.Calls = []wire.ToolCall{m.shell(fmt.Sprintf("seq %d %d", turn*1000, turn*1000+700))}
	case strings.Contains(body, shortPrompt):
		answer.Text = shortDone
	case strings.Contains(body, longPrompt):
		time.AfterFunc(time.Second, m.onLongAnswer)
		return fakeprovider.Reply{Text: strings.Repeat("word ", 100), Usage: usage, PauseAfter: 50, Until: make(chan struct{})}
	default:
		answer = m.work(turn)
	}
	if call.Stream {
		reply.Raw = m.stream(call, answer, usage)
	} else {
		reply.Text = answer.Text
		reply.Calls = answer.Calls
		reply.Usage = usage
	}
	return reply
}

// work is the main conversation's part in the task.
func (m *model) work(turn int64) (answer wire.Answer) {
	surveyed := 0
	for _, name := range subAgents {
		surveyed += int(min(m.turns[name], 2))
	}
	switch {
	case turn == 1:
		answer.Calls = []wire.ToolCall{m.shell("echo done > plan")}
	case turn == 2:
		for _, name := range subAgents {
			answer.Calls = append(answer.Calls, m.spawn(name, "Survey the "+name+"."))
		}
	case m.await != nil && surveyed < 2*len(subAgents) && turn < 12:
		answer.Calls = []wire.ToolCall{*m.await}
	default:
		answer.Text = taskDone
	}
	return answer
}

// meet keeps a sub-agent's first call open until all of them have arrived.
func (m *model) meet() <-chan struct{} {
	m.arrived++
	if m.arrived == len(subAgents) {
		close(m.allArrived)
	}
	met := make(chan struct{})
	go func() {
		defer close(met)
		select {
		case <-m.allArrived:
		case <-time.After(30 * time.Second):
			m.mu.Lock()
			defer m.mu.Unlock()
			m.timedOut = true
		}
	}()
	return met
}

// outage fails in another way each time.
func (m *model) outage() fakeprovider.Reply {
	m.failures++
	opening := wire.Served{ID: "failing", Usage: &budget.Usage{Input: 10}}.Events(m.protocol)[0]
	overloaded := strings.ReplaceAll(string(wire.ErrorEvent(m.protocol, models.Errorf(models.Internal, "Overloaded"))), "api_error", "overloaded_error")
	return [outageCalls]fakeprovider.Reply{{Raw: string(opening) + overloaded}, {Drop: true}, {Status: 503}}[m.failures-1]
}

func (m *model) stream(call fakeprovider.Call, answer wire.Answer, usage *budget.Usage) string {
	for at := range answer.Calls {
		answer.Calls[at].ID = fmt.Sprintf("call_%d_%d", call.Number, at)
	}
	events := wire.Served{ID: fmt.Sprint("reply_", call.Number), Model: call.Model, Answer: answer, Usage: usage}.Events(m.protocol)
	return m.respell.Replace(execItem.ReplaceAllString(string(bytes.Join(events, nil)), `"type":"custom_tool_call"$1`))
}
