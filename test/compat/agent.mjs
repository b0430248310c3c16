// An agent loop on the Vercel AI SDK that knows nothing of Farecap but a base URL and a key.
// Usage: node agent.mjs PROTOCOL STREAMED URL KEY
import process from "node:process";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [protocol, streamed, url, apiKey] = process.argv.slice(2);
const settings = { baseURL: `${url}/v1`, apiKey };
const model = protocol === "messages" ? createAnthropic(settings)("S") : createOpenAI(settings)[protocol]("S");

const refunded = [];
const refund = tool({
  description: "Refunds an order",
  inputSchema: z.object({ order: z.number() }),
  execute: ({ order }) => `refund ${refunded.push(order)} is made`,
});
const run = streamed === "true" ? streamText : generateText;
const result = await run({ model, maxOutputTokens: 400, prompt: "Refund every order.", tools: { refund }, stopWhen: stepCountIs(50) });

const [text, finishReason] = await Promise.all([result.text, result.finishReason]);
process.stdout.write(JSON.stringify({ refunded, text, finishReason }));
