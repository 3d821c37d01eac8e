// The ledger's own rules, on a store that a user could have written.
import { createHmac, sign } from "node:crypto";
import { inspect } from "node:util";
import { stringify } from "safe-stable-stringify";
import { describe, expect, test, vi } from "vitest";
import { openLedger, saltedProfile, verifyReceipt } from "../../src/index.ts";
import { computeSha256, toText, toUtf8 } from "../support/common.ts";
import { createChain, ISSUER } from "../support/records.ts";
import { createDraft } from "./scenarios.ts";

async function openTestLedger(options = {}) {
  const store = {
    rows: [],
    /** Each transaction waits for this before it ends. */
    durable: Promise.resolve(),
    heads: new Map(),
    async append(agents, extend) {
      const batch = await extend(agents.map((agent) => store.heads.get(agent)));
      if (batch.length > 0) await store.durable;
      for (const row of batch) store.heads.set(row.agent, row.text);
      store.rows.push(...batch);
    },
    async *newest() {
      yield* store.heads.values();
    },
  };
  const pauseCommit = () => {
    let release = null;
    store.durable = new Promise((resolve) => {
      release = resolve;
    });
    return release;
  };
  return { store, pauseCommit, ledger: await openLedger(store, { signer: ISSUER.privateKey, ...options }) };
}

const flushMacrotask = () => new Promise(setImmediate);
const createRemoteSigner = (signer) => ({ signer, publicKey: ISSUER.publicPem });

test("it stores, in the order of the calls, what node:crypto and a peer's JSON would make", async () => {
  const { store, ledger } = await openTestLedger();
  const expected = createChain(3);
  const receipts = expected.map(({ id, agent, model, timestamp, sequence: n }) =>
    ledger.append({ id, agent, model, timestamp, decision: { type: "review" }, input: `input ${n}\n`, output: { n } }),
  );
  expect(await Promise.all(receipts)).toEqual(expected);
  expect(store.rows.map(({ text }) => text)).toEqual(expected.map((receipt) => stringify(receipt)));
});

test("an append resolves only once it is durable, and close waits for it", async () => {
  const { pauseCommit, ledger } = await openTestLedger();
  const release = pauseCommit();
  const events = [];
  const work = [
    ledger.append(createDraft(0)).then(() => events.push("append")),
    ledger.close().then(() => events.push("close")),
  ];
  await expect(ledger.append(createDraft(1))).rejects.toThrow("the ledger is closed");
  await flushMacrotask();
  expect([events, await ledger.heads()]).toEqual([[], {}]);
  release();
  await Promise.all(work);
  expect(events).toEqual(["append", "close"]);
});

test("a slow stream delays no other append, and is dated when it is linked", async () => {
  const { ledger } = await openTestLedger();
  const { readable, writable } = new TransformStream();
  const slow = ledger.append({ ...createDraft(0), input: readable });
  expect((await ledger.append(createDraft(0))).sequence).toBe(1);
  vi.setSystemTime("2031-01-01T00:00:00Z");
  await writable.close();
  expect(await slow.finally(() => vi.useRealTimers())).toMatchObject({
    sequence: 2,
    timestamp: "2031-01-01T00:00:00.000Z",
  });
});

test("waiting appends are bounded, until they settle", async () => {
  const { ledger } = await openTestLedger({ maxWaiting: 2 });
  const results = await Promise.allSettled([0, 1, 2].map((number) => ledger.append(createDraft(number))));
  expect(results.map((result) => result.reason?.code)).toEqual([undefined, undefined, "ledger-full"]);
  expect((await ledger.append(createDraft(0))).sequence).toBe(2);
});

test("a receipt past the limit is refused alone", async () => {
  const { ledger } = await openTestLedger();
  const appendWithLength = (length) => ledger.append({ ...createDraft(0), metadata: { text: "é".repeat(length) } });
  await expect(appendWithLength(8e6)).rejects.toMatchObject({ code: "too-large" });
  expect((await appendWithLength(8e6 - 2000)).sequence).toBe(1);
});

test("later changes to the draft, the key or a receipt change nothing, and logging shows no secret", async () => {
  const key = Buffer.alloc(32, 171);
  const [inputProfile, original] = [saltedProfile("text", { key }), Buffer.from(key)];
  const { ledger } = await openTestLedger({ key });
  key.fill(0);
  const draft = { ...createDraft(0), inputProfile };
  const appending = ledger.append(draft);
  draft.metadata.number = draft.output.number = draft.agent.id = "changed";
  const first = await appending;
  const options = { publicKeys: [ISSUER.publicPem], key: original, input: "input 0", output: { number: 0 } };
  expect((await verifyReceipt(first, options)).verdict).toBe("verified");
  const previous_hash = first.receipt_hash;
  Object.assign(first, { receipt_hash: "x", sequence: 9 });
  expect(await ledger.append({ ...createDraft(0), inputProfile })).toMatchObject({ sequence: 2, previous_hash });
  expect(inspect(ledger, { depth: 9 })).not.toContain("171");
});

test("one signal aborts thousands of appends on a signer that hangs, and the ledger continues", async () => {
  let isDown = true;
  const signer = (message) => (isDown ? new Promise(() => {}) : sign(null, message, ISSUER.privateKey));
  const { ledger } = await openTestLedger(createRemoteSigner(signer));
  const controller = new AbortController();
  const appends = Array.from({ length: 3000 }, () => ledger.append(createDraft(0), { signal: controller.signal }));
  await flushMacrotask();
  controller.abort("stop");
  expect(new Set((await Promise.allSettled(appends)).map(({ reason }) => reason))).toEqual(new Set(["stop"]));
  isDown = false;
  expect((await ledger.append(createDraft(0))).sequence).toBe(1);
});

test("a signer that is down is asked about once for each append", async () => {
  const signer = vi.fn(() => Promise.reject(new Error("down")));
  const { ledger } = await openTestLedger(createRemoteSigner(signer));
  const results = await Promise.allSettled(Array.from({ length: 3000 }, () => ledger.append(createDraft(0))));
  expect([results.filter(({ reason }) => reason).length, signer.mock.calls.length]).toEqual([3000, 3000]);
});

test("evicted chains are continued from the store", async () => {
  const { ledger } = await openTestLedger();
  const appendFor = (first) =>
    Promise.all(Array.from({ length: 6000 }, (_, n) => ledger.append(createDraft(0, `${first + n}`))));
  const [first] = await appendFor(0);
  await appendFor(6000);
  expect(await ledger.append(createDraft(0, "0"))).toMatchObject({ sequence: 2, previous_hash: first.receipt_hash });
});

test.each([
  [{ maxWaiting: 0 }, "maxWaiting must be"],
  [{ signerTimeout: Infinity }, "signerTimeout must be"],
  [{ sginer: 1 }, 'cannot have "sginer"'],
  [{ signer: () => new Uint8Array(64) }, "give publicKey too"],
])("opening refuses %o", (options, message) => expect(openTestLedger(options)).rejects.toThrow(message));

describe("sealStream", () => {
  const { output: _, ...draft } = createDraft(0);

  /** Writes chunks one by one, and reads each before the next. */
  async function passChunks(stream, chunks) {
    const [writer, reader] = [stream.writable.getWriter(), stream.readable.getReader()];
    for (const chunk of chunks) {
      writer.write(chunk);
      expect(toText((await reader.read()).value)).toBe(toText(chunk));
    }
    return { writer, reader };
  }

  test("passes each chunk on at once, and closes only when the receipt is durable", async () => {
    const { pauseCommit, ledger } = await openTestLedger();
    const stream = ledger.sealStream(draft);
    expect(stream).toBeInstanceOf(TransformStream);
    const { writer, reader } = await passChunks(stream, ["e", toUtf8("\u0301")]);
    const [release, onEnd] = [pauseCommit(), vi.fn()];
    writer.close();
    const ending = reader.read().then(onEnd);
    await flushMacrotask();
    expect(onEnd).not.toHaveBeenCalled();
    release();
    await ending;
    const { decision } = await stream.receipt;
    expect(decision).toMatchObject({ output_hash: computeSha256("e\u0301"), output_profile: { encoding: "binary" } });
    expect(decision).not.toHaveProperty("output_truncated");
  });

  test.each([
    ["the reader stops", ({ reader }) => reader.cancel()],
    ["the source fails", ({ writer }) => writer.abort(new Error("reset"))],
    ["the signal aborts", ({ controller }) => controller.abort()],
  ])("when %s, what was passed on is sealed as truncated", async (_title, stop) => {
    const [{ ledger, store }, controller] = [await openTestLedger(), new AbortController()];
    const stream = ledger.sealStream(draft, { signal: controller.signal });
    const ends = await passChunks(stream, ["one ", "two"]);
    const unread = ends.writer.write(" never read").catch((error) => error);
    await flushMacrotask();
    stop({ ...ends, controller });
    await ledger.close();
    expect(store.rows).toHaveLength(1);
    expect((await stream.receipt).decision).toMatchObject({
      output_hash: computeSha256("one two"),
      output_truncated: true,
    });
    expect(await unread).toBeInstanceOf(Error);
  });

  test("half a document is sealed as bytes, under the same salt", async () => {
    const key = Buffer.alloc(32, 1);
    const { ledger } = await openTestLedger({ key });
    const stream = ledger.sealStream({ ...draft, id: "R", outputProfile: saltedProfile("json", { key, info: "out" }) });
    await (await passChunks(stream, ['{"a": [1,'])).reader.cancel();
    const salt = createHmac("sha256", createHmac("sha256", "R").update(key).digest()).update("out\x01").digest();
    expect((await stream.receipt).decision).toMatchObject({
      output_hash: computeSha256(salt, '{"a": [1,'),
      output_profile: { canonicalization_profile: "none", salt_mode: "hkdf" },
    });
  });

  test("a complete output keeps its profile, and one that the profile refuses fails the stream", async () => {
    const { ledger, store } = await openTestLedger();
    const sealText = (text) => {
      const stream = ledger.sealStream({ ...draft, outputProfile: "json" });
      return Promise.allSettled([new Response(new Blob([text]).stream().pipeThrough(stream)).text(), stream.receipt]);
    };
    expect((await sealText('{"b":1.0, "a":2}'))[1].value.decision.output_hash).toBe(computeSha256('{"a":2,"b":1}'));
    expect((await sealText('{"a":1,"a":2}')).map(({ reason }) => reason.code)).toEqual([
      "duplicate-key",
      "duplicate-key",
    ]);
    expect(store.rows).toHaveLength(1);
  });

  test("the reader sees an error, not an end, if the receipt cannot be stored", async () => {
    const { ledger } = await openTestLedger(createRemoteSigner(() => Promise.reject(new Error("down"))));
    const stream = ledger.sealStream(draft);
    await expect(new Response(new Blob(["a"]).stream().pipeThrough(stream)).text()).rejects.toThrow("down");
    await expect(stream.receipt).rejects.toThrow("down");
  });

  test("a bad draft is thrown at once, and an open stream counts towards maxWaiting", async () => {
    const { ledger } = await openTestLedger({ maxWaiting: 1 });
    expect(() => ledger.sealStream({ ...draft, output: "x" })).toThrow('cannot have "output"');
    expect(() => ledger.sealStream({ ...draft, input: undefined })).toThrow("give either input");
    const stream = ledger.sealStream(draft);
    expect(() => ledger.sealStream(draft)).toThrow("waiting already");
    await stream.writable.close();
    expect((await stream.receipt).decision.output_hash).toBe(computeSha256(""));
  });
});
