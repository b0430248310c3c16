package panel_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/internal/testkit"
)

func TestTheLargestRoutingTableMakesASmallPage(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/providers/openai", `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1"}`)
	var routes []string
	for task := range budget.MostRoutes {
		routes = append(routes, fmt.Sprintf(`"task-%d": {"models": ["demo-small"%s]}`, task, strings.Repeat(`, "demo-large"`, budget.MostRouteModels-1)))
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
