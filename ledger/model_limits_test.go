package ledger_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

// This naive model is of the limits on users, keys, trees of runs and rates, and of approvals. A token costs a
// micro-dollar. A run's name is its parent's and one more letter, and a key's id is its maker's and one more digit.
type crowdCall struct {
	run, user  string
	key        int64
	at, ended  time.Time
	held, used int64
	// tokens are those that it was settled with.
	tokens        int64
	authorization *ledger.Authorization
}

const (
	crowdPerRun    = 60_000
	crowdUserDay   = 40_000
	crowdUserMonth = 90_000
	crowdCalls     = 7
	crowdUserCalls = 3
	crowdOpen      = 4
	crowdTokens    = 40_000
	crowdTools     = 3
)

// Two instants are in the same window if they are written the same in its layout.
const ever, sameDay, sameMonth = "", "2006-01-02", "2006-01"

// crowdKeyCaps are by key, and then by window.
var crowdKeyCaps = map[int64]map[string]int64{
	1:  {sameDay: 35_000, sameMonth: 100_000},
	11: {sameDay: 30_000, sameMonth: 100_000, ever: 70_000},
	2:  {},
}

type crowd struct {
	*bench
	random *rand.Rand
	calls  []*crowdCall
	// tools has the run of each allowed tool call.
	tools             []string
	paused, suspended map[string]bool
	ownDayCap         map[string]int64
	// root is the run that new calls are in, or below.
	root string
	seen map[string]int
}

type crowdLimit struct {
	name, owner     string
	max, used, held int64
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func keyTerms(id int64) *models.KeyTerms {
	if id == 0 {
		return nil
	}
	in := func(window string) *budget.Money {
		if limit, found := crowdKeyCaps[id][window]; found {
			return new(micros(limit))
		}
		return nil
	}
	return &models.KeyTerms{ID: id, Label: fmt.Sprint(id), Maker: keyTerms(id / 10), Caps: budget.Caps{Day: in(sameDay), Month: in(sameMonth), Total: in(ever)}}
}

// lineOf lists a run and then its ancestors.
func (c *crowd) lineOf(run string) (line []string) {
	for ; len(run) >= len(c.root); run = run[:len(run)-1] {
		line = append(line, run)
	}
	return line
}

func (c *crowd) someCall() (*crowdCall, ledger.RunRef) {
	call := &crowdCall{
		run: c.root + pick(c.random, "", "a", "b", "aa"), user: pick(c.random, "ann", "bob", "cy", ""), key: pick[int64](c.random, 1, 11, 2, 2), at: c.clock.Now(),
	}
	ref := ledger.RunRef{TenantID: c.tenant, Name: call.run, User: call.user}
	ref, err := ref.As(models.Actor{Kind: models.TenantKey, ID: call.key, TenantID: c.tenant, Key: keyTerms(call.key)})
	testkit.Must(c.t, err)
	return call, ref
}

func (c *crowd) newTree() {
	c.root = fmt.Sprintf("%06d", c.random.IntN(1e6))
	for _, run := range []string{c.root + "a", c.root + "b", c.root + "aa"} {
		_, err := c.Open(c.t.Context(), ledger.RunRef{TenantID: c.tenant, Name: run, Parent: run[:len(run)-1]}, nil)
		testkit.Must(c.t, err)
	}
}

func (c *crowd) limit(name, owner string, most int64, window string, counts func(*crowdCall) bool) crowdLimit {
	limit := crowdLimit{name: name, owner: owner, max: most}
	for _, call := range c.calls {
		if counts(call) && call.at.Format(window) == c.clock.Now().Format(window) {
			limit.used += call.used
			limit.held += call.held
		}
	}
	return limit
}

func (c *crowd) userLimits(user string) []crowdLimit {
	isUsers := func(call *crowdCall) bool { return call.user == user }
	return []crowdLimit{
		c.limit("max_usd_per_day", "user "+user, cmp.Or(c.ownDayCap[user], crowdUserDay), sameDay, isUsers),
		c.limit("max_usd_per_month", "user "+user, crowdUserMonth, sameMonth, isUsers),
	}
}

func (c *crowd) moneyLimits(ask *crowdCall) []crowdLimit {
	limits := c.userLimits(ask.user)
	for _, run := range c.lineOf(ask.run) {
		owner := "run " + run
		if run == ask.run {
			owner = ""
		}
		limits = append(limits, c.limit("max_usd_per_run", owner, crowdPerRun, ever, func(call *crowdCall) bool { return strings.HasPrefix(call.run, run) }))
	}
	names := map[string]string{sameDay: "max_usd_per_day", sameMonth: "max_usd_per_month", ever: "max_usd_total"}
	for key := ask.key; key > 0; key /= 10 {
		for window, most := range crowdKeyCaps[key] {
			limits = append(limits, c.limit(names[window], fmt.Sprint("key ", key), most, window, func(call *crowdCall) bool { return call.key == key || call.key/10 == key }))
		}
	}
	return limits
}

// rateLimits are as they would stand at an instant, if nothing happened until then.
func (c *crowd) rateLimits(user string, at time.Time) []crowdLimit {
	calls := crowdLimit{name: "max_calls_per_minute", max: crowdCalls}
	userCalls := crowdLimit{name: "max_calls_per_user_per_minute", owner: "user " + user, max: crowdUserCalls}
	open := crowdLimit{name: "max_open_calls", max: crowdOpen}
	tokens := crowdLimit{name: "max_tokens_per_minute", max: crowdTokens}
	for _, call := range c.calls {
		if at.Sub(call.at) < time.Minute {
			calls.used++
			if call.user == user {
				userCalls.used++
			}
		}
		if at.Sub(call.ended) < time.Minute {
			tokens.used += call.tokens
		}
		tokens.held += call.held
		open.used += min(call.held, 1)
	}
	return []crowdLimit{calls, userCalls, open, tokens}
}

// inTheWay returns the limits that an amount doesn't fit in, and whether open calls keep it out of any other.
func inTheWay(limits []crowdLimit, amount int64) (full []crowdLimit, waits bool) {
	for _, limit := range limits {
		if limit.used+amount > limit.max {
			full = append(full, limit)
		}
		waits = waits || limit.used+limit.held+amount > limit.max
	}
	return full, waits
}

// checkNames checks that a refusal names one of the limits that are in the way, and whose it is.
func (c *crowd) checkNames(reason *budget.Reason, full []crowdLimit) {
	c.t.Helper()
	for _, limit := range full {
		isSame := strings.Replace(limit.name, "_per_user", "", 1) == strings.Replace(reason.Limit, "_per_user", "", 1)
		if isSame && strings.TrimSpace(limit.owner) == strings.TrimSpace(string(reason.Subject)+" "+cmp.Or(reason.User, reason.Owner)) {
			c.seen[strings.TrimSpace(limit.name+" "+string(reason.Subject))]++
			return
		}
	}
	c.t.Fatalf("the refusal names %+v, and the model has %+v", reason, full)
}

func (c *crowd) checkRetryAfter(refusal *models.Error, user string) {
	c.t.Helper()
	want := time.Second
	for ; ; want += time.Second {
		full, _ := inTheWay(c.rateLimits(user, c.clock.Now().Add(want)), 1)
		if !slices.ContainsFunc(full, func(limit crowdLimit) bool { return limit.name != "max_open_calls" }) {
			break
		}
	}
	testkit.Equal(c.t, "the time to try again", refusal.RetryAfter, want)
}

func (c *crowd) ask() {
	ask, ref := c.someCall()
	ask.held = 1 + c.random.Int64N(16_000)
	call := ledger.Call{Run: ref, Options: []budget.Option{ledgertest.Option("M", aDollarPerMillion, budget.Usage{Output: ask.held})}}
	refusal := func(code models.Code) *models.Error {
		_, err := c.Hold(c.t.Context(), call, nil)
		c.seen[string(code)]++
		return testkit.Refused(c.t, err, code)
	}
	tooFast, waitsForTokens := inTheWay(c.rateLimits(ask.user, ask.at), 1)
	spent, waitsForMoney := inTheWay(c.moneyLimits(ask), ask.held)
	switch {
	case c.suspended[ask.user]:
		_ = refusal(models.UserSuspended)
	case tooFast != nil:
		refused := refusal(models.RateLimited)
		c.checkNames(refused.Reason, tooFast)
		c.checkRetryAfter(refused, ask.user)
	case waitsForTokens:
		c.seen["waits for tokens"]++
		c.waitAndLeave(call)
	case c.paused[ask.run]:
		_ = refusal(models.RunPaused)
	case spent != nil:
		c.checkNames(refusal(models.BudgetExceeded).Reason, spent)
	case waitsForMoney:
		c.seen["waits for money"]++
		c.waitAndLeave(call)
	default:
		ask.authorization = c.hold(call)
		c.calls = append(c.calls, ask)
	}
}

func (c *crowd) waitAndLeave(call ledger.Call) {
	ctx, leave := context.WithCancel(c.t.Context())
	waiter := c.start(ctx, call)
	leave()
	_, err := c.Open(c.t.Context(), c.ref("another"), nil) // Any commit for the tenant drops it.
	testkit.Must(c.t, err)
	testkit.Equal(c.t, "a waiter's authorization", (<-waiter).authorization == nil, true)
}

func (c *crowd) end() {
	open := slices.DeleteFunc(slices.Clone(c.calls), func(call *crowdCall) bool { return call.authorization == nil })
	if len(open) == 0 {
		return
	}
	call := pick(c.random, open...)
	call.tokens = call.held - c.random.Int64N(call.held/2+1)
	c.settle(call.authorization, ledgertest.Used(aDollarPerMillion, budget.Usage{Output: call.tokens}))
	call.used = call.tokens
	call.held = 0
	call.authorization = nil
	call.ended = c.clock.Now()
}

func (c *crowd) crash() {
	c.Restart()
	for _, call := range c.calls {
		call.used += call.held
		call.held = 0
		call.authorization = nil
	}
}

// callTool pauses the nearest run whose tree has had all its tool calls, and every run below that one.
func (c *crowd) callTool() {
	ask, ref := c.someCall()
	ref.User = "tools"
	tool := ledger.ToolCall{Name: pick(c.random, "search", "refund"), Approved: c.random.IntN(2) == 0}
	judgement, err := c.JudgeOutside(c.t.Context(), ref.Caller, ref, tool)
	testkit.Must(c.t, err)
	if c.paused[ask.run] {
		testkit.Equal(c.t, "allowed in a paused run", judgement.Allowed[0], false)
		return
	}
	full := slices.IndexFunc(c.lineOf(ask.run), func(run string) bool {
		return len(slices.DeleteFunc(slices.Clone(c.tools), func(in string) bool { return !strings.HasPrefix(in, run) })) >= crowdTools
	})
	waits := full < 0 && tool.Name == "refund" && !tool.Approved
	testkit.Equal(c.t, "allowed, and waits for approval", []bool{judgement.Allowed[0], judgement.NeedApproval != nil}, []bool{full < 0 && !waits, waits})
	switch {
	case waits:
		c.seen["waits for approval"]++
	case full < 0:
		c.tools = append(c.tools, ask.run)
	default:
		c.seen[fmt.Sprint("pauses an ancestor: ", full > 0)]++
		for _, below := range []string{"", "a", "b", "aa"} {
			c.paused[c.lineOf(ask.run)[full]+below] = true
		}
	}
}

func (c *crowd) changeUser() {
	user := pick(c.random, "ann", "bob")
	c.ownDayCap[user] = pick[int64](c.random, 10_000, 25_000, crowdUserDay)
	c.suspended[user] = c.random.IntN(4) == 0
	terms, err := c.Terms(c.t.Context(), c.tenant)
	testkit.Must(c.t, err)
	change := ledger.UserChange{Day: models.Set(micros(c.ownDayCap[user])), Suspended: models.Set(c.suspended[user])}
	testkit.Must(c.t, c.SetUser(c.t.Context(), ledgertest.Admin, terms, user, change))
}

func TestUsersKeysTreesAndRatesAgreeWithANaiveModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &crowd{random: rand.New(rand.NewPCG(seed, 0)), seen: seen, paused: map[string]bool{}, suspended: map[string]bool{}, ownDayCap: map[string]int64{}}
			c.bench = newBench(t, budget.Limits{
				MaxUSDPerRun: new(micros(crowdPerRun)), MaxToolCallsPerRun: new(int64(crowdTools)),
				MaxUSDPerUserPerDay: new(micros(crowdUserDay)), MaxUSDPerUserPerMonth: new(micros(crowdUserMonth)),
				MaxCallsPerMinute: new(int64(crowdCalls)), MaxCallsPerUserPerMinute: new(int64(crowdUserCalls)),
				MaxOpenCalls: new(int64(crowdOpen)), MaxTokensPerMinute: new(int64(crowdTokens)),
			})
			c.Edit(c.tenant, func(_ *models.Tenant, plan *models.Plan) {
				plan.Policy.ToolCosts = budget.ToolCosts{"refund": {NeedsApproval: true}}
			})
			c.newTree()
			for range 900 {
				switch roll := c.random.IntN(200); {
				case roll < 100:
					c.ask()
				case roll < 150:
					c.end()
				case roll < 170:
					c.clock.Advance(time.Duration(c.random.IntN(45)) * time.Second)
				case roll < 176:
					c.clock.Advance(time.Duration(c.random.IntN(6*24)) * time.Hour)
				case roll < 188:
					c.callTool()
				case roll < 194:
					c.newTree()
				case roll < 198:
					c.changeUser()
				default:
					c.crash()
				}
			}
		})
	}
	if len(seen) != 20 {
		t.Errorf("the seeds reach only these of the 20 cases: %v", seen)
	}
}
