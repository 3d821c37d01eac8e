import fc from "fast-check";
import { expect, test } from "vitest";
import { createProfile, verifyReceipt, verifyRecord, verifyStatement } from "../../src/index.ts";
import { auditRecords, getProblemCodes } from "../support/archives.ts";
import { computeSha256, toUtf8 } from "../support/common.ts";
import {
  createEnvelope,
  createProvenance,
  createReceipt,
  ISSUER,
  STATEMENT,
  UNTRUSTED_SIGNER,
} from "../support/records.ts";

const trust = { publicKeys: [ISSUER.publicPem] };
const [receipt, envelope] = [createReceipt(), createEnvelope(createProvenance())];
const summarizeResult = ({ kind, verdict, checks, limitations, signer }) => ({
  kind,
  verdict,
  checks,
  limitations,
  signer,
});

test.each([
  [receipt, "receipt verified"],
  [{ receipt, input: "input 1\n", output: { n: 1 } }, "receipt verified"],
  [{ receipt, input: "input 1\n", note: "any other member" }, "receipt verified"],
  [{ receipt, input: "input 1\r\n" }, "receipt failed"],
  [{ receipt: { ...receipt, _id: 1 } }, "receipt failed"],
  [createReceipt({}, UNTRUSTED_SIGNER), "receipt failed"],
  [{ ...receipt, receipt_hash: undefined }, "receipt failed"],
  [envelope, "statement verified"],
  [{ dsseEnvelope: envelope }, "statement verified"],
  [{ ...envelope, payloadType: undefined }, "statement failed"],
  [createEnvelope(createProvenance({ contentRootAlg: null })), "statement failed"],
  [createEnvelope(createProvenance({ predicate: null })), "statement verified"],
  [STATEMENT, "statement failed"],
  [{ ...envelope, receipt: { ...receipt, id: "edited" } }, "unknown failed"],
  [{ decision: "approve" }, "unknown failed"],
])("a value, its text on each engine, and an archive give one result (%#)", async (record, expected) => {
  const text = JSON.stringify(record);
  const result = summarizeResult(await verifyRecord(JSON.parse(text), trust));
  expect(`${result.kind} ${result.verdict}`).toBe(expected);
  for (const engine of ["js", "wasm"])
    expect(summarizeResult(await verifyRecord(text, { ...trust, engine }))).toEqual(result);
  expect((await auditRecords([record])).results.map(summarizeResult)).toEqual([result]);
});

test("inline content of any kind is hashed as its own bytes", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'\\"\n\r\t\b\f/aé😀u\x01'), maxLength: 12 });
  const input_profile = createProfile("text", { normalization: "none" });
  for (const [input, output] of fc.sample(fc.tuple(text, fc.array(text)), { seed: 4, numRuns: 200 })) {
    const decision = {
      input_profile,
      input_hash: computeSha256(input),
      output_hash: computeSha256(JSON.stringify(output)),
    };
    const { checks } = await verifyRecord(
      JSON.stringify({ receipt: createReceipt({ decision }), input, output }),
      trust,
    );
    expect([checks.input.status, checks.output.status]).toEqual(["passed", "passed"]);
  }
});

test("an inline null passes where null was signed, and is otherwise no content", async () => {
  const getOutputStatus = async (each) =>
    (await verifyRecord(JSON.stringify({ receipt: each, output: null }))).checks.output.status;
  expect([
    await getOutputStatus(createReceipt({ decision: { output_hash: computeSha256("null") } })),
    await getOutputStatus(receipt),
  ]).toEqual(["passed", "skipped"]);
});

test("content that a record does not cover is reported", async () => {
  expect((await verifyRecord(envelope, { ...trust, input: "model" })).verdict).toBe("incomplete");
  expect((await verifyRecord(receipt, { ...trust, subjects: ["model"] })).verdict).toBe("failed");
  expect([await verifyReceipt(envelope, trust), await verifyStatement(receipt, trust)].map(getProblemCodes)).toEqual([
    "invalid-receipt",
    "invalid-envelope",
  ]);
});

test.each([
  ["right", "wrong", "verified"],
  ["wrong", "right", "failed"],
])("arguments that are %s at the call and %s before the await", async (first, second, verdict) => {
  const selectByState = (state, right, wrong) => (state === "right" ? right : wrong);
  const changes = [
    (state) => [receipt, { output: toUtf8(selectByState(state, '{"n":1}', '{"n":2}')) }],
    (state) => [receipt, { output: { n: selectByState(state, 1, 2) } }],
    (state) => [
      structuredClone({
        ...receipt,
        signature: selectByState(state, receipt, createReceipt({ id: "other" })).signature,
      }),
      {},
    ],
    (state) => [toUtf8(JSON.stringify({ ...receipt, sequence: selectByState(state, 1, 2) })), {}],
    (state) => [envelope, { subjects: [toUtf8(selectByState(state, "model", "other"))] }],
    (state) => [
      structuredClone({
        ...envelope,
        signatures: createEnvelope(createProvenance(), selectByState(state, ISSUER, UNTRUSTED_SIGNER)).signatures,
      }),
      {},
    ],
    (state) => [
      receipt,
      {
        publicKeys: [
          toUtf8(`${Math.random().toFixed(9)}\n${selectByState(state, ISSUER, UNTRUSTED_SIGNER).publicPem}`),
        ],
      },
    ],
  ];
  const overwrite = (target, source) => {
    for (const [key, value] of Object.entries(source)) {
      if (typeof value === "object" && value !== null) overwrite(target[key], value);
      else if (target[key] !== value) target[key] = value;
    }
  };
  for (const change of changes) {
    const [record, options] = change(first);
    const verifying = verifyRecord(record, { ...trust, ...options });
    overwrite([record, options], change(second));
    expect((await verifying).verdict, String(change)).toBe(verdict);
  }
});
