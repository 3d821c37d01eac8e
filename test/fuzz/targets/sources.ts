// The record splitter, the search for nested records, and whole sources.
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { verifyArchive } from "../../../src/node.ts";
import { findRecords } from "../../../src/records/unwrap.ts";
import { splitRecords } from "../../support/archives.ts";
import { splitIntoChunks } from "../../support/common.ts";
import { createTar, createZip } from "../../support/containers.ts";
import { createChain, formatJsonLines, ISSUER } from "../../support/records.ts";
import { createMutationTarget, createTemporaryFile, pickChunkSizes } from "../target.ts";

const chain = createChain(3);
const lines = formatJsonLines(chain);
const layouts = [lines, lines.replaceAll("\n", "\r\n"), JSON.stringify(chain, null, 1)];
const wrappers = [
  { events: [{ at: 1e21, message: JSON.stringify(chain[0]) }, { message: { receipt: chain[1], input: "\\" } }] },
  {
    receipt_hash: chain[0].receipt_hash,
    receipt: JSON.stringify(chain[0]),
    "a/b": [null, true, JSON.stringify([JSON.stringify(chain[1])])],
  },
].map((value) => JSON.stringify(value));
const files = { "a/b.jsonl": lines, "c.gz": gzipSync(layouts[2]), README: "text" };

function assertChunkingIsIrrelevant(input, random) {
  assert.deepEqual(splitRecords(splitIntoChunks(input, pickChunkSizes(random))), splitRecords([input]));
}

/** Each record is the value that its pointer leads to, or that value with its receipt unquoted. */
function assertPointersResolve(input) {
  const [records, expected] = ["wasm", "js"].map((engine) =>
    findRecords(input, { engine } as never).map(({ text, pointer, problem }) => ({ text, pointer, problem })),
  );
  assert.deepEqual(
    records.map(({ pointer }) => pointer),
    expected.map(({ pointer }) => pointer),
  );
  const unquote = (value) => (typeof value === "string" ? JSON.parse(value.trim()) : value);
  for (const { text, pointer } of records) {
    // A pointer near the length limit may have been cut.
    if (pointer === undefined || input.includes("x".repeat(300)) || input.includes("0".repeat(400))) continue;
    const keys = pointer
      .split("/")
      .slice(1)
      .map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"));
    const value = keys.reduce((parent, key) => unquote(parent)[key], input.toString());
    assert.notEqual(value, undefined);
    if (typeof value === "object" && text && !value.receipt) assert.deepEqual(JSON.parse(text as string), value);
  }
}

async function assertEnginesAgree(input, random) {
  const options = { publicKeys: [ISSUER.publicPem], jobs: 1, recordAt: random.pick([undefined, "/events"]) };
  const path = createTemporaryFile("source", input);
  const runs = { auto: [], js: [] };
  try {
    for (const [engine, items] of Object.entries(runs))
      for await (const item of verifyArchive([path], { ...options, engine })) items.push(item);
  } catch (error) {
    return assert.match(error.message, /is a key, not a source/);
  }
  assert.equal(runs.auto.pop().summary.verdict, runs.js.pop().summary.verdict);
  assert.deepEqual(runs.auto, runs.js);
}

export const targets = [
  createMutationTarget("splitter", layouts, assertChunkingIsIrrelevant),
  createMutationTarget("record search", wrappers, assertPointersResolve),
  createMutationTarget(
    "source",
    [...layouts, ...wrappers, gzipSync(lines), await createTar(files), await createZip(files)],
    assertEnginesAgree,
  ),
];
