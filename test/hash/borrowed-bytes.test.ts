// Every asynchronous call must use the bytes as they were at the call, whatever their size.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  explainMismatch,
  hashStream,
  openLedger,
  sealReceipt,
  signStatement,
  storeContent,
  verifyReceipt,
  verifyStatement,
} from "../../src/index.ts";
import { createDirectoryBucket, folderStore } from "../../src/node.ts";
import { computeSha256 } from "../support/common.ts";
import { createReceipt, createWorkspace, ISSUER, STATEMENT } from "../support/records.ts";

const DRAFT = { agent: { id: "agent-1" }, model: { provider: "p", name: "n" }, decision: { type: "t" }, output: "" };
const signer = ISSUER.privateKey;
const publicKeys = [ISSUER.publicPem];

describe.each([10, 3e6, 70e6])("one of %d bytes is modified after a call to", (size) => {
  const expected = computeSha256(Buffer.alloc(size, "x"));
  function callThenModify(call) {
    const bytes = Buffer.alloc(size, "x");
    const result = call(bytes);
    bytes[size - 2] = 0x79;
    return result;
  }
  const matchesStoredInput = (path) => computeSha256(readFileSync(path)) === expected;

  test("hashStream and explainMismatch", async () => {
    expect(await callThenModify((bytes) => hashStream(bytes, "text"))).toBe(expected);
    expect(await callThenModify((bytes) => explainMismatch(bytes, expected))).toMatchObject({ accidents: [] });
  });

  test("sealReceipt", async () => {
    const seal = (bytes) => sealReceipt({ ...DRAFT, sequence: 1, input: bytes, output: bytes }, { signer });
    expect((await callThenModify(seal)).decision).toMatchObject({ input_hash: expected, output_hash: expected });
  });

  test("append and storeContent", async () => {
    const { path } = createWorkspace();
    const content = createDirectoryBucket(path("content"));
    const plainLedger = await openLedger(folderStore(path("plain")), { signer });
    const storingLedger = await openLedger(folderStore(path("storing")), { signer, content });
    for (const draft of [DRAFT, { ...DRAFT, id: "a" }]) {
      const { decision } = await callThenModify((input) => plainLedger.append({ ...draft, input }));
      expect(decision.input_hash).toBe(expected);
    }
    await callThenModify((input) => storingLedger.append({ ...DRAFT, id: "b", input }));
    await callThenModify((input) => storeContent(content, { ...DRAFT, id: "c", input }));
    expect(["content/b.input", "content/c.input"].map(path).map(matchesStoredInput)).toEqual([true, true]);
  });

  test("verifyReceipt", async () => {
    const { input_profile } = createReceipt().decision;
    const receipt = createReceipt({
      decision: { input_hash: expected, output_hash: expected, output_profile: input_profile },
    });
    const { checks } = await callThenModify((bytes) =>
      verifyReceipt(receipt, { publicKeys, input: bytes, output: bytes }),
    );
    expect([checks.input.status, checks.output.status]).toEqual(["passed", "passed"]);
  });

  test("verifyStatement", async () => {
    const subject = [{ name: "model", digest: { sha256: expected.slice("sha256:".length) } }];
    const { envelope } = await signStatement({ ...STATEMENT, subject }, { signer });
    const verify = (bytes) => verifyStatement(envelope, { publicKeys, subjects: [bytes, bytes] });
    expect((await callThenModify(verify)).checks.subject.status).toBe("passed");
  });
});
