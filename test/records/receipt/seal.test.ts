import { sign } from "node:crypto";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { createProfile, importPrivateKey, saltedProfile, sealReceipt, verifyReceipt } from "../../../src/index.ts";
import { computeSha256, toUtf8 } from "../../support/common.ts";
import { createReceipt, ISSUER, UNTRUSTED_SIGNER } from "../../support/records.ts";

const signer = await importPrivateKey(ISSUER.privatePem);
const trust = { publicKeys: [ISSUER.publicPem] };
const expected = createReceipt();
const { id, agent, model, timestamp } = expected;
const draft = { id, agent, model, timestamp, decision: { type: "review" }, input: "input 1\n", output: { n: 1 } };

const perReceipt = saltedProfile("text", { mode: "per_receipt" });

describe("sealing", () => {
  test("gives the same receipt as node:crypto and a peer's JSON", async () => {
    expect(await sealReceipt(draft, { signer })).toEqual(expected);
  });

  test("takes strings, bytes, streams, values and precomputed digests", async () => {
    const forms = [
      { input: toUtf8("input 1\n"), inputProfile: "text" },
      {
        input: new Blob(["input 1\n"]),
        inputProfile: "text",
        output: ReadableStream.from(['{ "n"', ": 1.0}"]),
        outputProfile: "json",
      },
      { input: toUtf8("input 1\n").buffer, inputProfile: "text" },
      { input: new Request("http://localhost", { method: "POST", body: "input 1\n" }), inputProfile: "text" },
      { output: Response.json({ n: 1 }), outputProfile: "json" },
      { input: ReadableStream.from(["input ", "1\n"]) },
      { input: undefined, inputHash: computeSha256("input 1\n"), inputProfile: "text" },
    ];
    for (const form of forms) expect(await sealReceipt({ ...draft, ...form }, { signer })).toEqual(expected);
  });

  test("takes a body, an ArrayBuffer and a stream of bytes as binary, and a KeyObject as signer", async () => {
    for (const input of [new Response("e\u0301"), toUtf8("e\u0301").buffer, ReadableStream.from([toUtf8("e\u0301")])]) {
      const { decision } = await sealReceipt({ ...draft, input }, { signer: ISSUER.privateKey });
      expect(decision).toMatchObject({ input_hash: computeSha256("e\u0301"), input_profile: { encoding: "binary" } });
    }
  });

  test("refuses a draft that is retried with a consumed stream, and leaves the stream unread where it can", async () => {
    const withStream = { ...draft, input: Readable.from(["input 1\n"]) };
    await expect(sealReceipt({ ...withStream, output: new Map() }, { signer })).rejects.toThrow("the output");
    const failingOptions = { signer: () => Promise.reject(new Error("down")), publicKey: ISSUER.publicPem };
    await expect(sealReceipt(withStream, failingOptions)).rejects.toThrow("down");
    await expect(sealReceipt(withStream, { signer })).rejects.toThrow("the input: the stream has been read from");
  });

  test("a signal stops the wait for a signer that hangs", async () => {
    const controller = new AbortController();
    const createPendingPromise = () => new Promise(() => controller.abort("stop"));
    const options = { signer: createPendingPromise, publicKey: ISSUER.publicPem, signal: controller.signal };
    await expect(sealReceipt(draft, options)).rejects.toBe("stop");
  });

  test("signs a profile of any size as it is", async () => {
    const inputProfile = createProfile("text", { salt_mode: "hkdf", salt_reference: { note: "é".repeat(90_000) } });
    const receipt = await sealReceipt({ ...draft, inputProfile }, { signer, salt: Buffer.alloc(32) });
    expect(receipt).toEqual(
      createReceipt({
        decision: { input_profile: inputProfile, input_hash: computeSha256(Buffer.alloc(32), draft.input) },
      }),
    );
  });

  test("links the chain, and gives each receipt its own id", async () => {
    const first = await sealReceipt({ ...draft, id: undefined }, { signer });
    const second = await sealReceipt({ ...draft, id: undefined, previous: first }, { signer });
    expect(second).toMatchObject({
      sequence: 2,
      previous_hash: first.receipt_hash,
      id: expect.stringMatching(/^STR-[0-9A-F]{24}$/),
    });
    expect(second.id).not.toBe(first.id);
  });

  test("takes a function as signer, and refuses one that signs with another key", async () => {
    const createKmsOptions = (key) => ({
      signer: async (message) => sign(null, message, key.privateKey),
      publicKey: ISSUER.publicPem,
    });
    expect(await sealReceipt(draft, createKmsOptions(ISSUER))).toEqual(expected);
    await expect(sealReceipt(draft, createKmsOptions(UNTRUSTED_SIGNER))).rejects.toThrow(
      "does not verify under publicKey",
    );
    await expect(sealReceipt(draft, { signer, publicKey: UNTRUSTED_SIGNER.publicPem })).rejects.toThrow(
      "does not verify under publicKey",
    );
  });

  test("salts one side, and keeps the secret out of the receipt", async () => {
    const key = Buffer.alloc(32, 0xab);
    const receipt = await sealReceipt({ ...draft, inputProfile: saltedProfile("text", { key }) }, { signer, key });
    expect(JSON.stringify(receipt)).not.toMatch(/abababab|q6urq6ur/);
    const getInputCode = async (options) =>
      (await verifyReceipt(receipt, { ...trust, input: draft.input, ...options })).checks.input.code;
    const actualCodes = [
      await getInputCode({ key }),
      await getInputCode({}),
      await getInputCode({ key: Buffer.alloc(32) }),
      await getInputCode({ key, input: "x" }),
    ];
    expect(actualCodes).toEqual([undefined, "salt-missing", "salt-wrong", "content-mismatch"]);
  });

  test("is not affected by changes to the draft while it waits", async () => {
    const changing = structuredClone(draft);
    const sealing = sealReceipt(changing, { signer });
    changing.agent.name = changing.output.n = "changed";
    expect(await sealing).toEqual(expected);
  });

  test.each([
    [{ input: undefined }, {}, "give either input or inputHash"],
    [{ metdata: {} }, {}, 'cannot have "metdata"'],
    [{ metadata: { tags: new Set() } }, {}, "/metadata/tags"],
    [{ output: "{", outputProfile: "json" }, {}, "the output: the JSON text ends too early"],
    [{ previous: createReceipt({ agent: { id: "other" } }) }, {}, "sequence must be given"],
    [{ sequence: 2 }, {}, "a chain starts at sequence 1"],
    [{ previous: expected, sequence: 9 }, {}, "is 2, not 9"],
    [{ timestamp: "foo 1" }, {}, "RFC 3339"],
    [{ timestamp: "2026-02-30T00:00:00Z" }, {}, "RFC 3339"],
    [{ timestamp: new Date(3e14) }, {}, "RFC 3339"],
    [{ input: new Float32Array(1) }, {}, "not Float32Array"],
    [
      { id: undefined, output: undefined, outputHash: computeSha256(""), outputProfile: perReceipt },
      {},
      "give that id too",
    ],
    [{}, { signer: async () => {}, publicKey: ISSUER.publicPem }, "as bytes"],
    [{ decision: { type: "t", input_hash: "x" } }, {}, "set by sealing"],
    [{}, { key: Buffer.alloc(32) }, "neither profile takes one"],
    [{}, { signer: async () => new Uint8Array(64) }, "give publicKey too"],
    [{}, { signer: ISSUER.privatePem }, "importPrivateKey"],
  ])("refuses invalid arguments (%#)", async (changes, options, message) => {
    await expect(sealReceipt({ ...draft, ...changes }, { signer, ...options })).rejects.toThrow(message);
  });
});
