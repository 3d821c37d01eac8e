// examples/worker, bundled by wrangler from the packed package, on the oldest and the newest workerd, with R2.
import { once } from "node:events";
import { cpSync, readdirSync } from "node:fs";
import { request } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { createWorkspace, ISSUER, parseJsonOutput } from "../support/records.ts";
import { getRuntimePath, Project, startHttpServer } from "./harness.ts";
import { startMiniflare, WORKERD_PATHS } from "./miniflare.ts";

const EVENT = "data: token\n\n";
const formatCompletion = (prompt) => `data: ${prompt}\n\ndata: [DONE]\n\n`;
const waitUntil = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 20 });

const project = new Project();
/** The model's responses that the tests finish themselves, by prompt. */
const openResponses = new Map();
let model: Awaited<ReturnType<typeof startHttpServer>>;

beforeAll(async () => {
  model = await startHttpServer(async (incoming, response) => {
    const prompt = await text(incoming);
    if (incoming.headers.authorization !== "Bearer token") return response.writeHead(401).end();
    if (prompt === "redirect") return response.writeHead(302, { location: "/login" }).end();
    if (prompt === "throttle") return response.writeHead(429).end("slow down");
    if (prompt === "disconnect") return response.destroy();
    response.setHeader("content-type", prompt === "json" ? "application/json" : "text/event-stream");
    if (prompt.startsWith("stall")) openResponses.set(prompt, response);
    else response.end(formatCompletion(prompt));
  });
  cpSync("examples/worker", project.path("examples/worker"), { recursive: true });
  cpSync("test/runtimes/worker-example-entry.ts", project.path("test/runtimes/entry.ts"));
  const wranglerArgs = "deploy test/runtimes/entry.ts --config examples/worker/wrangler.jsonc --dry-run --outdir";
  project.run(getRuntimePath("wrangler"), ...wranglerArgs.split(" "), project.path("out"));
});
afterAll(() => {
  model.close();
  project.remove();
});

describe.each(Object.keys(WORKERD_PATHS))("on the %s workerd", (version) => {
  let worker: Awaited<ReturnType<typeof startMiniflare>>;
  beforeAll(async () => {
    const listModules = (extension, type) =>
      readdirSync(project.path("out"))
        .filter((name) => name.endsWith(extension))
        .map((name) => ({ type, path: project.path(`out/${name}`) }));
    const options = {
      modulesRoot: project.path("out"),
      modules: [...listModules(".js", "ESModule"), ...listModules(".wasm", "CompiledWasm")],
      bindings: {
        DESTINATION: model.url,
        DESTINATION_TOKEN: "token",
        SIGNING_KEY: ISSUER.privatePem,
        LOG_ORIGIN: "gateway.example/receipts",
      },
      durableObjects: { CHAIN: { className: "Chain", useSQLite: true } },
      r2Buckets: ["EVIDENCE"],
      // Requests go straight to the Worker, so that it sees a client's disconnection itself.
      unsafeDirectSockets: [{ host: "127.0.0.1" }],
      outboundService: { external: { address: model.address, http: {} } },
      handleRuntimeStdio: (stdout, stderr) => [stdout, stderr].map((stream) => stream.resume()),
    };
    worker = await startMiniflare(options, version);
    worker.url = String(await worker.miniflare.unsafeGetDirectURL());
    openResponses.clear();
  });
  afterAll(() => worker?.miniflare.dispose());

  /** A failed body closes its connection, so each request has its own. */
  async function sendRequest(method, path, body?) {
    const [message] = await once(request(worker.url + path, { method, agent: false }).end(body), "response");
    return new Response(Readable.toWeb(message), { status: message.statusCode, headers: message.headers });
  }
  /** The oldest workerd ends a failed body as if it were complete. */
  const expectBodyFailure = (read) =>
    version === "oldest"
      ? expect(
          read.then(
            ({ done }) => done,
            () => true,
          ),
        ).resolves.toBe(true)
      : expect(read).rejects.toThrow();
  const post = (body) => sendRequest("POST", "", body);
  const getText = async (path) => (await sendRequest("GET", path)).text();
  const readReceipts = async () =>
    (await getText("receipts"))
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const findReceipt = async (id) => (await readReceipts()).find((receipt) => receipt.id === id);
  const findStartReceipt = async (id) =>
    (await readReceipts()).find(({ decision }) => decision.started_call?.id === id);
  const readObject = async (key) => (await (await worker.miniflare.getR2Bucket("EVIDENCE")).get(key)).text();

  /** Resolves once the first event has reached the client. */
  async function startStalledCall(prompt) {
    const responsePromise = post(prompt);
    const modelResponse = await waitUntil(() => openResponses.get(prompt));
    modelResponse.write(EVENT);
    const { headers, body } = await responsePromise;
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    expect([headers.get("content-type"), (await reader.read()).value]).toEqual(["text/event-stream", EVENT]);
    return { id: headers.get("receipt-id"), modelResponse, reader };
  }

  test("concurrent responses arrive unchanged, and their content is in R2", async () => {
    const prompts = Array.from({ length: 40 }, (_, index) => `{"a":1,"a":"${"e\u0301".repeat(2000 * index)}`);
    const responses = await Promise.all(prompts.map(post));
    expect(await Promise.all(responses.map((response) => response.text()))).toEqual(prompts.map(formatCompletion));
    for (const [index, { headers }] of responses.entries())
      expect(await readObject(`content/${headers.get("receipt-id")}.output`)).toBe(formatCompletion(prompts[index]));
    const receipts = await readReceipts();
    expect([receipts.length, JSON.parse(await getText("heads"))]).toEqual([
      80,
      { "model-gateway": receipts.at(-1).receipt_hash },
    ]);
  });

  test("if the model disconnects, the delivered events are sealed as truncated", async () => {
    const { id, modelResponse, reader } = await startStalledCall("stall and disconnect");
    modelResponse.destroy();
    await expectBodyFailure(reader.read());
    expect([(await findReceipt(id)).decision.output_truncated, await readObject(`content/${id}.output`)]).toEqual([
      true,
      EVENT,
    ]);
  });

  test.each(["before", "during"])("clients that disconnect %s the response all get a receipt", async (moment) => {
    const disconnectClient = async (prompt) => {
      const client = request(worker.url, { method: "POST" }).on("error", () => {});
      client.end(prompt);
      const modelResponse = await waitUntil(() => openResponses.get(prompt));
      if (moment === "during") {
        modelResponse.write(EVENT);
        await once((await once(client, "response"))[0], "data");
      }
      client.destroy();
      // The model continues until the gateway cancels its response.
      await waitUntil(() => modelResponse.destroyed || void modelResponse.write(EVENT));
    };
    const earlierCount = (await readReceipts()).length;
    await Promise.all(Array.from({ length: 20 }, (_, index) => disconnectClient(`stall ${moment} ${index}`)));
    await waitUntil(async () => (await readReceipts()).length === earlierCount + 40);
    const endReceipts = (await readReceipts()).slice(earlierCount).filter(({ decision }) => decision.output_truncated);
    expect(endReceipts).toHaveLength(20);
    for (const { id } of endReceipts) expect((await readObject(`content/${id}.output`)).replaceAll(EVENT, "")).toBe("");
  });

  test("a restart in mid-stream leaves the call's start receipt", async () => {
    const { id, reader } = await startStalledCall("stall and restart");
    await getText("test/restart");
    await expectBodyFailure(reader.read());
    expect([(await findStartReceipt(id)).decision.type, await findReceipt(id)]).toEqual(["call_started", undefined]);
  });

  test.each(["stream", "json"])("with a full store, no byte of a %s response is delivered", async (prompt) => {
    await getText("test/fill-storage");
    const readFirstChunk = async () => (await post(prompt)).body.getReader().read();
    await expectBodyFailure(readFirstChunk());
    await getText("test/free-storage");
    expect(await (await post(prompt)).text()).toBe(formatCompletion(prompt));
  });

  test.each([
    ["redirect", 502, 302],
    ["disconnect", 502, undefined],
    ["throttle", 429, 429],
  ])("a model's %s gives status %i, and the attempt is recorded", async (prompt, status, recordedStatus) => {
    const earlierCount = (await readReceipts()).length;
    const response = await post(prompt);
    await response.text();
    const receipts = (await readReceipts()).slice(earlierCount);
    expect([response.status, receipts.map(({ decision }) => decision.http_status)]).toEqual([status, [recordedStatus]]);
  });

  test("the alarm archives every receipt to R2, and the archive passes an audit with its content", async () => {
    expect(Number(await getText("test/get-alarm"))).toBeGreaterThan(0);
    await getText("test/fire-alarm");
    await waitUntil(async () => (await sendRequest("GET", "checkpoint")).ok);
    const workspace = createWorkspace({ "published.txt": await getText("checkpoint") });
    const bucket = await worker.miniflare.getR2Bucket("EVIDENCE");
    for (const { key } of (await bucket.list()).objects)
      workspace.write(key, Buffer.from(await (await bucket.get(key)).arrayBuffer()));
    const audit = workspace.run("verify archive --content content --public-key issuer.pub --head published.txt --json");
    expect(parseJsonOutput(audit).at(-1).summary, audit.stderr).toMatchObject({
      verdict: "verified",
      verified: (await readReceipts()).length,
    });
    expect(audit.stdout).toContain("end-receipt-missing");
  });
});
