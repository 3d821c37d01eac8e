import { hkdfSync } from "node:crypto";
import { once } from "node:events";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { openLedger, saltedProfile, storeContent } from "../../src/index.ts";
import { computeSha256, toText, toUtf8 } from "../support/common.ts";
import { createMemoryBucket } from "../support/memory-bucket.ts";
import { ISSUER } from "../support/records.ts";
import { expectValidLedger } from "./contract.ts";
import { createIndexedStore } from "./memory-store.ts";
import { createDraft } from "./scenarios.ts";

const draft = { ...createDraft(0), id: "R" };
const ERASE = { reason: "requested by the customer" };

async function createFixture(options = {}) {
  const hooks = { onRequest: (_method, _key): unknown => undefined, onStep: (_step): unknown => undefined };
  const bucket = createMemoryBucket({ onRequest: (method, key) => hooks.onRequest(method, key) });
  const store = createIndexedStore((step) => hooks.onStep(step));
  const open = () => openLedger(store, { signer: ISSUER.privateKey, content: bucket, ...options });
  const readLines = async () => store.rows.map(({ text }) => `${text}\n`).join("");
  return {
    hooks,
    bucket,
    store,
    open,
    ledger: await open(),
    listKeys: () => [...bucket.objects.keys()].sort(),
    expectAuditToPass: (secrets = {}) =>
      expectValidLedger({ readLines }, [], { content: bucket, requiredChecks: ["content"], ...secrets }),
  };
}

describe("a ledger with a content bucket", () => {
  const LARGE = "é😀".repeat(3_000_000);
  test.each([
    ["a string, before normalization", () => ({ input: "e\u0301" }), "e\u0301", "é"],
    ["a string as binary", () => ({ input: "e\u0301", inputProfile: "binary" }), "e\u0301"],
    ["nothing", () => ({ input: "" }), ""],
    ["a value", () => ({ input: { b: 1.2345678901234568e20, a: 1e21 } }), '{"a":1e+21,"b":123456789012345680000}'],
    ["JSON text", () => ({ input: '{ "a": 1.0 }', inputProfile: "json" }), '{ "a": 1.0 }', '{"a":1}'],
    ["a Response", () => ({ input: new Response("body") }), "body"],
    [
      "strings that split a surrogate pair",
      () => ({ input: Readable.from(["e", "\u0301\ud83d", "\ude00"]) }),
      "e\u0301😀",
      "é😀",
    ],
    ["an empty stream", () => ({ input: Readable.from([]) }), ""],
    ["a large string", () => ({ input: LARGE }), LARGE],
    ["large bytes", () => ({ input: toUtf8(LARGE) }), LARGE],
  ])("stores %s, and a retry stores nothing", async (_title, getChanges, stored, hashed = stored) => {
    const { ledger, bucket, open, expectAuditToPass } = await createFixture();
    const receipt = await ledger.append({ ...draft, ...getChanges() });
    expect(toText(bucket.objects.get("R.input")) === stored).toBe(true);
    const key = bucket.objects.get("R.salt-key");
    expect(receipt.decision).toMatchObject({
      input_hash: computeSha256(Buffer.from(hkdfSync("sha256", key, "R", "input", 32)), hashed),
      output_profile: { salt_mode: "hkdf", salt_reference: { info: "output", key_commitment: computeSha256(key) } },
    });
    bucket.requests.length = 0;
    expect(await (await open()).append({ ...draft, ...getChanges() })).toEqual(receipt);
    expect(bucket.requests).toEqual(["get R.salt-key"]);
    await expectAuditToPass();
  });

  test("reads the draft before it returns, and gives each receipt its own key", async () => {
    const { ledger, bucket, expectAuditToPass } = await createFixture();
    const changing = { ...createDraft(0), input: toUtf8("abc") };
    const appends = [ledger.append(changing), ledger.append(changing)];
    changing.input.fill(0);
    changing.output.number = 9;
    const [first, second] = await Promise.all(appends);
    expect(["input", "output"].map((side) => toText(bucket.objects.get(`${first.id}.${side}`)))).toEqual([
      "abc",
      '{"number":0}',
    ]);
    expect(bucket.objects.get(`${first.id}.salt-key`)).not.toEqual(bucket.objects.get(`${second.id}.salt-key`));
    await expectAuditToPass();
  });

  test("uses the ledger's key only for a side whose profile commits to it", async () => {
    const key = Buffer.alloc(32, 1);
    const { ledger, bucket, expectAuditToPass } = await createFixture({ key });
    const { decision } = await ledger.append({ ...draft, inputProfile: saltedProfile("text", { key }) });
    expect([decision.input_profile, decision.output_profile].map((each) => each.salt_reference.key_commitment)).toEqual(
      [key, bucket.objects.get("R.salt-key")].map((each) => computeSha256(each)),
    );
    await expectAuditToPass({ key });
  });

  test.each([
    [{ id: "../R" }, "invalid-argument"],
    [{ id: "R\n" }, "invalid-argument"],
    [{ id: "x".repeat(201) }, "invalid-argument"],
    [{ output: '{"a":1,"a":2}', outputProfile: "json" }, "duplicate-key"],
    [{ output: "\ud800" }, "lone-surrogate"],
    [{ output: {}, outputProfile: "binary" }, "invalid-argument"],
  ])("refuses %j, and stores nothing", async (changes, code) => {
    const { ledger, listKeys } = await createFixture();
    await expect(ledger.append({ ...draft, ...changes })).rejects.toMatchObject({ code });
    expect(listKeys()).toEqual([]);
  });

  test("stores none of a stream that its profile refuses at the end", async () => {
    const { ledger, listKeys } = await createFixture();
    const appending = ledger.append({ ...draft, output: new Blob(["[1,"]), outputProfile: "json" });
    await expect(appending).rejects.toMatchObject({ code: "invalid-json" });
    expect(listKeys()).not.toContain("R.output");
  });

  test("cancels the source when the signal aborts", async () => {
    const { ledger, listKeys } = await createFixture();
    const controller = new AbortController();
    let isCancelled = false;
    const source = { pull: () => controller.abort("stop"), cancel: () => (isCancelled = true) };
    const output = new ReadableStream(source, { highWaterMark: 0 });
    await expect(ledger.append({ ...draft, output }, { signal: controller.signal })).rejects.toBe("stop");
    expect([isCancelled, listKeys().includes("R.output")]).toEqual([true, false]);
  });

  test.each([
    ["bytes", (text) => toUtf8(text)],
    ["a stream", (text) => new Blob([text])],
  ])("after a failed append of %s, adopts the same content and never overwrites it", async (_title, wrap) => {
    const { ledger, bucket, hooks, expectAuditToPass } = await createFixture();
    hooks.onStep = () => Promise.reject(new Error("down"));
    await expect(ledger.append({ ...draft, output: wrap("first") })).rejects.toMatchObject({ code: "store-failed" });
    hooks.onStep = () => {};
    const before = new Map(bucket.objects);
    await expect(ledger.append({ ...draft, output: wrap("other") })).rejects.toMatchObject({
      code: "content-conflict",
    });
    await ledger.append({ ...draft, output: wrap("first") });
    await expect(ledger.append({ ...draft, output: wrap("other") })).rejects.toMatchObject({ code: "id-conflict" });
    expect(bucket.objects).toEqual(before);
    await expectAuditToPass();
  });

  test("storeContent gives a draft that any ledger seals, through JSON too", async () => {
    const { ledger, bucket, store, expectAuditToPass } = await createFixture();
    const stored = JSON.parse(JSON.stringify(await storeContent(bucket, createDraft(0))));
    expect(stored).not.toHaveProperty("input");
    expect(await storeContent(bucket, { ...createDraft(0), id: stored.id })).toEqual(stored);
    const receipt = await (await openLedger(store, { signer: ISSUER.privateKey })).append(stored);
    expect(await ledger.append({ ...createDraft(0), id: stored.id })).toEqual(receipt);
    await expectAuditToPass();
  });

  test("a stream that is aborted while its input is being stored seals what it delivered", async () => {
    const { ledger, bucket, expectAuditToPass } = await createFixture();
    const [{ put }, controller] = [bucket, new AbortController()];
    bucket.put = async (key, body, options) => {
      if (key === "R.input") await once(controller.signal, "abort");
      options.signal?.throwIfAborted();
      return put(key, body, options);
    };
    const { output: _, ...streamDraft } = draft;
    const stream = ledger.sealStream(streamDraft, { signal: controller.signal });
    stream.writable.getWriter().write("token");
    await stream.readable.getReader().read();
    controller.abort();
    expect((await stream.receipt).decision.output_truncated).toBe(true);
    expect(toText(bucket.objects.get("R.output"))).toBe("token");
    await expectAuditToPass();
  });

  test("a retry of a stream of several blocks compares it with the stored object", async () => {
    const { ledger, hooks, expectAuditToPass } = await createFixture();
    const append = (letter) => ledger.append({ ...draft, output: new Blob([letter.repeat(3e6)]) });
    hooks.onStep = () => Promise.reject(new Error("down"));
    await expect(append("a")).rejects.toMatchObject({ code: "store-failed" });
    hooks.onStep = () => {};
    await expect(append("b")).rejects.toMatchObject({ code: "content-conflict" });
    await append("a");
    await expectAuditToPass();
  });

  test("a retried stream has one start receipt and one end receipt", async () => {
    const { ledger, store, expectAuditToPass } = await createFixture();
    const { output: _, ...streamDraft } = draft;
    const seal = (text) =>
      new Response(
        new Blob([text]).stream().pipeThrough(ledger.sealStream(streamDraft, { startReceipt: true })),
      ).text();
    expect([await seal("answer"), await seal("answer")]).toEqual(["answer", "answer"]);
    await expect(seal("other")).rejects.toMatchObject({ code: "id-conflict" });
    expect(store.rows).toHaveLength(2);
    await expectAuditToPass();
  });
});

describe("eraseContent", () => {
  test("appends a receipt, stores it as the tombstone, and deletes only that receipt's objects", async () => {
    const { ledger, bucket, listKeys, expectAuditToPass } = await createFixture();
    const { receipt_hash } = await ledger.append(draft);
    await ledger.append({ ...draft, id: "R2" });
    const [erasure, repeated] = await Promise.all([
      ledger.eraseContent("R", ERASE),
      ledger.eraseContent("R", { reason: "x" }),
    ]);
    expect(erasure).toMatchObject({
      agent: draft.agent,
      decision: {
        type: "content_erased",
        erased_receipt: { id: "R", receipt_hash },
        input_hash: computeSha256(""),
        ...ERASE,
      },
    });
    expect([repeated, JSON.parse(toText(bucket.objects.get("R.tombstone")))]).toEqual([erasure, erasure]);
    await expect(ledger.append(draft)).rejects.toMatchObject({ code: "content-erased" });
    await expect(storeContent(bucket, draft)).rejects.toMatchObject({ code: "content-erased" });
    expect(listKeys()).toEqual(["R.tombstone", "R2.input", "R2.output", "R2.salt-key"]);
    await expectAuditToPass();
  });

  test("rejects if a delete fails, and finishes when run again", async () => {
    const { ledger, hooks, store, listKeys } = await createFixture();
    await ledger.append(draft);
    hooks.onRequest = (method, key) => method === "delete" && key === "R.output" && Promise.reject(new Error("denied"));
    await expect(ledger.eraseContent("R", ERASE)).rejects.toThrow("denied");
    hooks.onRequest = () => {};
    await ledger.eraseContent("R", ERASE);
    expect([listKeys(), store.rows.length]).toEqual([["R.tombstone"], 2]);
  });

  test.each(["put R.input", "put R.output", "get R.tombstone", "begin"])(
    "an erasure just before a writer's %s leaves no content and no receipt",
    async (moment) => {
      const { ledger, open, hooks, listKeys, expectAuditToPass } = await createFixture();
      const eraser = await open();
      const eraseAt = (...words) => {
        if (words.join(" ") !== moment) return;
        hooks.onRequest = hooks.onStep = () => {};
        return eraser.eraseContent("R", ERASE);
      };
      hooks.onRequest = hooks.onStep = eraseAt;
      await expect(ledger.append(draft)).rejects.toMatchObject({ code: "content-erased" });
      expect([listKeys(), await ledger.getReceipt("R")]).toEqual([["R.tombstone"], undefined]);
      await expectAuditToPass();
    },
  );

  test("a receipt that is stored during the erasure of its content is named by a second erasure", async () => {
    const { ledger, bucket, hooks, open, expectAuditToPass } = await createFixture();
    const stored = await storeContent(bucket, draft);
    hooks.onStep = async () => {
      hooks.onStep = () => {};
      await (await open()).append(stored);
    };
    const { decision } = await ledger.eraseContent("R", ERASE);
    expect(decision.erased_receipt.receipt_hash).toBe((await ledger.getReceipt("R")).receipt_hash);
    await expectAuditToPass();
  });

  test("refuses an unknown id, an erasure receipt, and bad options", async () => {
    const { ledger, store } = await createFixture();
    await ledger.append(draft);
    await expect(ledger.eraseContent("typo", ERASE)).rejects.toThrow("has no receipt, and no content");
    const withWrongBucket = await openLedger(store, { signer: ISSUER.privateKey, content: createMemoryBucket() });
    await expect(withWrongBucket.eraseContent("R", ERASE)).rejects.toThrow("has a receipt, but no content");
    await expect(ledger.eraseContent("R", { reason: " " })).rejects.toThrow("reason must be");
    await expect(ledger.eraseContent("R", { ...ERASE, why: 1 })).rejects.toThrow('cannot have "why"');
    const withoutBucket = await openLedger(store, { signer: ISSUER.privateKey });
    await expect(withoutBucket.eraseContent("R", ERASE)).rejects.toThrow("content bucket");
    const erasure = await ledger.eraseContent("R", { ...ERASE, agent: { id: "privacy" } });
    expect(erasure).toMatchObject({ agent: { id: "privacy" }, sequence: 1 });
    await expect(ledger.eraseContent(erasure.id, ERASE)).rejects.toThrow("has no content");
  });
});
