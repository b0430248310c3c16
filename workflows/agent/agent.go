// Package agent runs a model in a loop with tools from MCP servers, under the run's policy.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/workflows/steps"
)

// Task labels an agent's calls on the bill, and names their route.
const Task = "agent"

// Fuse is the most turns that an agent takes where no limit is set, or its plan only observes.
const Fuse = 25

// turnOutput is a turn's output limit where its route sets none.
const turnOutput = 2048

// Brief is what an agent is to do, and with what.
type Brief struct {
	Instructions string   `json:"instructions,omitzero"`
	Task         string   `json:"task,omitzero"`
	Servers      []Server `json:"mcp_servers,omitzero"`
}

// Result is an agent's answer.
type Result struct {
	Markdown string
	Turns    int64
	// Note says why it ended before its work did.
	Note string
	// Paused says that it goes on from here once a person resumes the run, and Failed that it could not work.
	Paused, Failed bool
}

type loop struct {
	run     *steps.Run
	tools   *toolbox
	prompt  wire.Conversation
	reserve budget.Money
	// asked numbers the paid steps, and turns counts those that were answered.
	asked, turns int64
	// violated says that the latest answer followed a refused tool call.
	violated bool
}

// Work runs the agent until it answers, or goes on from where an earlier attempt at the same run left off.
func Work(ctx context.Context, run *steps.Run, transport *Transport, brief Brief, input string) (Result, error) {
	tools := &toolbox{run: run, transport: transport, servers: brief.Servers, sessions: map[int]*session{}}
	defer tools.close()
	offered, err := tools.list(ctx)
	if err != nil {
		return Result{}, err
	}
	task := cmp.Or(strings.TrimSpace(brief.Task+"\n\n"+input), "Follow your instructions.")
	l := &loop{run: run, tools: tools, prompt: wire.Conversation{
		System: wire.TextParts(brief.Instructions), Tools: offered, Continued: true, Messages: []wire.Message{wire.UserText(task)},
		MaxOutput: *cmp.Or(run.Policy().Routes[Task].MaxOutputTokens, new(int64(turnOutput))),
	}}
	l.reserve, err = l.closingReserve(ctx)
	if err != nil {
		return Result{}, err
	}
	for {
		result, err := l.stretch(ctx)
		result.Turns = l.turns
		if err != nil {
			return result, err
		}
		if tryNext, err := l.resumed(ctx, &result); err != nil || !tryNext {
			return result, err
		}
		l.say(wire.Assistant, result.Markdown)
		l.say(wire.User, "A person has resumed the run, and may have raised its limits. Go on from where you were, and repeat nothing that is done.")
	}
}

// stretch takes turns until the model answers in text, or something makes it close.
func (l *loop) stretch(ctx context.Context) (Result, error) {
	for {
		if blown, err := l.fuseBlown(ctx); err != nil {
			return Result{}, err
		} else if blown {
			return l.close(ctx, fmt.Sprintf("No turn limit is enforced, so it was ended at %d turns.", Fuse))
		}
		l.run.Report(ctx, steps.Progress{Stage: Task, Done: int(l.turns)})
		reply, err := l.ask(ctx, steps.Call{Prompt: l.prompt, Keep: l.reserve, Retry: true})
		switch {
		case err != nil:
			return Result{}, err
		case reply.Refusal != "" && (l.turns == 0 || !reply.OverBudget):
			return Result{Markdown: l.account(), Note: reply.Refusal, Failed: true}, nil
		case reply.Refusal != "":
			return l.close(ctx, reply.Refusal)
		case len(reply.Calls) > 0:
			if err = l.act(ctx, reply); err != nil {
				return Result{}, err
			}
		case reply.Violation == nil:
			return l.answer(reply, ""), nil
		default:
			l.say(wire.Assistant, cmp.Or(reply.Text, "(I asked for a tool.)"))
		}
		l.violated = reply.Violation != nil
		if l.violated {
			return l.close(ctx, "A tool call was refused: "+reply.Violation.String()+".")
		}
	}
}

func (l *loop) ask(ctx context.Context, call steps.Call) (steps.Reply, error) {
	l.asked++
	call.Step = turnStep(l.asked)
	call.Task = Task
	call.FreeTool = checkBudget.Name
	turn := l.asked
	call.InTx = func(tx *gorm.DB, answer wire.Answer) error { return logAllowed(tx, l.run.ID, turn, answer.Calls) }
	reply, err := l.run.Ask(ctx, call)
	if err == nil && reply.Refusal == "" {
		l.turns++
	}
	return reply, err
}

func turnStep(number int64) string { return fmt.Sprintf("turn/%d", number) }

func (l *loop) act(ctx context.Context, answer steps.Reply) error {
	var results []wire.ToolResult
	for at, call := range answer.Calls {
		l.run.Report(ctx, steps.Progress{Stage: Task, Done: int(l.turns), Tool: models.Storable(call.Name, maxNameLength)})
		result, err := l.tools.call(ctx, callID{turn: l.asked, position: int64(at)}, call, slices.Contains(answer.UnjudgedTools, call.Name))
		if err != nil {
			return err
		}
		results = append(results, result.ToolResult)
	}
	l.prompt.Messages = append(l.prompt.Messages, answer.Message(), wire.ResultsMessage(results...))
	return nil
}

// say only ever adds to the end of the conversation, which keeps the provider's prompt cache good.
func (l *loop) say(role wire.Role, text string) {
	l.prompt.Messages = append(l.prompt.Messages, wire.Message{Role: role, Parts: wire.TextParts(text)})
}

// fuseBlown leaves the last of the fuse's turns for the closing answer.
func (l *loop) fuseBlown(ctx context.Context) (bool, error) {
	if l.turns < Fuse-1 {
		return false, nil
	}
	return steps.Once(ctx, l.run, fmt.Sprintf("fuse/%d", l.asked), func() (bool, error) {
		standing, err := l.run.Standing(ctx)
		_, limited := budget.Find(l.run.Terms.Enforced(standing.Limits), budget.TurnsPerRun)
		return !limited, err
	})
}
