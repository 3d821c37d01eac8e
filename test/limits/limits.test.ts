// Each stated limit from both sides, through the command, under a cap on the JS heap. Peak memory is checked too,
// since WebAssembly's is outside that heap. The small limits are in the vectors.
import { constants } from "node:buffer";
import { createHash } from "node:crypto";
import { appendFileSync, readFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { writeChunks } from "../../bench/commands/files.ts";
import { MAX_BUFFERED_INPUT_BYTES } from "../../src/apps/cli/io.ts";
import { MAX_OPEN_KEYS } from "../../src/core/abi.ts";
import { canonicalize, createHasher, hash, parseJson } from "../../src/index.ts";
import { MAX_RECORD_BYTES } from "../../src/records/limits.ts";
import {
  createChain,
  createEnvelope,
  createReceipt,
  createWorkspace,
  formatJsonLines,
  parseJsonOutput,
  STATEMENT,
} from "../support/records.ts";

function* generateFilled(head, filler, size, tail) {
  yield head;
  const chunk = Buffer.alloc(filler.length << 16, filler);
  for (let remaining = size - head.length - tail.length; remaining > 0; remaining -= chunk.length)
    yield chunk.subarray(0, remaining);
  yield tail;
}

const computeHex = (chunks) =>
  [...chunks].reduce((state, chunk) => state.update(chunk), createHash("sha256")).digest("hex");

function runWithHeapLimit(chunks, args, heapMebibytes = 128) {
  const { run, path } = createWorkspace({
    "peak.cjs": 'process.on("exit", () => require("fs").writeFileSync("peak", String(process.resourceUsage().maxRSS)))',
  });
  writeChunks(path("data"), chunks);
  const result = run(args, "", [`--max-old-space-size=${heapMebibytes}`, "--require", path("peak.cjs")]);
  return { ...result, mebibytes: result.signal ? Number.NaN : Number(readFileSync(path("peak"), "utf8")) / 1024 };
}

const formatHashCommand = (engine) => `hash data --profile json --engine ${engine}`;

test.each(["wasm", "js"])("a 200 MB array streams in 128 MiB on %s", (engine) => {
  const result = runWithHeapLimit(
    generateFilled("[", '{"b":"some text","a":1},', 24 * 8.4e6 + 3, "0]"),
    formatHashCommand(engine),
  );
  expect(result.stdout).toContain(computeHex(generateFilled("[", '{"a":1,"b":"some text"},', 24 * 8.4e6 + 3, "0]")));
  expect(result.mebibytes).toBeLessThan(engine === "wasm" ? 128 : 192);
});

test.each([
  ["wasm", 4.4e9],
  ["js", 1.2e9],
])("an object with unsorted keys hashes in 200 MB on %s, at %d bytes", (engine, size) => {
  const result = runWithHeapLimit(generateFilled('{"b":"', "x", size, '","a":1}'), formatHashCommand(engine));
  expect(result.stdout).toContain(computeHex(generateFilled('{"a":1,"b":"', "x", size, '"}')));
  expect(result.mebibytes).toBeLessThan(engine === "wasm" ? 190 : 256);
});

test("a duplicate key past 4 GiB is reported at its offset", () => {
  const hasher = createHasher("json");
  const size = 2 ** 32 + 1000;
  for (const chunk of generateFilled('{"a":"', "x", size, '",')) hasher.update(chunk);
  expect(() => hasher.update('"a":1}').digest()).toThrow(
    expect.objectContaining({ code: "duplicate-key", offset: size }),
  );
});

test.each([
  ["wasm", 128],
  ["js", 2048],
])("open objects may have ten million keys, and no more, on %s", (engine, heapMebibytes) => {
  function* generateObject(count, stride) {
    for (let first = 0; first < count; first += 1e5) {
      const numbers = Array.from(
        { length: Math.min(1e5, count - first) },
        (_, index) => ((first + index) * stride) % count,
      );
      yield `${first ? "," : "{"}${numbers.map((number) => `"${1e8 + number}":0`)}`;
    }
    yield "}";
  }
  expect(
    runWithHeapLimit(generateObject(MAX_OPEN_KEYS, 7919), formatHashCommand(engine), heapMebibytes).stdout,
  ).toContain(computeHex(generateObject(MAX_OPEN_KEYS, 1)));
  expect(
    runWithHeapLimit(generateObject(MAX_OPEN_KEYS + 1, 1), formatHashCommand(engine), heapMebibytes),
  ).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("too many to sort"),
  });
});

test.each(["wasm", "js"])("endless nesting, and endless marks, are refused in little memory on %s", (engine) => {
  for (const [filler, profile, code] of [
    ["[", "json", "too-deep"],
    ["\u0301", "text", "too-many-non-starters"],
  ]) {
    const result = runWithHeapLimit(
      generateFilled("", filler, 1e8, ""),
      `hash data --profile ${profile} --engine ${engine}`,
    );
    expect([result.stderr, result.mebibytes < 128]).toEqual([expect.stringContaining(code), true]);
  }
});

test("a record may be 64 MiB; a larger one fails, and the run goes on", () => {
  const [first, second] = createChain(2).map((receipt) => JSON.stringify(receipt));
  const createArchive = (size) => [...generateFilled(`{"receipt":${first},"note":"`, "x", size, '"}'), `\n${second}\n`];
  const verify = "verify data --public-key issuer.pub";
  expect(runWithHeapLimit(createArchive(MAX_RECORD_BYTES), verify, 512).stdout).toContain("VERIFIED: 2 verified");
  for (const size of [MAX_RECORD_BYTES + 1, 10 * MAX_RECORD_BYTES]) {
    const result = runWithHeapLimit(createArchive(size), verify);
    expect(result.stdout).toMatch(/data:1\n.*larger than the limit.*1 verified, 0 incomplete, 1 failed/s);
    expect(result.mebibytes).toBeLessThan(512);
  }
});

test("a payload that is only brackets is refused in little memory", () => {
  const result = runWithHeapLimit(
    [JSON.stringify(createEnvelope(`${"[".repeat(1e7)}${"]".repeat(1e7)}`))],
    "verify data",
    256,
  );
  expect(result).toMatchObject({ status: 1, stdout: expect.stringContaining("too-deep") });
});

test("an envelope may have 512 signatures", () => {
  const { signatures, ...envelope } = createEnvelope(
    JSON.stringify({ ...STATEMENT, contentRootAlg: undefined, predicateType: "https://slsa.dev/provenance/v1" }),
  );
  const createSignedEnvelope = (count) => [
    JSON.stringify({
      ...envelope,
      signatures: [...Array(count - 1).fill({ sig: createReceipt().signature.value }), ...signatures],
    }),
  ];
  expect(
    [512, 513].map(
      (count) => runWithHeapLimit(createSignedEnvelope(count), "verify data --public-key issuer.pub").status,
    ),
  ).toEqual([0, 1]);
});

test("explain takes 256 MiB, and no more", () => {
  const runExplain = (size) =>
    runWithHeapLimit(
      generateFilled("", "x", size, ""),
      `explain data --digest ${computeHex(generateFilled("", "x", size, ""))}`,
    );
  expect(runExplain(MAX_BUFFERED_INPUT_BYTES).status).toBe(0);
  expect(runExplain(MAX_BUFFERED_INPUT_BYTES + 1).stderr).toContain("too-large");
});

test("text past the longest string gets its digest, or too-large", () => {
  const longest = "x".repeat(constants.MAX_STRING_LENGTH);
  expect(createHasher("text").update("a").update(longest).digest()).toBe(`sha256:${computeHex(["a", longest])}`);
  const generateObject = Buffer.concat(
    [...generateFilled('{"', "x", longest.length + 9, '":1}')].map((chunk) => Buffer.from(chunk)),
  );
  for (const call of [
    () => canonicalize(longest),
    () => parseJson(generateObject),
    () => hash(generateObject, "json", { engine: "js" }),
  ])
    expect(call).toThrow(expect.objectContaining({ code: "too-large" }));
});

test("seal --previous reads only the end of a file of 3 GB", () => {
  const { path, run } = createWorkspace({ receipts: "" });
  truncateSync(path("receipts"), 3e9);
  appendFileSync(path("receipts"), formatJsonLines(createChain(2)));
  const seal = "seal --private-key issuer.key --agent agent-1 --model m --decision d --input - --output issuer.pub";
  expect(parseJsonOutput(run(`${seal} --previous receipts`))).toMatchObject([{ sequence: 3 }]);
});

test("a chain of one receipt takes under 500 bytes, also with --save-heads", () => {
  const chainCount = 100_000;
  const lines = Array.from({ length: chainCount }, (_, index) =>
    formatJsonLines([createReceipt({ id: `receipt-${index}`, agent: { id: `agent-${index}` } })]),
  );
  const [alone, chained] = ["--no-chain", "--save-heads heads"].map((flags) =>
    runWithHeapLimit(lines, `verify data --public-key issuer.pub --jobs 1 ${flags}`),
  );
  expect([alone.status, chained.status]).toEqual([0, 0]);
  expect(((chained.mebibytes - alone.mebibytes) * 2 ** 20) / chainCount).toBeLessThan(500);
});
