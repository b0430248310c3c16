package billing

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/farecap/farecap/internal/testkit"
	"github.com/farecap/farecap/models"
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
