package compat

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeplatform"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
)

func TestOpenAIMediaAtItsExactPrice(t *testing.T) {
	r, _ := gatewaytest.StartPlatform(t, wire.Chat, `{"policy":{}}`)
	client := openAIClient(r)
	ctx := t.Context()
	drawn, err := client.Images.Generate(ctx, openai.ImageGenerateParams{Model: "gpt-image-2", Prompt: "A fox", N: openai.Int(2)})
	testkit.Must(t, err)
	testkit.Equal(t, "picture", drawn.Data[1].B64JSON, fakeplatform.Picture)
	png := func() io.Reader { return openai.File(strings.NewReader("picture"), "a.png", "image/png") }
	_, err = client.Images.Edit(ctx, openai.ImageEditParams{Model: "gpt-image-2", Prompt: "Merge", Image: openai.ImageEditParamsImageUnion{OfFileArray: []io.Reader{png(), png()}}})
	testkit.Must(t, err)
	stream := client.Images.GenerateStreaming(ctx, openai.ImageGenerateParams{Model: "gpt-image-2", Prompt: "A fox"})
	for stream.Next() {
		testkit.Equal(t, "has a picture", stream.Current().B64JSON != "", true)
	}
	testkit.Must(t, stream.Err())
	for _, model := range []string{"tts-1", "gpt-4o-mini-tts"} {
		speech := openai.AudioSpeechNewParams{Model: model, Input: "Hello there"}
		speech.SetExtraFields(map[string]any{"voice": "alloy"})
		spoken, err := client.Audio.Speech.New(ctx, speech)
		testkit.Must(t, err)
		sound, err := io.ReadAll(spoken.Body)
		testkit.Must(t, err)
		testkit.Must(t, spoken.Body.Close())
		testkit.Equal(t, "sound", spoken.Header.Get("Content-Type")+" "+string(sound), "audio/mpeg "+fakeplatform.Sound)
	}
	for _, model := range []string{"whisper-1", "gpt-4o-transcribe"} {
		heard, err := client.Audio.Transcriptions.New(ctx, openai.AudioTranscriptionNewParams{Model: model, File: openai.File(bytes.NewReader(fakeplatform.WAV(7)), "a.wav", "audio/wav")})
		testkit.Must(t, err)
		testkit.Equal(t, "text", heard.Text, fakeplatform.Transcript)
	}
	translated, err := client.Audio.Translations.New(ctx, openai.AudioTranslationNewParams{Model: "whisper-1", File: openai.File(bytes.NewReader(fakeplatform.WAV(9)), "a.wav", "audio/wav")}) //nolint:staticcheck // Apps still call it, and the gateway must still bill it.
	testkit.Must(t, err)
	testkit.Equal(t, "translation", translated.Text, fakeplatform.Transcript)
	_, err = client.Moderations.New(ctx, openai.ModerationNewParams{Input: openai.ModerationNewParamsInputUnion{OfString: openai.String("Hello")}})
	testkit.Must(t, err)
	testkit.Equal(t, "booked", r.Booked(), []string{
		"gpt-image-2 0.01145", "gpt-image-2 0.00895", "gpt-image-2 0.00575", "tts-1 0.000165", "gpt-4o-mini-tts 0.000606",
		"whisper-1 0.0007", "gpt-4o-transcribe 0.000315", "whisper-1 0.0009", "omni-moderation-latest 0",
	})
}

func TestGeminisImagesAndEmbeddingsAtTheirExactPrice(t *testing.T) {
	r, _ := gatewaytest.StartPlatform(t, wire.Gemini, `{}`)
	client := googleClient(t, r)
	drawn, err := client.Models.GenerateContent(t.Context(), "gemini-2.5-flash-image", genai.Text("A fox"), &genai.GenerateContentConfig{ResponseModalities: []string{"IMAGE"}})
	testkit.Must(t, err)
	testkit.Equal(t, "picture", base64.StdEncoding.EncodeToString(drawn.Candidates[0].Content.Parts[0].InlineData.Data), fakeplatform.Picture)
	embedded, err := client.Models.EmbedContent(t.Context(), "gemini-embedding-001", append(genai.Text("A fox"), genai.Text("A hen")...), nil)
	testkit.Must(t, err)
	testkit.Equal(t, "second embedding", embedded.Embeddings[1].Values, []float32{0.5, 0.25})
	// Per million tokens: $0.30 of input, $30 of image, and $0.15 to embed.
	testkit.Equal(t, "booked", r.Booked(), []string{"gemini-2.5-flash-image 0.038703", "gemini-embedding-001 0.000003"})
	testkit.Equal(t, "images", r.Entries()[0].Images, 1)
}

func TestAStoredResponseIsReadAndDeletedAtNoCharge(t *testing.T) {
	r, _ := gatewaytest.StartPlatform(t, wire.Responses, `{}`)
	r.Provider.Always(batchReply)
	client := openAIClient(r)
	ctx := t.Context()
	made, err := client.Responses.New(ctx, responses.ResponseNewParams{Model: "S", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Hi")}})
	testkit.Must(t, err)
	asAnother := option.WithAPIKey(r.AddTenant("other", "{}").Key)
	_, err = client.Responses.Get(ctx, made.ID, responses.ResponseGetParams{}, asAnother)
	testkit.Equal(t, "another tenant's read", openAIStatus(err), http.StatusNotFound)
	testkit.Equal(t, "another tenant's deletion", openAIStatus(client.Responses.Delete(ctx, made.ID, asAnother)), http.StatusNotFound)

	stored, err := client.Responses.Get(ctx, made.ID, responses.ResponseGetParams{})
	testkit.Must(t, err)
	testkit.Equal(t, "text", stored.OutputText(), "Done.")
	testkit.Must(t, client.Responses.Delete(ctx, made.ID))
	_, err = client.Responses.Get(ctx, made.ID, responses.ResponseGetParams{})
	var gone *openai.Error
	testkit.Equal(t, "gone", errors.As(err, &gone) && gone.StatusCode == http.StatusNotFound, true)
	testkit.Equal(t, "booked", r.Booked(), []string{"S 0.0063"})
}

var batchReply = fakeprovider.Reply{Text: "Done.", Usage: &budget.Usage{Input: 100, Output: 400}}

func TestOpenAIFilesAndBatches(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Chat, `{}`)
	r.Provider.Always(batchReply)
	client := openAIClient(r)
	ctx := t.Context()
	const line = `{"custom_id":"a","method":"POST","url":"/v1/chat/completions","body":{"model":"S","max_tokens":400,"messages":[{"role":"user","content":"Hi"}]}}`
	file, err := client.Files.New(ctx, openai.FileNewParams{Purpose: "batch", File: openai.File(strings.NewReader(line+"\n"), "in.jsonl", "application/jsonl")})
	testkit.Must(t, err)
	described, err := client.Files.Get(ctx, file.ID)
	testkit.Must(t, err)
	testkit.Equal(t, "name", described.Filename, "in.jsonl")
	testkit.Equal(t, "size", described.Bytes, int64(len(line)+1))
	batch, err := client.Batches.New(ctx, openai.BatchNewParams{InputFileID: file.ID, Endpoint: "/v1/chat/completions", CompletionWindow: "24h"})
	testkit.Must(t, err)
	platform.Answer(1)
	testkit.Eventually(t, "it ends", func() bool {
		batch, err = client.Batches.Get(ctx, batch.ID)
		return err != nil || batch.Status == "completed"
	})
	testkit.Must(t, err)
	testkit.Equal(t, "booked", r.Booked(), []string{"S 0.00315"})
	content, err := client.Files.Content(ctx, batch.OutputFileID)
	testkit.Must(t, err)
	defer content.Body.Close()
	results, err := io.ReadAll(content.Body)
	testkit.Must(t, err)
	testkit.Equal(t, "has the answer", strings.Contains(string(results), "Done."), true)
	_, err = client.Files.Delete(ctx, file.ID)
	testkit.Must(t, err)
	_, err = client.Files.Get(ctx, file.ID)
	testkit.Equal(t, "once it is deleted", openAIStatus(err), http.StatusNotFound)
	listed, err := client.Files.List(ctx, openai.FileListParams{})
	testkit.Must(t, err)
	testkit.Equal(t, "files", len(listed.Data), 1)
}

func TestOpenAIBatchesOfOtherEndpointsAreCancelledAndBookedSoFar(t *testing.T) {
	for endpoint, body := range map[openai.BatchNewParamsEndpoint]struct{ text, want string }{
		"/v1/responses":  {`{"model":"S","max_output_tokens":400,"input":"Hi"}`, "S 0.00315"},
		"/v1/embeddings": {`{"model":"S","input":"Hi"}`, "S 0.00015"},
	} {
		t.Run(string(endpoint), func(t *testing.T) {
			r, platform := gatewaytest.StartPlatform(t, wire.Chat, `{}`)
			r.Provider.Always(batchReply)
			client := openAIClient(r)
			ctx := t.Context()
			var lines bytes.Buffer
			for _, id := range []string{"a", "b"} {
				fmt.Fprintf(&lines, `{"custom_id":%q,"method":"POST","url":%q,"body":%s}`+"\n", id, endpoint, body.text)
			}
			file, err := client.Files.New(ctx, openai.FileNewParams{Purpose: "batch", File: openai.File(&lines, "in.jsonl", "application/jsonl")})
			testkit.Must(t, err)
			batch, err := client.Batches.New(ctx, openai.BatchNewParams{InputFileID: file.ID, Endpoint: endpoint, CompletionWindow: "24h"})
			testkit.Must(t, err)
			platform.Answer(1)
			_, err = client.Batches.Cancel(ctx, batch.ID)
			testkit.Must(t, err)
			testkit.Eventually(t, "it ends", func() bool { return r.Holds() == 0 })
			testkit.Equal(t, "booked", r.Booked(), []string{body.want})
			listed, err := client.Batches.List(ctx, openai.BatchListParams{})
			testkit.Must(t, err)
			testkit.Equal(t, "status", listed.Data[0].Status, "cancelled")
		})
	}
}

func TestAnthropicFilesAndBatches(t *testing.T) {
	r, platform := gatewaytest.StartPlatform(t, wire.Messages, `{}`)
	r.Provider.Always(batchReply)
	client := anthropicClient(r)
	ctx := t.Context()
	file, err := client.Beta.Files.Upload(ctx, anthropic.BetaFileUploadParams{File: anthropic.File(strings.NewReader("Notes"), "a.txt", "text/plain")})
	testkit.Must(t, err)
	listed, err := client.Beta.Files.List(ctx, anthropic.BetaFileListParams{})
	testkit.Must(t, err)
	testkit.Equal(t, "listed", listed.Data[0].ID, file.ID)
	described, err := client.Beta.Files.GetMetadata(ctx, file.ID, anthropic.BetaFileGetMetadataParams{})
	testkit.Must(t, err)
	testkit.Equal(t, "name", described.Filename, "a.txt")
	testkit.Equal(t, "size", described.SizeBytes, 5)
	download, err := client.Beta.Files.Download(ctx, file.ID, anthropic.BetaFileDownloadParams{})
	testkit.Must(t, err)
	defer download.Body.Close()
	content, err := io.ReadAll(download.Body)
	testkit.Must(t, err)
	testkit.Equal(t, "content", string(content), "Notes")
	_, err = client.Beta.Files.Delete(ctx, file.ID, anthropic.BetaFileDeleteParams{})
	testkit.Must(t, err)

	batch, err := client.Messages.Batches.New(ctx, anthropic.MessageBatchNewParams{Requests: []anthropic.MessageBatchNewParamsRequest{{
		CustomID: "a",
		Params:   anthropic.MessageBatchNewParamsRequestParams{Model: "S", MaxTokens: 400, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hi"))}},
	}}})
	testkit.Must(t, err)
	platform.Answer(1)
	testkit.Eventually(t, "it is booked unasked", func() bool { return r.Holds() == 0 })
	testkit.Equal(t, "booked", r.Booked(), []string{"S 0.00315"})
	results := client.Messages.Batches.ResultsStreaming(ctx, batch.ID, anthropic.MessageBatchResultsParams{})
	testkit.Equal(t, "has a result", results.Next(), true)
	testkit.Equal(t, "custom_id", results.Current().CustomID, "a")
	batch, err = client.Messages.Batches.Get(ctx, batch.ID, anthropic.MessageBatchGetParams{})
	testkit.Must(t, err)
	testkit.Equal(t, "status", batch.ProcessingStatus, "ended")
	_, err = client.Messages.Batches.Delete(ctx, batch.ID, anthropic.MessageBatchDeleteParams{})
	testkit.Must(t, err)
	batches, err := client.Messages.Batches.List(ctx, anthropic.MessageBatchListParams{})
	testkit.Must(t, err)
	testkit.Equal(t, "batches, once it is deleted", len(batches.Data), 0)
}
