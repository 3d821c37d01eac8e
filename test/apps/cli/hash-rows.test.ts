import { gzipSync } from "node:zlib";
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { resolveHashConfig } from "../../../src/hash/config.ts";
import { createProfile, hash, saltedProfile } from "../../../src/index.ts";
import { readRecordBatches } from "../../../src/node/hash/row-batches.ts";
import { RowMatcher } from "../../../src/node/hash/row-matcher.ts";
import { processRowBatch } from "../../../src/node/hash/rows.ts";
import { CASES, corruptBytes, jsonTextWithSurrogates, text } from "../../support/arbitraries.ts";
import { assertProperty, captureOutcome, computeSha256, splitIntoChunks, toUtf8 } from "../../support/common.ts";
import { createWorkspace, formatJsonLines, parseJsonOutput } from "../../support/records.ts";

describe("hash --lines", () => {
  test("prints a digest for each line of an untidy file, and continues after an invalid one", () => {
    const { run } = createWorkspace({ data: '\ufeff{"b":1, "a":2.0}\r\n\r\n  \n{"a":1,"a":2}\n[1e0]' });
    expect(run("hash --lines data --profile json")).toMatchObject({
      status: 1,
      stdout: `${computeSha256('{"a":2,"b":1}')}  data:1\n${computeSha256("[1]")}  data:5\n`,
      stderr: expect.stringMatching(/^receipt-hash: data: line 4: .*\[duplicate-key\]\n$/),
    });
  });

  test("hashes a line's bytes without its line ending by default", () => {
    expect(parseJsonOutput(createWorkspace().run("hash --lines --json", "[ ]\r\n"))).toEqual([
      { source: "-", line: 1, digest: computeSha256("[ ]"), profile: createProfile("binary") },
    ]);
  });

  test("is named by the error for JSON Lines under a JSON profile", () => {
    expect(createWorkspace().run("hash --profile json", "{}\n{}\n")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/line 2, column 1: .*--lines/),
    });
  });
});

describe("hash --check-rows", () => {
  const digest = computeSha256("é");

  test("checks each row under its own profile, and names each failure by its line", () => {
    const rows = [
      `{"id":"a","digest":"${digest}","content":"e\u0301"}`,
      `{"content":{"b":1.0,"a":[]},"profile":"json","digest":"${computeSha256('{"a":[],"b":1}').slice(7).toUpperCase()}"}`,
      `{"id":12345678901234567891,"digest":"${digest}","content":"changed"}`,
      "",
      '{"digest":',
      `{"digest":"${digest}","content":"x","content":"é"}`,
      `{"digest":"abc","content":"é"}`,
      `{"digest":"${digest}","content":{}}`,
      `{"digest":"${digest}","content":"\\ud800"}`,
      `{"id":"\\u001b","digest":"${digest}","content":"é","profile":"binary","other":null}`,
    ];
    const { status, stdout, stderr } = createWorkspace({ rows: rows.join("\r\n") }).run(
      "hash --check-rows rows --profile text",
    );
    expect(stdout.split("\n")).toEqual([
      "rows: line 1: a: OK",
      "rows: line 2: OK",
      "rows: line 3: 12345678901234567891: FAILED",
      "rows: line 9: FAILED",
      "\\rows: line 10: \\u001b: OK",
      "",
    ]);
    expect(stderr.match(/line \d+|\[.*\]$|\d of .*/gm).join()).toBe(
      "line 5,[invalid-json],line 6,[duplicate-key],line 7,[invalid-argument],line 8,[invalid-argument],line 9,[lone-surrogate],4 of 9 rows could not be read,2 of 9 rows did not match",
    );
    expect(status).toBe(1);
  });

  test.each([
    [0, `{"digest":"${digest}","content":"é"}`, /^$/],
    [2, `{"digest":"${digest}","content":"é"}\n{}`, /line 2: a row must be/],
    [0, `sep=;\r\ndigest;content\r\n${digest};é\r\n`, /^$/],
    [2, `digest,content\r${digest},é\r${digest},é\r`, /CR alone/],
    [2, gzipSync("{}"), /gunzip/],
    [2, "[\n  {}\n]", /JSON array/],
    [2, "", /has no row/],
    [2, "digest,content\n", /has no row/],
    [2, `hash,body\n${digest},é\n`, /columns "digest" and "content"/],
    [2, `digest,content,content\n${digest},é,x\n`, /two columns named "content"/],
    [2, Buffer.from("\ufeffdigest,content", "utf16le"), /is UTF-16/],
  ])("ends with %d for input %#", (status, input, message) => {
    expect(createWorkspace().run("hash --check-rows --quiet", input)).toMatchObject({
      status,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });

  test("derives each row's salt from its id", () => {
    const key = Buffer.alloc(32, 1);
    const profile = saltedProfile("text", { key });
    const rows = ["STR-1", "STR-2", undefined].map((id) => ({
      id,
      content: "yes",
      digest: hash("yes", profile, { key, receiptId: "STR-1" }),
    }));
    const { run } = createWorkspace({ key, profile: JSON.stringify(profile), rows: formatJsonLines(rows) });
    const result = run("hash --check-rows rows --profile profile --key-file key --json");
    expect(parseJsonOutput(result)).toMatchObject([
      { source: "rows", line: 1, id: "STR-1", status: "ok", expected: rows[0].digest, digest: rows[0].digest },
      { line: 2, status: "differs" },
    ]);
    expect(result.stderr).toMatch(/line 3: .*\[salt-missing\]/);
  });

  test.each([",", ";", "\t"])(
    "reads untidy CSV with the delimiter %j, and recovers from a stray quote",
    (delimiter) => {
      const multiline = 'say "hi",\r\nthen;\tgo';
      const lines = [
        '\ufeffID|"Content"| Digest |profile',
        `a|"${multiline.replaceAll('"', '""')}"|${computeSha256(multiline)}|`,
        "",
        `b|"unclosed|${digest}|`,
        `c|"e\u0301"|${digest}|text`,
        `d|é|${digest}`,
        `e||${computeSha256("")}|"${JSON.stringify(createProfile("text")).replaceAll('"', '""')}"`,
      ];
      const result = createWorkspace().run("hash --check-rows", lines.join("\r\n").replaceAll("|", delimiter));
      expect(result).toMatchObject({
        status: 2,
        stdout: "-: line 2: a: OK\n-: line 6: c: OK\n-: line 8: e: OK\n",
        stderr: expect.stringMatching(/line 5: the row is not valid CSV.*\n.*line 7: the row has 3 fields/),
      });
    },
  );

  test.each(["jsonl", "csv"])("gives the same output for %s on any number of threads", (format) => {
    const rows = Array.from({ length: 9000 }, (_, index) => {
      const content = `${index}\n"${"x".repeat(index === 5000 ? 3e6 : 700)}`;
      return { content, digest: computeSha256(content, index % 4000 === 7 ? "!" : "") };
    });
    const { run } = createWorkspace({
      rows: format === "csv" ? stringify(rows, { header: true }) : formatJsonLines(rows),
    });
    const getLine = (index) => (format === "csv" ? 2 + 2 * index : 1 + index);
    const stdout = rows
      .map((_, index) => `rows: line ${getLine(index)}: ${index % 4000 === 7 ? "FAILED" : "OK"}\n`)
      .join("");
    for (const jobs of [1, 2])
      expect(run(`hash --check-rows rows --jobs ${jobs}`)).toMatchObject({ status: 1, stdout });
  });
});

async function checkRows(chunks, profile, engine) {
  const settings = { checksRows: true, source: "", profile, options: { engine } };
  const results = [];
  for await (const batch of readRecordBatches(chunks, true)) results.push(processRowBatch({ ...batch, settings }));
  return results;
}

test("the kernel's row matcher agrees with the js engine on random rows, valid or corrupt", () => {
  const contentText = fc.oneof(
    text.map(JSON.stringify),
    jsonTextWithSurrogates,
    jsonTextWithSurrogates.map(JSON.stringify),
  );
  const profile = fc.oneof(CASES.text, CASES.json, CASES.base64).map((testCase) => testCase.profile);
  const row = fc
    .tuple(contentText, profile, fc.oneof(text, fc.double(), fc.constant(null)))
    .chain(([json, profile, id]) => {
      const oneLine = json.replace(/[\r\n]/g, " ");
      const digest = captureOutcome(() => hash(oneLine.trim()[0] === '"' ? JSON.parse(oneLine) : oneLine, profile));
      const line = toUtf8(`{"id":${JSON.stringify(id)},"digest":"${digest}","content":${oneLine}}`);
      return fc.tuple(fc.oneof(fc.constant(line), corruptBytes(fc.constant(line))), fc.constant(profile));
    });
  return assertProperty(
    fc.asyncProperty(row, async ([line, profile]) => {
      // The first row of a batch takes the general path, which registers its profile.
      const chunks = [toUtf8(`{"digest":"${computeSha256("")}","content":""}\n`), line];
      expect(await checkRows(chunks, profile, "auto")).toEqual(await checkRows(chunks, profile, "js"));
    }),
    600,
  );
});

test("the row matcher accepts matching rows itself, and stops at the first other row", () => {
  const long = "é".repeat(3000);
  const rows = [
    { id: "a b", digest: computeSha256("é\n"), content: "e\u0301\n" },
    { id: 7, content: long, digest: computeSha256(long).slice(7).toUpperCase(), other: [{}] },
    { profile: "json", content: { b: long, a: 1 }, digest: computeSha256(`{"a":1,"b":"${long}"}`) },
    { content: "x", digest: computeSha256("y") },
  ];
  const matcher = new RowMatcher(toUtf8(formatJsonLines(rows)), "#", "auto");
  matcher.addProfile(undefined, resolveHashConfig("text", {}));
  matcher.addProfile('"json"', resolveHashConfig("json", {}));
  expect(matcher.match(0, 9)).toEqual({
    offset: toUtf8(formatJsonLines(rows.slice(0, 3))).length,
    line: 12,
    output: "#9: a b: OK\n#10: 7: OK\n#11: OK\n",
  });
});

test("CSV records survive any chunk boundary", async () => {
  const rows = Array.from({ length: 6000 }, (_, index) => `"\n,""${"é".repeat(index % 300)}"\r\n`).map((content) => ({
    digest: computeSha256(content),
    content,
  }));
  for (const chunkSize of [997, 65_536, 524_289]) {
    const results = await checkRows(
      splitIntoChunks(toUtf8(stringify(rows, { header: true })), [chunkSize]),
      createProfile("binary"),
    );
    expect(results.length).toBeGreaterThan(2);
    expect(results.reduce((count, { counts }) => count + counts.ok, 0)).toBe(rows.length);
  }
});
