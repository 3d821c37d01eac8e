// The rules of `createFetch` and of start receipts, with an injected `fetch` and a store whose writes can be paused.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, test, vi } from "vitest";
import { openLedger, verifyReceipt } from "../../../src/index.ts";
import { folderStore } from "../../../src/node.ts";
import { computeSha256, toText, toUtf8 } from "../../support/common.ts";
import { createMemoryBucket } from "../../support/memory-bucket.ts";
import { createWorkspace, ISSUER } from "../../support/records.ts";

const MODEL_URL = "http://127.0.0.1/v1/chat?api-key=query-secret";
const POST = { method: "POST", headers: { authorization: "header-secret" }, body: '{"model":"large"}' };
const DRAFT = { agent: { id: "triage" }, model: {}, decision: { type: "chat" }, input: "prompt" };

const createResponse = (body, contentType = "application/json", status = 200) =>
  new Response(body, { status, headers: { "content-type": contentType } });
const waitForMacrotask = () => new Promise(setImmediate);

async function createFixture(ledgerOptions = {}) {
  const receipts = [];
  const store = {
    beforeWrite: () => {},
    async append(agents, extend) {
      const batch = await extend(agents.map(() => (receipts.length > 0 ? JSON.stringify(receipts.at(-1)) : undefined)));
      if (batch.length > 0) await store.beforeWrite();
      receipts.push(...batch.map(({ text }) => JSON.parse(text)));
    },
    async *newest() {},
  };
  const ledger = await openLedger(store, { signer: ISSUER.privateKey, ...ledgerOptions });
  /** Expects the promise from `startCall` to stay pending while the store's next write is paused, and then returns it. */
  const expectWithheld = async (startCall) => {
    let resumeWrite: () => void;
    store.beforeWrite = () =>
      new Promise((resolve) => {
        resumeWrite = resolve;
      });
    const onSettled = vi.fn();
    const promise = startCall().finally(onSettled);
    await vi.waitUntil(() => resumeWrite, { timeout: 60_000, interval: 1 });
    await waitForMacrotask();
    expect(onSettled).not.toHaveBeenCalled();
    store.beforeWrite = () => {};
    resumeWrite();
    return promise;
  };
  const createFetch = (fetch, options = {}) =>
    ledger.createFetch({ agent: { id: "triage" }, fetch: async (...args) => fetch(...args), ...options });
  return { ledger, store, receipts, expectWithheld, createFetch };
}

describe("createFetch", () => {
  test("withholds JSON until its receipt is durable, and records no header or query", async () => {
    const { receipts, expectWithheld, createFetch } = await createFixture();
    const fetch = createFetch(() => createResponse('{"a":1,"a":2}', "Application/JSON; charset=utf-8"));
    let response: Response;
    const text = await expectWithheld(async () => {
      response = await fetch(MODEL_URL, POST);
      return response.text();
    });
    expect([text, receipts.length, receipts[0].id]).toEqual(['{"a":1,"a":2}', 1, response.headers.get("receipt-id")]);
    expect(receipts[0].decision).toMatchObject({
      input_hash: computeSha256(POST.body),
      output_hash: computeSha256(text),
    });
    expect(JSON.stringify(receipts)).not.toContain("secret");
  });

  test("withholds a stream's first byte until its start receipt is durable, and its end until its receipt is", async () => {
    const { receipts, expectWithheld, createFetch } = await createFixture();
    const fetch = createFetch(() => createResponse("data: a\n\n", "text/event-stream"));
    let reader: ReadableStreamDefaultReader;
    await expectWithheld(async () => {
      reader = (await fetch(MODEL_URL, POST)).body.getReader();
      return reader.read();
    });
    expect(receipts).toMatchObject([{ decision: { type: "call_started" } }]);
    expect((await expectWithheld(() => reader.read())).done).toBe(true);
    expect(receipts).toHaveLength(2);
  });

  test("cancelling seals only the chunks that were read, and cancels the source", async () => {
    const { receipts, createFetch } = await createFixture();
    const cancel = vi.fn();
    const source = new ReadableStream({ pull: (controller) => controller.enqueue(toUtf8("token")), cancel });
    const reader = (await createFetch(() => createResponse(source, "text/plain"))(MODEL_URL, POST)).body.getReader();
    await reader.read();
    await reader.cancel();
    expect(receipts[1].decision).toMatchObject({ output_hash: computeSha256("token"), output_truncated: true });
    expect(cancel).toHaveBeenCalledOnce();
  });

  test.each(["application/json", "text/event-stream"])(
    "a store failure errors a %s body, and delivers no byte",
    async (contentType) => {
      const { ledger, store, createFetch } = await createFixture();
      store.beforeWrite = () => Promise.reject(new Error("disk full"));
      const response = await createFetch(() => createResponse("{}", contentType))(MODEL_URL, POST);
      await expect(response.body.getReader().read()).rejects.toMatchObject({ code: "store-failed" });
      await ledger.close();
    },
  );

  test("a streamed body that is dropped unread is sealed once it is garbage-collected", async () => {
    setFlagsFromString("--expose-gc");
    const collectGarbage = runInNewContext("gc");
    const { receipts, createFetch } = await createFixture();
    await createFetch(() => createResponse(new ReadableStream(), "text/event-stream"))(MODEL_URL, POST);
    await vi.waitUntil(() => collectGarbage() ?? receipts.length === 2, { timeout: 60_000 });
    expect(receipts[1].decision).toMatchObject({ output_hash: computeSha256(""), output_truncated: true });
  });

  test("the ledger's signal aborts a request that has no response yet", async () => {
    const controller = new AbortController();
    const { ledger, createFetch } = await createFixture({ signal: controller.signal });
    const fetch = createFetch((_url, { signal }) => {
      controller.abort("stopped");
      signal.throwIfAborted();
    });
    await expect(fetch(MODEL_URL, POST)).rejects.toBe("stopped");
    await ledger.close();
  });

  test("a closed ledger rejects before the request is sent", async () => {
    const { ledger, createFetch } = await createFixture();
    const sendRequest = vi.fn();
    const fetch = createFetch(sendRequest);
    await ledger.close();
    await expect(fetch(MODEL_URL, POST)).rejects.toThrow("closed");
    expect(sendRequest).not.toHaveBeenCalled();
  });

  test("a network error, an unread error body and a response with no body are each recorded", async () => {
    const { ledger, receipts, createFetch } = await createFixture();
    const error = new TypeError("fetch failed");
    await expect(createFetch(() => Promise.reject(error))(MODEL_URL, POST)).rejects.toBe(error);
    expect((await createFetch(() => new Response(null, { status: 204 }))(MODEL_URL, POST)).body).toBeNull();
    await createFetch(() => createResponse("<h1>Bad gateway</h1>", "text/html", 502))(MODEL_URL, POST);
    await ledger.close();
    expect(
      receipts.map(({ decision }) => [decision.http_status, decision.output_truncated, decision.output_hash]),
    ).toEqual([
      [undefined, true, computeSha256("")],
      [204, undefined, computeSha256("")],
      [502, undefined, computeSha256("<h1>Bad gateway</h1>")],
    ]);
  });

  test("by default only POST requests are sealed, apart from token exchanges; shouldSeal overrides that", async () => {
    const { receipts, createFetch } = await createFixture();
    const echoBody = async (...args) => createResponse(await new Request(...args).text());
    await createFetch(echoBody)(MODEL_URL);
    const tokenRequest = new Request("http://127.0.0.1/oauth/token?grant=1", POST);
    expect(await (await createFetch(echoBody)(tokenRequest)).text()).toBe(POST.body);
    await createFetch(echoBody, { shouldSeal: async () => false })(MODEL_URL, POST);
    expect(receipts).toEqual([]);
    await (await createFetch(echoBody, { shouldSeal: ({ method }) => method === "GET" })(MODEL_URL)).text();
    expect(receipts).toHaveLength(1);
  });

  const createForm = () => {
    const form = new FormData();
    form.set("model", "large");
    form.set("file", new Blob([Uint8Array.of(0xff, 0)]));
    return form;
  };
  test.each([
    ["a Request", () => [new Request(MODEL_URL, POST)]],
    ["FormData", () => [MODEL_URL, { method: "post", body: createForm() }]],
    ["a stream", () => [new URL(MODEL_URL), { ...POST, body: new Blob([POST.body]).stream(), duplex: "half" }]],
    ["a string with a lone surrogate", () => [MODEL_URL, { ...POST, body: '{"model":"large","prompt":"\ud800"}' }]],
  ])("the sealed input is what is sent, for %s", async (_title, createArguments) => {
    const { receipts, createFetch } = await createFixture();
    let sentBody: Uint8Array;
    const fetch = createFetch(async (...args) => {
      const request = new Request(...args);
      if (request.headers.get("content-type")?.startsWith("multipart")) await request.clone().formData();
      sentBody = new Uint8Array(await request.arrayBuffer());
      return createResponse("{}");
    });
    await (await fetch(...createArguments())).text();
    expect(receipts).toMatchObject([{ model: { name: "large" }, decision: { input_hash: computeSha256(sentBody) } }]);
  });

  test("getCallMetadata adds to the model and the metadata; if it fails, the call is still sealed", async () => {
    const { receipts, createFetch } = await createFixture();
    const getCallMetadata = ({ output }) => JSON.parse(toText(output));
    for (const body of ['{"model":{"version":"2"},"metadata":{"tokens":9}}', "private text", '{"model":"large"}'])
      expect(
        await (
          await createFetch(() => createResponse(body), { metadata: { tenant: "a" }, getCallMetadata })(MODEL_URL, POST)
        ).text(),
      ).toBe(body);
    const failedMetadata = { tenant: "a", call_metadata_failed: true };
    expect(receipts.map(({ metadata }) => metadata)).toEqual([
      { tenant: "a", tokens: 9 },
      failedMetadata,
      failedMetadata,
    ]);
    expect(receipts[0].model).toEqual({ provider: "127.0.0.1", name: "large", version: "2" });
  });

  test.each([
    [{ agnet: {} }],
    [{ agent: {} }],
    [{ shouldSeal: true }],
    [{ decision: { type: "a", output_truncated: false } }],
  ])("rejects the options %j at once", async (options) => {
    const { createFetch } = await createFixture();
    expect(() => createFetch(vi.fn(), options)).toThrow(expect.objectContaining({ name: "ReceiptHashError" }));
  });
});

describe("sealStream", () => {
  test("with startReceipt, withholds the first byte until the start receipt is durable", async () => {
    const { ledger, receipts, expectWithheld } = await createFixture();
    let reader: ReadableStreamDefaultReader;
    const { value } = await expectWithheld(() => {
      reader = new Blob(["token"])
        .stream()
        .pipeThrough(ledger.sealStream(DRAFT, { startReceipt: true }))
        .getReader();
      return reader.read();
    });
    await reader.read();
    expect(toText(value)).toBe("token");
    expect(receipts[0].decision.started_call).toEqual({ id: receipts[1].id, input_hash: computeSha256("prompt") });
  });

  test("with startReceipt, delivers nothing if the store fails", async () => {
    const { ledger, store } = await createFixture();
    store.beforeWrite = () => Promise.reject(new Error("disk full"));
    const stream = ledger.sealStream(DRAFT, { startReceipt: true });
    await expect(new Blob(["token"]).stream().pipeThrough(stream).getReader().read()).rejects.toMatchObject({
      code: "store-failed",
    });
    await ledger.close();
  });
});

describe("an output of several blocks, with a content bucket", () => {
  /** Yields 3.5 MB of letters after `prefix`. */
  function createLargeOutput(prefix = "") {
    let chunkCount = 0;
    return new ReadableStream({
      start: (controller) => controller.enqueue(toUtf8(prefix)),
      pull: (controller) =>
        chunkCount++ < 50
          ? controller.enqueue(new Uint8Array(70_001).fill(0x61 + (chunkCount % 26)))
          : controller.close(),
    });
  }
  async function openContentLedger(onRequest?) {
    const content = createMemoryBucket({ onRequest });
    const ledger = await openLedger(folderStore(createWorkspace().path("ledger")), {
      signer: ISSUER.privateKey,
      content,
    });
    return { content, ledger };
  }

  test("is stored exactly, even if the reader overwrites its chunks", async () => {
    const { content, ledger } = await openContentLedger();
    const stream = ledger.sealStream({ ...DRAFT, id: "R" });
    for await (const chunk of createLargeOutput().pipeThrough(stream)) chunk.fill(0);
    const [input, output, key] = ["input", "output", "salt-key"].map((suffix) => content.objects.get(`R.${suffix}`));
    expect(computeSha256(output)).toBe(
      computeSha256(new Uint8Array(await new Response(createLargeOutput()).arrayBuffer())),
    );
    const verification = await verifyReceipt(await stream.receipt, {
      publicKeys: [ISSUER.publicPem],
      input,
      output,
      key,
    });
    expect(verification.verdict).toBe("verified");
  });

  test("is not stored if its profile rejects it", async () => {
    const { content, ledger } = await openContentLedger();
    const stream = ledger.sealStream({ ...DRAFT, id: "R", outputProfile: "json" });
    await expect(createLargeOutput('"').pipeThrough(stream).pipeTo(new WritableStream())).rejects.toMatchObject({
      code: "invalid-json",
    });
    await ledger.close();
    expect(content.objects.has("R.output")).toBe(false);
  });

  test("fails the stream if the bucket rejects it before reading it", async () => {
    const { content, ledger } = await openContentLedger();
    const { put } = content;
    content.put = (key, ...args) =>
      key.endsWith(".output") ? Promise.reject(new Error("bucket full")) : put(key, ...args);
    const stream = ledger.sealStream(DRAFT);
    await expect(createLargeOutput().pipeThrough(stream).pipeTo(new WritableStream())).rejects.toThrow("bucket full");
    await ledger.close();
    expect(await ledger.heads()).toEqual({});
  });
});
