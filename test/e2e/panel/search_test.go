package panel_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"github.com/farecap/farecap/test/testkit"
)

func TestSearchingRuns(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/tenants/other", `{"name": "Osprey Labs"}`)
	s.call("acme", "ticket-13", "demo-small", "Farecap-User", "Bob", "Farecap-Task", "Support")
	s.call("acme", "ticket-130", "demo-small", "Farecap-User", "Émile")
	s.call("other", "elsewhere", "demo-small", "Farecap-User", "bob")
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	chat(key, "demo-large", "Farecap-Run", "refused", "Farecap-Task", "support", "Farecap-Cap-Usd", "0")
	s.put("/tenants/acme/workflows/Rivals", digest)
	s.post("/tenants/acme/workflows/Rivals/runs", "{}")

	admin := s.visitor("", false)
	member := s.visitor("acme", false)
	for _, c := range []struct {
		query string
		who   visitor
		want  []string
	}{
		{"q=ticket-13", member, []string{"ticket-13", "ticket-130"}},
		{"q=rival", member, []string{"Rivals"}},
		{"q=osprey", admin, []string{"elsewhere"}},
		{"q=osprey", member, nil},
		{"q=bob&status=running", member, []string{"ticket-13"}},
		{"tenant=osprey+labs", admin, []string{"elsewhere"}},
		{"user=BOB", admin, []string{"elsewhere", "ticket-13"}},
		{"user=bob", member, []string{"ticket-13"}},
		{"user=émile", member, []string{"ticket-130"}},
		{"task=support", member, []string{"refused", "ticket-13"}},
		{"task=support&tenant=other", admin, nil},
		{"model=demo-large&flag=refused", member, []string{"refused"}},
	} {
		t.Run(c.query, func(t *testing.T) {
			answer := c.who.send(http.MethodGet, "/runs?"+c.query, nil)
			testkit.Equal(t, "status", answer.Status, http.StatusOK)
			found := s.parse(answer).Find(".run-list tbody th > a").Map(func(_ int, link *goquery.Selection) string { return link.Text() })
			if !slices.Equal(found, c.want) {
				t.Errorf("found %q, want %q", found, c.want)
			}
		})
	}

	var paged []string
	for cursor := ""; len(paged) == 0 || cursor != ""; {
		page := s.get("/tenants/acme/runs?search=ticket-13&limit=1&cursor=" + cursor)
		paged = append(paged, page.Text("items.0.id"))
		cursor = page.Text("next")
	}
	testkit.Equal(t, "one to a page", paged, []string{"ticket-13", "ticket-130"})
}
