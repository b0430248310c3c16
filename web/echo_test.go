package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/farecap/farecap/test/testkit"
)

func TestAnAnswerThatNobodyReadsIsGivenUp(t *testing.T) {
	e := echo.New()
	written := make(chan error, 1)
	e.GET("/", func(c echo.Context) error {
		written <- c.Blob(http.StatusOK, "text/plain", make([]byte, 64<<20))
		return nil
	}, answerWithin(200*time.Millisecond))
	server := httptest.NewServer(e)
	defer server.Close()

	if response, err := server.Client().Get(server.URL); err == nil {
		defer response.Body.Close()
	}
	testkit.Equal(t, "timed out", errors.Is(<-written, os.ErrDeadlineExceeded), true)
}
