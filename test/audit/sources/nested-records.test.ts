// Records at any depth of a JSON value.
import { describe, expect, test } from "vitest";
import { auditRecords, auditSources, getProblemCodes } from "../../support/archives.ts";
import { computeSha256 } from "../../support/common.ts";
import {
  createChain,
  createEnvelope,
  createProvenance,
  createReceipt,
  createWorkspace,
} from "../../support/records.ts";

const [first, second, third] = createChain(3);
const edited = { ...second, model: { name: "edited" } };
const quote = (value, layerCount = 1) => (layerCount ? quote(JSON.stringify(value), layerCount - 1) : value);
const describeResults = ({ results }) =>
  results.map((result) => `${result.pointer ?? "(value)"} ${getProblemCodes(result) || result.id || result.kind}`);
const search = async (value, options?) => describeResults(await auditRecords([value], options));
const searchText = async (text, options?) =>
  describeResults(await auditSources(createWorkspace({ data: text }).path("data"), options));

test("every event of a log batch is checked", async () => {
  const events = [first, edited, third].map((receipt) => ({ at: 1, message: quote(receipt) }));
  expect(await search({ events })).toEqual([
    "/events/0/message STR-1",
    "/events/1/message receipt-hash-mismatch",
    "/events/2/message STR-3",
  ]);
});

test("every bundle of an attestation list is checked", async () => {
  const envelope = createEnvelope(createProvenance());
  const forged = { ...envelope, signatures: [{ sig: first.signature.value }] };
  const bundles = [{ dsseEnvelope: envelope }, { dsseEnvelope: forged }, { messageSignature: { signature: "c2ln" } }];
  expect(await search({ attestations: bundles.map((bundle) => ({ bundle })) })).toEqual([
    "/attestations/0/bundle statement",
    "/attestations/1/bundle signature-invalid",
    "/attestations/2/bundle unsupported-record",
  ]);
});

describe.each(["wasm", "js"])("on the %s engine", (engine) => {
  const { receipt_hash: _, ...withoutHash } = second;
  const { signature: __, ...unsigned } = second;

  test.each([
    ["a plain record", first, ["(value) STR-1"]],
    ["escaped keys", { "a/b": { "~": [null, -1.5e-7, first] } }, ["/a~1b/~0/2 STR-1"]],
    ["three layers of strings", { a: quote({ b: quote([quote(first)]) }) }, ["/a/b/0 STR-1"]],
    [
      "a fourth layer",
      { r: first, a: quote([quote([quote([quote(second)])])]) },
      ["/r STR-1", "/a/0/0/0 unread-mention"],
    ],
    ["a line that is a string", quote(first), ["(value) STR-1"]],
    ["a string that is cut", { r: first, a: quote(second).slice(0, -9) }, ["/r STR-1", "/a invalid-json"]],
    ["a record after other text", { r: first, a: `INFO ${quote(first)}` }, ["/r STR-1", "/a unread-mention"]],
    ["a record inside a record", createReceipt({ metadata: { cited: edited } }), ["(value) STR-1"]],
    ["a record beside a receipt", { receipt: first, extra: edited }, ["(value) STR-1", "/extra receipt-hash-mismatch"]],
    [
      "a record beside a bundle",
      { dsseEnvelope: createEnvelope(createProvenance()), extra: edited },
      ["(value) statement", "/extra receipt-hash-mismatch"],
    ],
    ["records in content", { row: { receipt: first, content: { a: edited, b: "payloadType" } } }, ["/row STR-1"]],
    ["`content` with no receipt beside it", { content: edited }, ["/content receipt-hash-mismatch"]],
    ["a table row", { id: 7, receipt_hash: first.receipt_hash, signature: "x", body: first }, ["/body STR-1"]],
    [
      "a row with another hash",
      { receipt_hash: second.receipt_hash, body: first },
      ["/receipt_hash unread-mention", "/body STR-1"],
    ],
    ["a log line that names the hash", { a: `sealed receipt_hash=${first.receipt_hash}`, b: first }, ["/b STR-1"]],
    ["a receipt with no hash", { a: first, b: withoutHash }, ["/a STR-1", "/b invalid-receipt"]],
    ["a receipt with no signature", { a: first, b: unsigned }, ["/a STR-1", "/b invalid-receipt"]],
    ["a value with no record", { note: "receipt_hash" }, ["(value) unknown-record"]],
  ])("%s", async (_name, value, expected) => expect(await search(value, { engine })).toEqual(expected));
});

test("content beside a receipt is checked, also in a row that holds the receipt as a string", async () => {
  const receipt = createReceipt({ decision: { input_hash: computeSha256("question") } });
  const createRow = (input) => ({ receipt_hash: receipt.receipt_hash, receipt: quote(receipt), input });
  const { results } = await auditRecords([{ rows: [createRow("question"), createRow("changed")] }]);
  expect(results.map(({ checks }) => checks.input.status)).toEqual(["passed", "failed"]);
});

test("escapes in a marker do not hide a record", async () => {
  const escaped = quote(edited).replace("receipt_hash", "receipt\\u005Fhash");
  expect(await searchText(`{"a":${quote(first)},"b":${escaped},"c":${quote(escaped)}}`)).toEqual([
    "/a STR-1",
    "/b receipt-hash-mismatch",
    "/c receipt-hash-mismatch",
  ]);
});

test("only a record's own integers must be exact, and a duplicate key is refused", async () => {
  const large = quote(createReceipt({ metadata: { n: 2 ** 53 } }));
  const lines = [
    `{"ns":1767225600123456789,"m":${large}}`,
    `{"m":${large.replace("740992", "740993")}}`,
    `{"m":${quote(first)},"m":{}}`,
  ];
  expect(await searchText(lines.join("\n"))).toEqual(["/m STR-1", "/m unsafe-integer", "(value) duplicate-key"]);
});

test("the deepest JSON is searched, also inside a string", async () => {
  const nest = (text) => `${'{"a":'.repeat(990)}${text}${"}".repeat(990)}`;
  const { summary } = await auditSources(createWorkspace({ data: nest(quote(nest(quote(first)))) }).path("data"));
  expect(summary).toMatchObject({ verdict: "verified", verified: 1 });
});

test("a value of countless tiny records is refused", async () => {
  expect(await search({ a: Array(250_002).fill({ payload: 0, payloadType: 0 }) })).toEqual(["(value) too-large"]);
});

describe("recordAt", () => {
  const options = { recordAt: "/message" };

  test("ignores mentions outside the pointer, and still checks records there", async () => {
    const value = { columns: ["receipt_hash"], message: [quote(first), "receipt_hash"], other: edited };
    expect(await search(value, options)).toEqual([
      "/message/0 STR-1",
      "/message/1 unread-mention",
      "/other receipt-hash-mismatch",
    ]);
  });

  test("fails a value with no record there, unless it is a record itself", async () => {
    const values = [first, { other: second }, { message: "started" }, { message: [] }];
    expect(describeResults(await auditRecords(values, options))).toEqual([
      "(value) STR-1",
      "/message unknown-record",
      "/other STR-2",
      "(value) unknown-record",
      "(value) unknown-record",
    ]);
  });

  test("must be a JSON Pointer", () =>
    expect(auditRecords([], { recordAt: "message" })).rejects.toThrow("JSON Pointer"));
});
