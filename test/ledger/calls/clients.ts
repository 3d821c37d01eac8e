// The three SDKs behind one interface: `complete(prompt)` resolves to text, and `stream(prompt, signal)` yields tokens.
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, streamText } from "ai";
import OpenAI from "openai";

export const API_KEY = "test-api-key";
const createRequest = (content) => ({
  model: "large",
  max_tokens: 100,
  messages: [{ role: "user" as const, content }],
});

export const CLIENTS = {
  openai(url, fetch) {
    const { completions } = new OpenAI({ baseURL: `${url}/v1`, apiKey: API_KEY, fetch }).chat;
    return {
      complete: async (prompt) => (await completions.create(createRequest(prompt))).choices[0].message.content,
      async *stream(prompt, signal?) {
        for await (const { choices } of await completions.create(
          { ...createRequest(prompt), stream: true },
          { signal },
        ))
          if (choices[0].delta.content) yield choices[0].delta.content;
      },
    };
  },
  anthropic(url, fetch) {
    const { messages } = new Anthropic({ baseURL: url, apiKey: API_KEY, fetch });
    return {
      complete: async (prompt) => (await messages.create(createRequest(prompt))).content[0].text,
      async *stream(prompt, signal?) {
        for await (const event of await messages.create({ ...createRequest(prompt), stream: true }, { signal }))
          if (event.type === "content_block_delta") yield event.delta.text;
      },
    };
  },
  ai(url, fetch) {
    const model = createOpenAI({ baseURL: `${url}/v1`, apiKey: API_KEY, fetch }).chat("large");
    return {
      complete: async (prompt) => (await generateText({ model, prompt })).text,
      stream: (prompt, abortSignal?) => streamText({ model, prompt, abortSignal, onError() {} }).textStream,
    };
  },
};
