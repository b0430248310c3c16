package panel_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/test/testkit"
)

func TestTheLargestRoutingTableMakesASmallPage(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/providers/openai", `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1"}`)
	var routes []string
	for task := range budget.MaxRoutes {
		routes = append(routes, fmt.Sprintf(`"task-%d": {"models": ["demo-small"%s]}`, task, strings.Repeat(`, "demo-large"`, budget.MaxRouteModels-1)))
	}
	s.put("/tenants/acme/policy", `{"routes": {`+strings.Join(routes, ",")+`}}`)
	member := s.visitor("acme", false)
	page := member.send(http.MethodGet, budgetsPath, nil)
	if len(page.Body) > 2<<20 {
		t.Fatalf("the page has %d bytes", len(page.Body))
	}
	s.save(member, s.formIn(page, budgetsPath).with("routes.task-7.models", "demo-large"))
	testkit.Equal(t, "the changed route", s.get("/tenants/acme/policy").Text("own.routes.task-7.models.0"), "demo-large")
}

func TestManyTasksMakeBoundedPages(t *testing.T) {
	const tasks = reports.MaxLines + 200
	s := newSite(t).withAcme()
	s.put("/plans/team", `{"markup_percent": 0, "policy": {"routes": {"routed": {"models": ["demo-small"]}}}}`)
	charge := func(task string) {
		s.post("/tenants/acme/runs/r/charges", fmt.Sprintf(`{"task": %q, "cost_usd": "0.01"}`, task))
	}
	var callers sync.WaitGroup
	for first := range 20 {
		callers.Go(func() {
			for task := first; task < tasks; task += 20 {
				charge(fmt.Sprint("task-", task))
			}
		})
	}
	callers.Wait()
	midway := time.Now().UTC().Format(time.RFC3339Nano)
	charge("routed")
	charge("one-more")
	const total = "12.02"

	statement := s.get("/tenants/acme/statement")
	testkit.Equal(t, "the statement's lines", statement.Get("lines.#").Int(), rules.MaxTasksPerSlot+2)
	testkit.Equal(t, "the other tasks", statement.Text(`lines.#(task=="`+models.OtherTasks+`").charge_usd`), "10.01")
	testkit.Equal(t, "the routed task", statement.Text(`lines.#(task=="routed").charge_usd`), "0.01")
	testkit.Equal(t, "usage", s.get("/tenants/acme/usage").Text("charge_usd"), total)
	testkit.Equal(t, "usage since midway", s.get("/tenants/acme/usage?from="+midway).Text("charge_usd"), "0.02")
	testkit.Equal(t, "the entries keep their tasks", s.get("/tenants/acme/runs?task=one-more").Text("items.0.id"), "r")

	bill := s.get("/tenants/acme/runs/r").Get("by_task").Map()
	testkit.Equal(t, "the run's lines", len(bill), reports.MaxLines)
	testkit.Equal(t, "its last line", bill[reports.AllOthers].String(), "2.03")
}
