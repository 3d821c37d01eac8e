import { sign } from "node:crypto";
import { Readable } from "node:stream";
import { expect, test, vi } from "vitest";
import { createReceiptId, openLedger, saltedProfile, sealReceipt, verifyReceipt } from "../../src/index.ts";
import { computeSha256, toUtf8 } from "../support/common.ts";
import { ISSUER } from "../support/records.ts";
import { createIndexedStore } from "./memory-store.ts";
import { createDraft } from "./scenarios.ts";

const signer = ISSUER.privateKey;
const draft = { ...createDraft(0), id: "R", input: "e\u0301", output: { b: 1, a: 2 }, metadata: { x: 1, y: 2 } };

async function openWithReceipt(options = {}) {
  const store = createIndexedStore();
  const ledger = await openLedger(store, { signer, ...options });
  return { store, ledger, receipt: await ledger.append(draft) };
}

test.each([
  ["members in another order", () => ({ metadata: { y: 2, x: 1, z: undefined } })],
  ["text that normalizes alike", () => ({ input: "é" })],
  ["bytes in place of text", () => ({ input: toUtf8("e\u0301") })],
  ["JSON text in place of a value", () => ({ output: '{ "a": 2.0, "b": 1 }' })],
  ["a stream", () => ({ input: Readable.from([toUtf8("e"), toUtf8("\u0301")]) })],
  ["a digest", () => ({ input: undefined, inputHash: computeSha256("é"), inputProfile: "text" })],
  ["the stored timestamp", ({ timestamp }) => ({ timestamp })],
])("a retry with %s returns the stored receipt", async (_title, getChanges) => {
  const { store, ledger, receipt } = await openWithReceipt();
  expect(await ledger.append({ ...draft, ...getChanges(receipt) })).toEqual(receipt);
  expect(store.rows).toHaveLength(1);
});

test.each([
  ["agent", { agent: { id: "agent-0", name: "x" } }],
  ["model", { model: {} }],
  ["decision", { decision: { type: "review", outcome: "deny" } }],
  ["metadata", { metadata: undefined }],
  ["timestamp", { timestamp: "2020-01-01T00:00:00Z" }],
  ["input", { input: new Blob(["other"]) }],
  ["output", { output: { a: 2 } }],
  ["output", { output: "not JSON" }],
])("a retry with another %s is an id-conflict that names it", async (name, changes) => {
  const { ledger } = await openWithReceipt();
  await expect(ledger.append({ ...draft, ...changes })).rejects.toMatchObject({
    code: "id-conflict",
    message: expect.stringContaining(name),
  });
});

test("concurrent appends of one id cost one signature, and a failed first one does not fail the next", async () => {
  const remoteSigner = vi.fn(async (message) => sign(null, message, signer)).mockRejectedValueOnce(new Error("kms"));
  const ledger = await openLedger(createIndexedStore(), { signer: remoteSigner, publicKey: ISSUER.publicPem });
  const results = await Promise.allSettled(Array.from({ length: 50 }, () => ledger.append(draft)));
  expect(results.map(({ value, reason }) => value?.sequence ?? reason.message)).toEqual(["kms", ...Array(49).fill(1)]);
  expect(remoteSigner).toHaveBeenCalledTimes(2);
});

test("replaying a half-stored job keeps the order, with a linear number of signatures", async () => {
  const remoteSigner = vi.fn((message) => sign(null, message, signer));
  const store = createIndexedStore();
  const ledger = await openLedger(store, { signer: remoteSigner, publicKey: ISSUER.publicPem });
  const ids = Array.from({ length: 2000 }, (_, index) => `id-${index}`);
  const [even, odd] = [0, 1].map((remainder) => ids.filter((_, index) => index % 2 === remainder));
  for (const batch of [even, ids]) await Promise.all(batch.map((id) => ledger.append({ ...draft, id })));
  expect(store.rows.map(({ id }) => id)).toEqual([...even, ...odd]);
  expect(remoteSigner.mock.calls.length).toBeLessThan(5000);
});

test("a store with two methods appends an id twice, and what needs more names the missing method", async () => {
  const indexed = createIndexedStore();
  const store = {
    newest: indexed.newest,
    append: (agents, extend) => indexed.append(agents, (newest) => extend(newest)),
  };
  const ledger = await openLedger(store, { signer });
  expect((await Promise.all([ledger.append(draft), ledger.append(draft)])).map(({ sequence }) => sequence)).toEqual([
    1, 2,
  ]);
  await expect(ledger.getReceipt("R")).rejects.toThrow("the method findReceipts");
  await expect(ledger.eraseContent("R", { reason: "x" })).rejects.toThrow("the method findReceipts");
});

test.each(["started_call", "erased_receipt"])("a draft may not set decision.%s", async (name) => {
  const { ledger } = await openWithReceipt();
  const forged = { ...createDraft(0), decision: { type: "review", [name]: { id: "R" } } };
  for (const sealing of [ledger.append(forged), sealReceipt(forged, { signer })])
    await expect(sealing).rejects.toMatchObject({ code: "invalid-receipt", message: expect.stringContaining(name) });
});

test("generated ids have 24 hex digits, are distinct, and sort by time", () => {
  vi.setSystemTime(0x12345670);
  const ids = Array.from({ length: 1000 }, createReceiptId);
  vi.useRealTimers();
  expect(ids.filter((id) => !/^STR-1234567[\dA-F]{17}$/.test(id))).toEqual([]);
  expect(new Set(ids).size).toBe(1000);
});

test("an id that is too long for a hash table is refused", async () => {
  const { ledger } = await openWithReceipt();
  for (const changes of [{ id: "x".repeat(17_000) }, { agent: { id: "x".repeat(17_000) } }])
    await expect(ledger.append({ ...createDraft(0), ...changes })).rejects.toMatchObject({ code: "too-large" });
});

test.each([
  ["key", "hkdf"],
  ["salt", "static"],
])("a side that names no profile is salted with the %s", async (name, mode) => {
  const secrets = { [name]: Buffer.alloc(32, 1) };
  const { ledger, receipt } = await openWithReceipt(secrets);
  const partial = { ...draft, id: "S", inputProfile: saltedProfile("text", { mode, ...secrets }) };
  const streamed = { ...draft, id: "T", input: Readable.from([draft.input]) };
  const others = [ledger.append(partial), ledger.append(streamed), sealReceipt(partial, { signer, ...secrets })];
  for (const each of [receipt, ...(await Promise.all(others))]) {
    expect(each.decision).toMatchObject({
      input_profile: { salt_mode: mode, normalization: "NFC" },
      output_profile: { salt_mode: mode },
    });
    const options = { publicKeys: [ISSUER.publicPem], ...secrets, input: draft.input, output: draft.output };
    expect((await verifyReceipt(each, options)).verdict).toBe("verified");
  }
  await expect(ledger.append({ ...createDraft(0), inputProfile: "text", outputProfile: "json" })).rejects.toMatchObject(
    {
      code: "salt-unexpected",
    },
  );
});
