package resilience

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeplatform"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// addPlatform gives the provider of the model gpt all of OpenAI's API.
func (s *site) addPlatform(node *apptest.Process) *fakeplatform.Platform {
	platform := fakeplatform.Start(s.t, s.provider)
	node.API("PUT", "/providers/fake-openai", fmt.Sprintf(`{"vendor":"openai","base_url":%q,"api_key":%q}`, platform.URL+"/v1", fakeprovider.Key))
	return platform
}

func (s *site) postFile(node *apptest.Process, path, field, value string, content []byte) apptest.Response {
	s.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	testkit.Must(s.t, form.WriteField(field, value))
	file, err := form.CreateFormFile("file", "upload")
	testkit.Must(s.t, err)
	_, err = file.Write(content)
	testkit.Must(s.t, err)
	testkit.Must(s.t, form.Close())
	got := node.As(s.key).Do("POST", path, body.String(), "Content-Type", form.FormDataContentType(), "Farecap-Tenant", "acme")
	testkit.Equal(s.t, got.Body, got.Status, http.StatusOK)
	return got
}

// sendBatch uploads and starts a provider batch of one-cent calls for the tenant acme.
func (s *site) sendBatch(node *apptest.Process, lines int) {
	s.t.Helper()
	var content bytes.Buffer
	for line := range lines {
		fmt.Fprintf(&content, `{"custom_id":"l%d","method":"POST","url":"/v1/chat/completions","body":%s}`+"\n", line, chat("Hi", false))
	}
	file := s.postFile(node, "/v1/files", "purpose", "batch", content.Bytes()).Text("id")
	made := node.As(s.key).Do("POST", "/v1/batches", `{"input_file_id":"`+file+`","endpoint":"/v1/chat/completions","completion_window":"24h"}`, "Farecap-Tenant", "acme")
	testkit.Equal(s.t, made.Body, made.Status, http.StatusOK)
}
