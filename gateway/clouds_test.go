package gateway_test

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

const withKey = `,"api_key":"` + fakeprovider.Key + `"`

// startCloud serves a rig whose only provider, "cloud", has those fields and is on a fake.
func startCloud(t *testing.T, client form, fields string) rig {
	r := client.start(t, "{}")
	r.Provider.AsCloud()
	r.PutProviderWith("cloud", `{"base_url":"`+r.Provider.URL+`",`+fields+`}`)
	for _, model := range []string{"S", "H"} {
		testkit.Must(t, r.Catalog.DeleteModel(t.Context(), models.Farecap, model, true))
	}
	testkit.Must(t, r.Catalog.DeleteProvider(t.Context(), models.Farecap, "fake", true))
	return r
}

func TestEachCloudIsCalledAtItsOwnPathAndPrice(t *testing.T) {
	t.Parallel()
	const (
		bedrock  = `"protocol":"bedrock","region":"eu-west-1"`
		vertex   = `"protocol":"vertex","project":"acme"`
		regional = vertex + `,"region":"us-east5"`
		azure    = `"protocol":"azure"`
		location = "/projects/acme/locations/"
	)
	// A unit call is 100 tokens in and 400 out. Opus 5.5 lists at $4 and $20, and GPT-6.1 Sol at $2 and $10.
	for name, test := range map[string]struct {
		provider, model, upstream       string
		stream                          bool
		target, sent, keyHeader, charge string
	}{
		"Claude on Bedrock":   {bedrock, "claude-opus-5-5", "", true, "/anthropic/v1/messages", "eu.anthropic.claude-opus-5-5", "X-Api-Key", "0.00924"},
		"a global profile":    {bedrock, "claude-opus-5-5", "global.anthropic.claude-opus-5-5", false, "/anthropic/v1/messages", "", "X-Api-Key", "0.0084"},
		"a model that is new": {bedrock, "claude-opus-5-6", "", false, "/anthropic/v1/messages", "eu.anthropic.claude-opus-5-6", "X-Api-Key", "0.00924"},
		"GPT on Bedrock":      {bedrock, "gpt-6.1-sol", "", true, "/openai/v1/responses", "openai.gpt-6.1-sol", "Authorization", "0.00462"},
		"an open model":       {bedrock, "openai.gpt-oss-120b-1:0", "", false, "/openai/v1/chat/completions", "", "Authorization", "0.000255"},
		"its maker's name":    {bedrock, "gpt-oss-120b", "", false, "/openai/v1/chat/completions", "openai.gpt-oss-120b-1:0", "Authorization", "0.000255"},
		"Gemini on Vertex": {
			regional, "gemini-2.5-flash", "", true,
			"/v1beta1" + location + "us-east5/publishers/google/models/gemini-2.5-flash:streamGenerateContent?alt=sse", "", "X-Goog-Api-Key", "0.00103",
		},
		"Claude on Vertex": {
			vertex, "claude-opus-5-5", "", false, "/v1" + location + "global/publishers/anthropic/models/claude-opus-5-5:rawPredict", "", "X-Api-Key", "0.0084",
		},
		"Claude in a region": {
			regional, "claude-opus-5-5", "", true, "/v1" + location + "us-east5/publishers/anthropic/models/claude-opus-5-5:streamRawPredict", "", "X-Api-Key", "0.00924",
		},
		"a deployment on Azure": {azure, "gpt-6.1-sol", "prod", false, "/openai/v1/chat/completions", "", "Api-Key", "0.0042"},
		"a data zone":           {azure + `,"region":"eu"`, "gpt-6.1-sol", "", false, "/openai/v1/chat/completions", "", "Api-Key", "0.00462"},
		"Claude on Azure":       {azure, "claude-opus-5-5", "prod", true, "/anthropic/v1/messages", "", "X-Api-Key", "0.0084"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startCloud(t, form{wire.Chat, test.stream}, test.provider+withKey)
			if test.upstream != "" {
				r.PutModel(test.model, `{"provider":"cloud","upstream_model":"`+test.upstream+`"}`)
			}
			testkit.Equal(t, "answer", r.answer(r.Call(r.unit(test.model))).Text, unitReply.Text)
			sent := r.Provider.Last()
			testkit.Equal(t, "request", sent.Target+" "+sent.Model, test.target+" "+cmp.Or(test.sent, test.upstream, test.model))
			has(t, sent.Header.Get(test.keyHeader), fakeprovider.Key)
			r.booked(test.model + " " + test.charge)
		})
	}
}

func TestVertexCountsTokens(t *testing.T) {
	t.Parallel()
	r := startCloud(t, form{wire.Messages, false}, `"protocol":"vertex","project":"acme"`+withKey)
	for _, model := range []string{"claude-opus-5-5", "gemini-2.5-flash"} {
		counted := r.Caller.Do(http.MethodPost, "/v1/messages/count_tokens", `{"model":"`+model+`","messages":[{"role":"user","content":"one two"}]}`)
		testkit.Equal(t, model, counted.Text("input_tokens"), "6")
	}
}

func TestFaultBedrockRejectsSystemMessagesOrBetaFlags(t *testing.T) {
	t.Parallel()
	r := startCloud(t, form{wire.Messages, false}, `"protocol":"bedrock","region":"us-east-1"`+withKey)
	const reminder = `{"role":"system","content":"Hurry."}`
	r.answer(r.Call(with(r.unit("claude-opus-5-5"), "messages.-1", reminder), "Anthropic-Beta", "claude-code-20250219,interleaved-thinking-2025-05-14"))
	testkit.Equal(t, "betas", r.Provider.Last().Header.Get("Anthropic-Beta"), "interleaved-thinking-2025-05-14")
	testkit.Equal(t, "the reminder", r.Provider.Last().LastText(), "Hurry.")

	chat := `{"model":"claude-opus-5-5","max_tokens":400,"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi"},` + reminder + `]}`
	testkit.Equal(t, "translated", r.Caller.Do(http.MethodPost, "/v1/chat/completions", chat).Status, http.StatusOK)
	testkit.Equal(t, "roles", r.sent("[system,messages.#.role]").Raw, `["Be brief.",["user"]]`)
	r.booked("claude-opus-5-5 0.00924", "claude-opus-5-5 0.00924")
}

func TestAnOpenWeightModelIsNotChargedAtAnotherHostsPrice(t *testing.T) {
	t.Parallel()
	r := startCloud(t, form{wire.Chat, false}, `"protocol":"azure"`+withKey)
	refused(t, r.Call(r.unit("gpt-oss-120b")), models.UnknownModel)
	r.PutModel("gpt-oss-120b", `{"provider":"cloud"}`)
	refused(t, r.Call(r.unit("gpt-oss-120b")), models.UnknownModel, "has no price")
	r.wentOut(0)
}

func TestAModelCannotBeGivenToACloudThatNeverServesIt(t *testing.T) {
	for name, test := range map[string]struct{ provider, model, settings, want string }{
		"Claude with an express key": {`"protocol":"vertex"`, "claude-opus-5-5", `{"provider":"cloud"}`, "provider has no project"},
		"in a list":                  {`"protocol":"vertex"`, "claude-opus-5-5", `{"providers":[{"provider":"cloud"}]}`, "providers[0].provider has no project"},
		"Nova":                       {`"protocol":"bedrock","region":"us-east-1"`, "nova", `{"provider":"cloud","upstream_model":"us.amazon.nova-pro-v1:0"}`, "Converse"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startCloud(t, form{wire.Chat, false}, test.provider+withKey)
			has(t, r.Do(http.MethodPut, "/api/v1/models/"+test.model, test.settings).Body, test.want)
		})
	}
	t.Run("the project is removed later", func(t *testing.T) {
		t.Parallel()
		r := startCloud(t, form{wire.Chat, false}, `"protocol":"vertex","project":"acme"`+withKey)
		r.PutModel("claude-opus-5-5", `{"provider":"cloud"}`)
		r.PutProviderWith("cloud", `{"project":""}`)
		refused(t, r.Call(r.unit("claude-opus-5-5")), models.UnknownModel, "has no project")
		r.wentOut(0)
	})
}

func TestAModelIDThatBedrockRefusesFailsOver(t *testing.T) {
	for _, message := range []string{"The provided model identifier is invalid.", "Invocation of model ID a with on-demand throughput isn’t supported."} {
		t.Run(message, func(t *testing.T) {
			t.Parallel()
			r := startCloud(t, form{wire.Messages, false}, `"protocol":"bedrock","region":"us-east-1"`+withKey)
			r.addModelH(wire.Messages)
			r.PutModel("claude-opus-5-5", `{"providers":[{"provider":"cloud"},{"provider":"of-H"}]}`)
			r.Provider.Always(fakeprovider.Reply{Status: http.StatusBadRequest, Raw: `{"message":"` + message + `"}`})
			r.answer(r.Call(r.unit("claude-opus-5-5")))
			has(t, r.API(http.MethodGet, "/alerts", "").Body, message)
			has(t, r.API(http.MethodPost, "/providers/cloud/test", "{}").Text("message"), "one of your inference profiles")
		})
	}
}

func TestACloudsSettingsAreChecked(t *testing.T) {
	r := startChat(t, "{}")
	for body, want := range map[string]string{
		`{"protocol":"bedrock","region":" US-East-1 "}`:                                     "https://bedrock-runtime.us-east-1.amazonaws.com",
		`{"protocol":"vertex","project":"acme","region":"eu"}`:                              "https://aiplatform.eu.rep.googleapis.com",
		`{"protocol":"azure","base_url":"https://acme.openai.azure.com/openai/v1/"}`:        `"https://acme.openai.azure.com"`,
		`{"protocol":"bedrock","region":"example.com/"}`:                                    "must be an AWS region",
		`{"protocol":"vertex"}`:                                                             "project must be",
		`{"protocol":"azure"}`:                                                              "base_url is required",
		`{"protocol":"vertex","project":"acme","base_url":"https://elsewhere.example.com"}`: "api_key is required",
	} {
		has(t, r.Do(http.MethodPut, "/api/v1/providers/cloud", body).Body, want)
		r.Do(http.MethodDelete, "/api/v1/providers/cloud", "")
	}
}

// The tests of default credentials give each library all that it needs, so that none looks for a metadata service.

func setAWSKeys(t *testing.T, keys aws.Credentials) {
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY": keys.SecretAccessKey, "AWS_SESSION_TOKEN": keys.SessionToken, "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
	} {
		t.Setenv(name, value)
	}
}

func TestAWSKeysAreLookedForAgainOnceRefused(t *testing.T) {
	setAWSKeys(t, aws.Credentials{AccessKeyID: "AKIDREVOKED", SecretAccessKey: "secret"})
	r := startCloud(t, form{wire.Messages, false}, `"protocol":"bedrock","region":"us-east-1"`)
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusForbidden})
	refused(t, r.Call(r.unit("claude-opus-5-5")), models.ProviderUnreachable)

	setAWSKeys(t, aws.Credentials{AccessKeyID: "AKIDREPLACED", SecretAccessKey: "secret"})
	r.Provider.Always(unitReply)
	r.answer(r.Call(r.unit("claude-opus-5-5")))
	has(t, r.Provider.Last().Header.Get("Authorization"), "AKIDREPLACED")
}

func TestNoSecretThatAProviderQuotesIsShown(t *testing.T) {
	setAWSKeys(t, aws.Credentials{AccessKeyID: "ASIAFORTESTS23456789", SecretAccessKey: "secret", SessionToken: "SessionFirst/SessionSecond=="})
	r := startCloud(t, form{wire.Messages, true}, `"protocol":"bedrock","region":"us-east-1","headers":{"X-Gateway-Key":"gateway-secret"}`)
	const quoted = `{"type":"error","error":{"message":"Refused ASIAFORTESTS23456789 SessionFirst\/SessionSecond\u003d gateway-secret project_number:123456789012"}}`
	for _, reply := range []fakeprovider.Reply{{Status: http.StatusBadRequest, Raw: quoted}, {Status: http.StatusForbidden, Raw: quoted}, events(quoted)} {
		r.Provider.Always(reply)
		shown := r.Call(r.unit("claude-opus-5-5")).Body + r.API(http.MethodGet, "/alerts", "").Body + r.API(http.MethodPost, "/providers/cloud/test", "{}").Body
		has(t, shown, "Refused [hidden]")
		lacks(t, shown, "ASIAFORTESTS", "SessionFirst", "SessionSecond", "gateway-secret", "123456789012")
	}
}

func TestBedrockCallsAreSignedWithTheServersCredentials(t *testing.T) {
	keys := aws.Credentials{AccessKeyID: "AKIDFORTESTS", SecretAccessKey: "secret"}
	setAWSKeys(t, keys)
	r := startCloud(t, form{wire.Chat, false}, `"protocol":"bedrock","region":"us-east-1"`)
	r.answer(r.Call(r.unit("claude-opus-5-5")))

	sent := r.Provider.Last()
	again, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.Provider.URL+sent.Target, bytes.NewReader(sent.Body()))
	testkit.Must(t, err)
	again.Header = http.Header{"Content-Type": sent.Header["Content-Type"], "Anthropic-Version": sent.Header["Anthropic-Version"]}
	signedAt, err := time.Parse("20060102T150405Z", sent.Header.Get("X-Amz-Date"))
	testkit.Must(t, err)
	digest := sha256.Sum256(sent.Body())
	testkit.Must(t, sigv4.NewSigner().SignHTTP(t.Context(), keys, again, hex.EncodeToString(digest[:]), "bedrock", "us-east-1", signedAt))
	testkit.Equal(t, "the signature of what arrived", sent.Header.Get("Authorization"), again.Header.Get("Authorization"))
}

// startTokenServer issues the fake provider's key as a token, and counts the requests for one.
func startTokenServer(t *testing.T, asked func(*http.Request)) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		asked(r)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, fakeprovider.Key)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestVertexCallsUseApplicationDefaultCredentials(t *testing.T) {
	tokens, requests := startTokenServer(t, func(r *http.Request) { has(t, r.FormValue("grant_type"), "jwt-bearer") })
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(t, err)
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	file := filepath.Join(t.TempDir(), "account.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)

	const provider = `"protocol":"vertex","project":"acme"`
	without := startCloud(t, form{wire.Chat, false}, provider)
	refused(t, without.Call(without.unit("gemini-2.5-flash")), models.ProviderUnreachable)
	has(t, without.API(http.MethodPost, "/providers/cloud/test", "{}").Text("message"), "cloud credentials could not be used", "account.json")

	account := fmt.Appendf(nil, `{"type":"service_account","client_email":"farecap@acme.example","private_key":%q,"token_uri":%q}`, private, tokens)
	testkit.Must(t, os.WriteFile(file, account, 0o600))
	r := startCloud(t, form{wire.Chat, false}, provider)
	r.answer(r.Call(r.unit("gemini-2.5-flash")))
	r.answer(r.Call(r.unit("claude-opus-5-5")))
	testkit.Equal(t, "tokens fetched", requests.Load(), 1)

	r.Provider.Always(fakeprovider.Reply{Status: http.StatusUnauthorized})
	for range 3 {
		refused(t, r.Call(r.unit("gemini-2.5-flash")), models.ProviderUnreachable)
	}
	testkit.Equal(t, "tokens fetched after one was refused", requests.Load(), 2)
}

func TestAzureCallsUseTheServersIdentity(t *testing.T) {
	resources := make(chan string, 10)
	tokens, _ := startTokenServer(t, func(r *http.Request) { resources <- r.FormValue("resource") })
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
	t.Setenv("IDENTITY_ENDPOINT", tokens)
	t.Setenv("AZURE_CLIENT_ID", rand.Text()) // The library keeps each identity's tokens for the whole process.
	t.Setenv("IDENTITY_HEADER", "secret")
	r := startCloud(t, form{wire.Chat, false}, `"protocol":"azure"`)
	for _, model := range []string{"gpt-6.1-sol", "claude-opus-5-5", "gpt-6.1-sol"} {
		r.answer(r.Call(r.unit(model)))
	}
	close(resources)
	var asked []string
	for resource := range resources {
		asked = append(asked, strings.TrimPrefix(resource, "https://"))
	}
	testkit.Equal(t, "scopes", asked, []string{"cognitiveservices.azure.com", "ai.azure.com"})
}
