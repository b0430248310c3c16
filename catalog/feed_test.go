package catalog_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/test/testkit"
)

func TestThePublicFeedNeedsAProviderAtAVendorsAddress(t *testing.T) {
	f := open(t, catalog.Env{FeedURL: catalog.PublicFeedURL})
	inUse := func() bool {
		edition, err := f.Edition(t.Context(), admin)
		testkit.Must(t, err)
		return edition.Feed != nil
	}
	f.putProvider("proxy", `{"vendor": "openai", "base_url": "http://127.0.0.1:1/v1"}`)
	testkit.Equal(t, "with a proxy", inUse(), false)
	f.putProvider("groq", `{}`)
	testkit.Equal(t, "with a vendor", inUse(), true)
}

func TestTheFeedsAddress(t *testing.T) {
	for typed, want := range map[string]string{"": catalog.PublicFeedURL, "Off": "", "http://127.0.0.1:1/a": "http://127.0.0.1:1/a", "none": "refused"} {
		t.Run(typed, func(t *testing.T) {
			got, err := catalog.ParseFeedURL(typed)
			if err != nil {
				got = "refused"
			}
			testkit.Equal(t, "address", got, want)
		})
	}
}

func TestAFeedThatRepeatsTheCatalogueChangesNothing(t *testing.T) {
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if file, err := os.Open("prices.json.gz"); err == nil {
			defer file.Close()
			text, _ := gzip.NewReader(file)
			_, _ = io.Copy(w, text)
		}
	}))
	defer feed.Close()
	f := open(t, catalog.Env{OpenAIKey: "sk", FeedURL: feed.URL})
	testkit.Must(t, f.RefreshPrices(t.Context()))
	edition, err := f.Edition(t.Context(), admin)
	testkit.Must(t, err)
	testkit.Equal(t, "problem", edition.Feed.Problem, "")
	var differing []string
	testkit.Must(t, f.store.Read.Table("feed_prices").Pluck("model", &differing).Error)
	testkit.Equal(t, "all but the overlay's correction", differing, []string{"mistral-small-latest"})
}
