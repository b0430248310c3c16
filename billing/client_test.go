package billing

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func TestARequestToStripeSaysItsLength(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A body that broke off differs from its length.
		testkit.Equal(t, r.Method+" "+r.URL.Path, r.ContentLength, int64(len(body)))
		_, _ = io.WriteString(w, `{"id":"made","data":[]}`)
	}))
	defer server.Close()
	service := New(testkit.Store(t, nil), Config{Key: "sk_test_123", URL: server.URL})
	_, err := service.SetUp(t.Context(), models.Farecap, false)
	testkit.Must(t, err)
}

func TestASubscriptionIsJudgedByAllItsItems(t *testing.T) {
	item := func(id, cents, interval string) string {
		return fmt.Sprintf(`{"id":%q,"price":{"currency":"usd","unit_amount_decimal":%q,"recurring":{"meter":"mtr","interval":%q}}}`, id, cents, interval)
	}
	sub := func(status, currency string, more bool, items string) string {
		return fmt.Sprintf(`{"id":"sub","status":%q,"currency":%q,"current_period_start":1,"current_period_end":2,"items":{"has_more":%t,"data":[%s]}}`,
			status, currency, more, items)
	}
	metered := item("metered", "0.0001", "month")
	fee := `{"id":"fee","price":{"currency":"usd"}}`
	fitting := sub("active", "usd", false, metered)
	for name, c := range map[string]struct {
		subscriptions string
		want          SubscriptionProblem
	}{
		"on the last page of items":   {sub("active", "usd", true, fee), Fits},
		"in a trial":                  {sub("trialing", "usd", false, metered), InTrial},
		"two subscriptions":           {fitting + "," + fitting, MeteredTwice},
		"two prices in one":           {sub("active", "usd", false, metered+","+item("old", "0.0002", "month")), MeteredTwice},
		"a second at another rate":    {fitting + "," + sub("past_due", "usd", false, item("old", "0.0002", "month")), MeteredTwice},
		"a second that is annual":     {fitting + "," + sub("active", "usd", false, item("old", "0.0001", "year")), MeteredTwice},
		"a second that bills nothing": {fitting + "," + sub("incomplete_expired", "usd", false, metered), Fits},
	} {
		t.Run(name, func(t *testing.T) {
			answers := map[string]string{
				"/v1/customers/cus?":                                                   `{"id":"cus"}`,
				"/v1/subscriptions?limit=100&customer=cus":                             `{"data":[` + c.subscriptions + `]}`,
				"/v1/subscription_items?limit=100&subscription=sub":                    `{"has_more":true,"data":[` + fee + `]}`,
				"/v1/subscription_items?limit=100&subscription=sub&starting_after=fee": `{"data":[` + metered + `]}`,
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, answers[r.URL.Path+"?"+r.URL.RawQuery])
			}))
			t.Cleanup(server.Close)
			client := New(testkit.Store(t, nil), Config{URL: server.URL, Unpaced: true}).newClient("sk_test_123")
			found, err := client.subscription(t.Context(), "mtr", "cus")
			testkit.Must(t, err)
			testkit.Equal(t, name, found.SubscriptionProblem, c.want)
		})
	}
}
