import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RecordSplitter } from "../../../src/audit/sources/splitter.ts";
import { chunkSizes, corruptBytes } from "../../support/arbitraries.ts";
import { auditRecords, auditSources, getProblemCodes, splitRecords } from "../../support/archives.ts";
import { assertProperty, splitIntoChunks, toUtf8 } from "../../support/common.ts";
import { createChain, createWorkspace, formatJsonLines, STATEMENT } from "../../support/records.ts";

const chain = createChain(3);
const lines = formatJsonLines(chain);
const [first, second, third] = chain.map((receipt) => JSON.stringify(receipt));
const formatIndented = (value) => JSON.stringify(value, null, 2);
const height = formatIndented(chain[0]).split("\n").length;

async function auditContent(content) {
  const { results, summary } = await auditSources(createWorkspace({ data: content }).path("data"));
  return [summary.verdict, ...results.map((result) => `${result.line} ${getProblemCodes(result) || result.id}`)];
}

test.each([
  ["JSON Lines", lines, [1, 2, 3]],
  ["a BOM, CRLF and blank lines", `\ufeff\r\n${lines.replaceAll("\n", " \r\n\r\n")}`, [2, 4, 6]],
  ["CR line ends", lines.replaceAll("\n", "\r"), [1, 2, 3]],
  ["files concatenated with no newline", `${first}${second}\n\ufeff${third}`, [1, 1, 2]],
  ["an array", JSON.stringify(chain), [1, 1, 1]],
  ["an indented array", formatIndented(chain), [2, 2 + height, 2 + 2 * height]],
  ["an array with no indentation", formatIndented(chain).replace(/^ +/gm, ""), [2, 2 + height, 2 + 2 * height]],
  ["indented documents", chain.map(formatIndented).join("\n"), [1, 1 + height, 1 + 2 * height]],
  ["a record that breaks before an object", `{"receipt":\n${first}\n}\n${second}\n${third}`, [1, 4, 5]],
  [
    "gzip with zeros between and after its members",
    Buffer.concat([gzipSync(`${first}\n`), Buffer.alloc(2e6), gzipSync(`${second}\n${third}`), Buffer.of(0)]),
    [1, 2, 3],
  ],
  ["gzip in two members", Buffer.concat([gzipSync(`${first}\n`), gzipSync(`${second}\n${third}`)]), [1, 2, 3]],
])("reads %s", async (_name, content, starts) => {
  expect(await auditContent(content)).toEqual(["verified", ...starts.map((line, index) => `${line} STR-${index + 1}`)]);
});

test("a line that is truncated anywhere fails alone, and the run goes on", () => {
  for (let length = 1; length < first.length; length++) {
    const found = splitRecords([toUtf8(`${first.slice(0, length)}\n${second}\n${third}\n`)]);
    expect(found.map(([line, text]) => [line, text.trim()])).toEqual([
      [1, first.slice(0, length).trim()],
      [2, second],
      [3, third],
    ]);
  }
});

test.each([
  ["a stray line", `${first}\nnot json\n${second}`, ["1 STR-1", "2 invalid-json", "3 STR-2"]],
  ["values that are no records", `${first}\n7\n{"a":1}`, ["1 STR-1", "2 unknown-record", "3 unknown-record"]],
  ["an array that is truncated", `[${first},\n${second}`, ["1 STR-1", "2 STR-2", "2 truncated"]],
  ["an array that is truncated in a record", `[${first},\n${second.slice(0, 99)}`, ["1 STR-1", "2 invalid-json"]],
  ["an array with a bad element", `[${first},\nnull,\n${second}]`, ["1 STR-1", "2 unknown-record", "3 STR-2"]],
  ["gzip without its checksum", gzipSync(lines).subarray(0, -4), ["1 STR-1", "2 STR-2", "3 STR-3", "4 unreadable"]],
  [
    "gzip with other bytes after it",
    Buffer.concat([gzipSync(first), Buffer.from("\0\0more")]),
    ["1 STR-1", "1 unreadable"],
  ],
])("%s fails", async (_name, content, results) => expect(await auditContent(content)).toEqual(["failed", ...results]));

test("chunk boundaries do not change the records", () => {
  const small = [{ a: { b: '}{"\\' } }, { c: [1, {}] }, {}];
  const layouts = [
    formatJsonLines(small),
    formatJsonLines(small).replaceAll("\n", "\r\n"),
    formatIndented(small),
    `{"a":\n{"b":[\n${formatIndented(small).replace(/^ +/gm, "")}\n${formatJsonLines(small)}`,
    `\ufeff${small.map(formatIndented).join("\n")}`,
  ];
  const property = fc.property(corruptBytes(fc.constantFrom(...layouts).map(toUtf8)), chunkSizes, (bytes, sizes) => {
    for (const chunks of [splitIntoChunks(bytes, sizes), splitIntoChunks(bytes, [1])])
      expect(splitRecords(chunks)).toEqual(splitRecords([bytes]));
  });
  assertProperty(property, 2000);
});

test("lines that each end after a colon are each scanned a bounded number of times", () => {
  const text = toUtf8(`{"text":"${"x".repeat(100)}","next":\n`.repeat(5000));
  // The scanner reads the bytes by index, which a proxy of the splitter's buffer can count.
  let [records, reads] = [0, 0];
  const countReads = (bytes) =>
    new Proxy(bytes, {
      get(target, key) {
        reads++;
        if (key === "subarray") return (...range) => countReads(target.subarray(...range));
        return typeof target[key] === "function" ? target[key].bind(target) : target[key];
      },
    });
  const splitter = new RecordSplitter({ addRecord: () => records++, addProblem() {} }, (bytes, needle, from) => {
    return typeof needle === "number" ? bytes.indexOf(needle, from) : -1;
  });
  splitter.write(countReads(text), true);
  expect(records).toBe(5000);
  expect(reads).toBeGreaterThan(text.length);
  expect(reads).toBeLessThan(20 * text.length);
});

test("a bare Statement is called unsigned, and another system's receipt is not called a Statement", async () => {
  const { results } = await auditRecords([STATEMENT, { payload: { a: 1 }, signature: "c2ln" }]);
  expect(results.map((result) => `${result.kind} ${getProblemCodes(result)}`)).toEqual([
    "statement unsigned",
    "unknown unknown-record",
  ]);
});
