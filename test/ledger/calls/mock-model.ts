// A loopback server that speaks enough of OpenAI's and Anthropic's APIs for their real clients.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

export const TOKENS = ["The claim ", "is covered ", "in full, é."];
export const COMPLETION = TOKENS.join("");
export const SERVED_MODEL = "large-2027-01";

const formatEvent = (data) => `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
const ANTHROPIC_MESSAGE = {
  id: "m",
  type: "message",
  role: "assistant",
  model: SERVED_MODEL,
  usage: { input_tokens: 3, output_tokens: 9 },
};
const OPENAI_COMPLETION = { id: "c", created: 1, model: SERVED_MODEL };

const PROTOCOLS = {
  "/v1/chat/completions": {
    json: {
      ...OPENAI_COMPLETION,
      choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: COMPLETION } }],
      usage: { prompt_tokens: 3, completion_tokens: 9 },
    },
    prologue: "",
    formatToken: (content) => formatEvent({ ...OPENAI_COMPLETION, choices: [{ index: 0, delta: { content } }] }),
    epilogue: `${formatEvent({ ...OPENAI_COMPLETION, choices: [{ index: 0, delta: {}, finish_reason: "stop" }] })}data: [DONE]\n\n`,
  },
  "/v1/messages": {
    json: { ...ANTHROPIC_MESSAGE, content: [{ type: "text", text: COMPLETION }], stop_reason: "end_turn" },
    prologue:
      formatEvent({ type: "message_start", message: { ...ANTHROPIC_MESSAGE, content: [] } }) +
      formatEvent({ type: "content_block_start", index: 0, content_block: { type: "text", text: "" } }),
    formatToken: (text) => formatEvent({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } }),
    epilogue: formatEvent({ type: "content_block_stop", index: 0 }) + formatEvent({ type: "message_stop" }),
  },
};

/** The prompt selects the behaviour: "stall" stops after the first token, and "flaky" fails twice first. */
export async function startMockModel() {
  /** Each request's body, the response bytes written so far, and the response. */
  const calls = [];
  const server = createServer(async (request, response) => {
    const input = (await buffer(request)).toString();
    const call = { input, output: "", response };
    calls.push(call);
    const write = (text) => {
      call.output += text;
      response.write(text);
    };
    const protocol = PROTOCOLS[new URL(request.url, "http://127.0.0.1").pathname];
    if (input.includes("flaky") && calls.length <= 2) {
      response.writeHead([429, 500][calls.length - 1], { "content-type": "application/json", "retry-after-ms": "1" });
      write('{"error":{"message":"try again","type":"overloaded"}}');
    } else if (JSON.parse(input).stream) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      write(protocol.prologue + protocol.formatToken(TOKENS[0]));
      if (input.includes("stall")) return;
      for (const token of TOKENS.slice(1)) write(protocol.formatToken(token));
      write(protocol.epilogue);
    } else {
      response.writeHead(200, { "content-type": "application/json" });
      write(JSON.stringify(protocol.json));
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { calls, url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
