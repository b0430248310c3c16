package panel_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestSettingsOffersTheConfigurationAsADownload(t *testing.T) {
	s := newSite(t).withAcme()
	admin := s.visitor("", false)
	link := s.parse(admin.send(http.MethodGet, "/settings", nil)).Find(`a[download][href$=".yaml"]`).AttrOr("href", "")

	download := admin.send(http.MethodGet, link, nil)
	testkit.Equal(t, "its name", download.Header.Get("Content-Disposition"), "attachment; filename=farecap.yaml")
	testkit.Equal(t, "its content", download.Body, s.get("/configuration").Body)
	contains(t, "the file", download.Body, `markup_percent: "37.25"`)
}
