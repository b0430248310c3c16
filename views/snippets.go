package views

import (
	"strconv"
	"strings"
)

// Snippet is code that makes a first call through Farecap.
type Snippet struct{ Client, Code string }

// Snippets returns one for each client. Each reads the key from FARECAP_KEY, and names the run per call.
func Snippets(origin, chatModel, messagesModel string) []Snippet {
	quoted := func(model string) string { return strings.ReplaceAll(strconv.Quote(model), "'", `\u0027`) }
	fill := strings.NewReplacer("ORIGIN", origin, "CHAT_MODEL", quoted(chatModel), "MESSAGES_MODEL", quoted(messagesModel),
		"OPENCODE_MODEL", quoted("farecap/"+chatModel))
	filled := make([]Snippet, len(snippets))
	for at, snippet := range snippets {
		filled[at] = Snippet{snippet.Client, fill.Replace(snippet.Code)}
	}
	return filled
}

var snippets = []Snippet{
	{"curl", `curl ORIGIN/v1/chat/completions \
  -H "Authorization: Bearer $FARECAP_KEY" \
  -H "Content-Type: application/json" \
  -H "Farecap-Run: first-run" \
  -d '{"model": CHAT_MODEL, "messages": [{"role": "user", "content": "Hello"}]}'`},

	{"OpenAI SDK, Python", `import os
from openai import OpenAI

client = OpenAI(base_url="ORIGIN/v1", api_key=os.environ["FARECAP_KEY"])

reply = client.chat.completions.create(
    model=CHAT_MODEL,
    messages=[{"role": "user", "content": "Hello"}],
    extra_headers={"Farecap-Run": "first-run"},
)
print(reply.choices[0].message.content)`},

	{"OpenAI SDK, JavaScript", `import OpenAI from "openai";

const client = new OpenAI({ baseURL: "ORIGIN/v1", apiKey: process.env.FARECAP_KEY });

const reply = await client.chat.completions.create(
  { model: CHAT_MODEL, messages: [{ role: "user", content: "Hello" }] },
  { headers: { "Farecap-Run": "first-run" } },
);
console.log(reply.choices[0].message.content);`},

	{"OpenAI SDK, Go", `package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func main() {
	client := openai.NewClient(option.WithBaseURL("ORIGIN/v1"), option.WithAPIKey(os.Getenv("FARECAP_KEY")))

	reply, err := client.Chat.Completions.New(context.Background(), openai.ChatCompletionNewParams{
		Model:    CHAT_MODEL,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello")},
	}, option.WithHeader("Farecap-Run", "first-run"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Choices[0].Message.Content)
}`},

	{"Anthropic SDK, Python", `import os
from anthropic import Anthropic

client = Anthropic(base_url="ORIGIN", api_key=os.environ["FARECAP_KEY"])

reply = client.messages.create(
    model=MESSAGES_MODEL,
    max_tokens=1024,
    messages=[{"role": "user", "content": "Hello"}],
    extra_headers={"Farecap-Run": "first-run"},
)
print(reply.content[0].text)`},

	{"LangChain", `import os
from langchain_openai import ChatOpenAI

llm = ChatOpenAI(model=CHAT_MODEL, base_url="ORIGIN/v1", api_key=os.environ["FARECAP_KEY"])

reply = llm.invoke("Hello", extra_headers={"Farecap-Run": "first-run"})
print(reply.content)`},

	{"Pydantic AI", `import os
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

provider = OpenAIProvider(base_url="ORIGIN/v1", api_key=os.environ["FARECAP_KEY"])
agent = Agent(OpenAIChatModel(CHAT_MODEL, provider=provider))

result = agent.run_sync("Hello", model_settings={"extra_headers": {"Farecap-Run": "first-run"}})
print(result.output)`},

	{"Claude Code", `# It names Claude models, so Farecap needs an Anthropic provider.
export ANTHROPIC_BASE_URL=ORIGIN
export ANTHROPIC_AUTH_TOKEN=$FARECAP_KEY

# Each session is a run, under the cap per run. To name the run yourself:
ANTHROPIC_CUSTOM_HEADERS="Farecap-Run: first-run" claude`},

	{"Codex", `# In ~/.codex/config.toml. Each session is a run, under the cap per run.
model = CHAT_MODEL
model_provider = "farecap"
# With a model from another vendor than OpenAI, add: web_search = "disabled"

[model_providers.farecap]
name = "Farecap"
base_url = "ORIGIN/v1"
env_key = "FARECAP_KEY"
wire_api = "responses"`},

	{"OpenCode", `// In opencode.jsonc. Each session is a run, under the cap per run.
{
  "model": OPENCODE_MODEL,
  "provider": {
    "farecap": {
      "npm": "@ai-sdk/openai-compatible",
      "name": "Farecap",
      "options": { "baseURL": "ORIGIN/v1", "apiKey": "{env:FARECAP_KEY}" },
      "models": { CHAT_MODEL: {} }
    }
  }
}`},
}
