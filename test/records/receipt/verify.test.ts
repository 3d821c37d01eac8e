import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { WINDOW_SIZE } from "../../../src/core/abi.ts";
import { importPrivateKey, verifyReceipt } from "../../../src/index.ts";
import { createReceipt, ISSUER } from "../../support/records.ts";

const _signer = await importPrivateKey(ISSUER.privatePem);
const trust = { publicKeys: [ISSUER.publicPem] };
const expected = createReceipt();
const { id, agent, model, timestamp } = expected;
const draft = { id, agent, model, timestamp, decision: { type: "review" }, input: "input 1\n", output: { n: 1 } };

describe("verifying", () => {
  test("reports each check separately, and passes no content under an invalid receipt", async () => {
    const { verdict, checks } = await verifyReceipt(
      { ...expected, sequence: 2 },
      { input: "input 1\n", output: new Blob(["{}"]) },
    );
    const statuses = Object.fromEntries(Object.entries(checks).map(([name, { status }]) => [name, status]));
    expect([verdict, statuses]).toEqual([
      "failed",
      { receipt_hash: "failed", signature: "passed", trust: "incomplete", input: "incomplete", output: "failed" },
    ]);
  });

  test("hints at the cause of a mismatch, and still fails", async () => {
    const result = await verifyReceipt(expected, { ...trust, input: "input 1\r\n" });
    expect(result).toMatchObject({
      verdict: "failed",
      checks: { input: { hint: expect.stringContaining("LF line ends") } },
    });
  });

  test("text and value agree when the sealing members also appear nested", async () => {
    const { receipt_hash, signature } = expected;
    const members = [
      { metadata: { a: 0, receipt_hash, signature } },
      { zeta: { a: 0, signature } },
      { metadata: { note: ',"signature":{}' } },
    ];
    for (const receipt of members.map((each) => createReceipt(each))) {
      const withNote = { ...receipt, signature: { ...receipt.signature, 10: 0, 9: 0 } };
      const withCopy = {
        ...receipt,
        signature: { ...receipt.signature, receipt_hash: receipt.receipt_hash, signature },
      };
      for (const form of [receipt, JSON.stringify(receipt), JSON.stringify(withNote), JSON.stringify(withCopy)])
        expect((await verifyReceipt(form, trust)).verdict).toBe("verified");
    }
  });

  test("text that looks like structure does not hide or fake a member, wherever it falls", async () => {
    const structuralString = fc.string({
      unit: fc.constantFrom(...'\\\\"",{}[]:é ', '"signature":', '"id":'),
      maxLength: 70,
    });
    const key = fc.oneof(structuralString, fc.constantFrom("a", "receipt_has", "receipt_hash_", "s", "signaturf", "z"));
    const members = fc.dictionary(
      key,
      fc.oneof(structuralString, fc.array(fc.dictionary(key, structuralString, { maxKeys: 2 }))),
    );
    const padding = fc.oneof(
      fc.nat(64),
      fc.integer({ min: WINDOW_SIZE - 200, max: WINDOW_SIZE }),
      fc.constant(5 * WINDOW_SIZE),
    );
    const cases = fc.sample(fc.tuple(members, members, padding, structuralString), { seed: 5, numRuns: 300 });
    for (const [own, decision, length, name] of cases) {
      const receipt = createReceipt({ ...own, decision, id: `STR${name}`, "!": "x".repeat(length), "#": name });
      const result = await verifyReceipt(JSON.stringify(receipt), { ...trust, input: draft.input });
      expect(result).toMatchObject({ verdict: "verified", id: receipt.id, checks: { input: { status: "passed" } } });
    }
  });

  test("text and value agree whichever member is missing or of another type", async () => {
    const options = { ...trust, input: draft.input, output: draft.output };
    for (const other of [undefined, null, 0, "x", [], {}, { id: 1 }]) {
      const receipts = [
        ...Object.keys(expected).map((name) => ({ ...expected, [name]: other })),
        ...Object.keys(expected.decision).map((name) => createReceipt({ decision: { [name]: other } })),
      ];
      for (const receipt of receipts)
        expect(await verifyReceipt(JSON.stringify(receipt), options)).toEqual(await verifyReceipt(receipt, options));
    }
  });

  test.each([
    undefined,
    null,
    7,
    "",
    "[]",
    {},
    [expected],
    { ...expected, decision: null },
    { ...expected, signature: { algorithm: "ed25519", public_key: 1 } },
  ])("a malformed record fails, and does not throw (%#)", async (record) =>
    expect((await verifyReceipt(record, trust)).verdict).toBe("failed"),
  );

  test("content that is neither bytes nor JSON rejects the call instead of failing the receipt", async () => {
    await expect(verifyReceipt(expected, { input: new Uint16Array(1) })).rejects.toThrow("must be a Uint8Array");
    await expect(verifyReceipt(expected, { output: new Map() })).rejects.toThrow("Map");
  });

  test("a misspelt option rejects the call instead of skipping a check", async () => {
    await expect(verifyReceipt(expected, { ...trust, inptu: "x" })).rejects.toThrow('cannot have "inptu"');
  });
});

test.each([
  ["gained an id", (receipt) => ({ _id: { $oid: "65" }, ...receipt }), 'gained the member "_id"'],
  ["gained several members", (receipt) => ({ ...receipt, _id: 1, createdAt: 2 }), '"_id", "createdAt"'],
  ["had its time respelled", (receipt) => ({ ...receipt, timestamp: "2026-01-01 02:00:00+01" }), "respelled"],
  [
    "had both",
    (receipt) => ({ ...receipt, _id: 1, timestamp: { $date: receipt.timestamp } }),
    '"_id", and its timestamp',
  ],
  ["lost a null", (receipt) => ({ ...receipt, previous_hash: undefined }), '"previous_hash"'],
])("a receipt that %s fails, with a hint", async (_name, change, hint) => {
  const { verdict, checks } = await verifyReceipt(JSON.stringify(change(expected)), trust);
  expect([verdict, checks.receipt_hash.hint]).toEqual(["failed", expect.stringContaining(hint)]);
});

test("a receipt hashed in UTF-16 key order gets a hint, and an edited one gets none", async () => {
  // The peer sorts by UTF-16.
  const sorted = createReceipt({ metadata: { "\u{1f600}": 1, "\uff5e": 2 } });
  expect((await verifyReceipt(sorted, trust)).checks.receipt_hash.hint).toContain("UTF-16");
  expect(
    (await verifyReceipt({ ...expected, timestamp: "2026-01-01T01:00:01Z" }, trust)).checks.receipt_hash.hint,
  ).toBeUndefined();
});
