// Seeded properties: no packaging improves a verdict, and no hint leads to a pass with a record unread.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { stringify } from "csv-stringify/sync";
import { expect, test } from "vitest";
import { Random } from "../../../bench/random.ts";
import { auditRecords, auditSources } from "../../support/archives.ts";
import { createTar, createZip } from "../../support/containers.ts";
import { createChain, createWorkspace, formatJsonLines } from "../../support/records.ts";

const CHAIN = createChain(6);
const SEVERITIES = ["verified", "incomplete", "failed"];
const FILE_NAMES = ["a.jsonl", "b.json", "c", "d.txt", "e.log.1", "f.input", "INDEX", "LOCK", "checkpoint", "._g"];

/** Returns the chain with one receipt edited, dropped or duplicated, or unchanged. */
function createHistory(random) {
  const [receipts, index] = [[...CHAIN], random.nextInteger(0, CHAIN.length - 1)];
  const { [random.pick(["signature", "decision", "receipt_hash", "id"])]: _, ...stripped } = CHAIN[index];
  const replacements = [[{ ...CHAIN[index], model: {} }], [stripped], [], [CHAIN[index], CHAIN[index]], [CHAIN[index]]];
  receipts.splice(index, 1, ...random.pick(replacements));
  return receipts;
}

function partitionItems(random, items) {
  const groups = [[]];
  for (const item of items) {
    if (groups.at(-1).length > 0 && random.nextBoolean(0.4)) groups.push([]);
    groups.at(-1).push(item);
  }
  return groups;
}

/** Returns one JSON value that holds `receipts`, with at most `stringCount` layers of strings. */
function wrapInJson(random, receipts, stringCount = 3) {
  if (receipts.length === 1 && random.nextBoolean(0.4)) {
    const [receipt] = receipts;
    return random.pick([receipt, { receipt }, { receipt_hash: receipt.receipt_hash, body: receipt }]);
  }
  const children = partitionItems(random, receipts).map((group) =>
    stringCount > 0 && random.nextBoolean(0.3)
      ? JSON.stringify(wrapInJson(random, group, stringCount - 1))
      : wrapInJson(random, group, stringCount),
  );
  const key = random.pick(["events", "content", "a/b", "message"]);
  return { [key]: children.length === 1 && random.nextBoolean(0.5) ? children[0] : children, at: 1 };
}

/** Returns the bytes of one file that holds `receipts`. */
async function wrapInFile(random, receipts, encodeLeaf, depth) {
  const layer = depth === 0 ? "leaf" : random.pick(["leaf", "gzip", "tar", "zip"]);
  if (layer === "leaf") return encodeLeaf(random, receipts);
  if (layer === "gzip") return gzipSync(await wrapInFile(random, receipts, encodeLeaf, depth - 1));
  return (layer === "tar" ? createTar : createZip)(await wrapInFiles(random, receipts, encodeLeaf, depth - 1));
}

async function wrapInFiles(random, receipts, encodeLeaf, depth, prefix = "") {
  const files = {};
  for (const [index, group] of partitionItems(random, receipts).entries())
    files[`${prefix}${index}/${random.pick(FILE_NAMES)}`] = await wrapInFile(random, group, encodeLeaf, depth);
  return files;
}

function encodeJson(random, receipts) {
  const values = partitionItems(random, receipts).map((group) => wrapInJson(random, group));
  return random.pick([formatJsonLines(values), `\ufeff${JSON.stringify(values, null, 1).replaceAll("\n", "\r\n")}`]);
}

const countReceipts = ({ results }) => results.filter(({ kind }) => kind === "receipt").length;
const SEEDS = Array.from({ length: 60 }, (_, index) => index + 1);

test.each(SEEDS)("layers never improve the verdict, and an honest archive passes in them (seed %i)", async (seed) => {
  const random = new Random(seed);
  const receipts = createHistory(random);
  const input = createWorkspace(await wrapInFiles(random, receipts, encodeJson, 3, "in/")).path("in");
  const [plain, layered] = [await auditRecords(receipts), await auditSources(input)];
  expect(SEVERITIES.indexOf(layered.summary.verdict)).toBeGreaterThanOrEqual(SEVERITIES.indexOf(plain.summary.verdict));
  if (plain.summary.verdict === "verified")
    expect([layered.summary.verdict, countReceipts(layered)]).toEqual(["verified", receipts.length]);
});

/** Some of these can be read only after a conversion, and some not at all. */
const LEAF_ENCODERS = [
  encodeJson,
  encodeJson,
  (_, receipts) => stringify(receipts.map((receipt) => [receipt.id, JSON.stringify(receipt)])),
  (_, receipts) =>
    stringify(
      receipts.map((receipt) => ({ id: 1, body: JSON.stringify(receipt) })),
      { header: true },
    ),
  (_, [first, ...rest]) => JSON.stringify({ events: [...rest, `INFO ${JSON.stringify(first)}`] }),
  (_, receipts) => receipts.map((receipt) => `INFO ${JSON.stringify(receipt)}\n`).join(""),
];

/** Applies every remedy and every conversion command of a run. Returns whether that changed anything. */
function followHints({ summary, results }, options, { path, directory, write }) {
  const hints = [...summary.findings, ...results.flatMap(({ checks }) => Object.values(checks))];
  const before = JSON.stringify(options);
  let conversionCount = 0;
  for (const { remedy, message = "", records } of hints) {
    const source = records?.[0]?.source;
    const command = /`(.*NEW_FILE.*)`/.exec(message)?.[1];
    if (remedy?.option === "exclude") options.exclude = [...(options.exclude ?? []), source];
    else if (remedy?.option === "content") options.content = path("in");
    else if (remedy?.value !== undefined) options[remedy.option] = remedy.value;
    else if (command) {
      execFileSync("sh", ["-c", command.replace("NEW_FILE", "converted").replace("FILE", source)], { cwd: directory });
      write(source.slice(directory.length + 1), readFileSync(path("converted")));
      conversionCount++;
    } else expect(message).not.toMatch(/--(?:exclude|record-at|no-chain)/);
  }
  return conversionCount > 0 || JSON.stringify(options) !== before;
}

test.each(SEEDS.slice(0, 40))("no hint leads to a pass with a record unread (seed %i)", async (seed) => {
  const random = new Random(seed);
  // The last receipt is the one whose absence no chain shows.
  const receipts = random.nextBoolean(0.5) ? CHAIN : [...CHAIN.slice(0, -1), { ...CHAIN.at(-1), model: {} }];
  const encodeLeaf = (_, group) => random.pick(LEAF_ENCODERS)(random, group);
  const files = await wrapInFiles(random, receipts, encodeLeaf, 0, "in/");
  const workspace = createWorkspace({ ...files, "in/package.json": '{"name":"x"}' });
  const options = {};
  let run = await auditSources(workspace.path("in"));
  for (let round = 0; followHints(run, options, workspace); round++) {
    expect(round).toBeLessThan(4);
    run = await auditSources(workspace.path("in"), options);
  }
  const isEveryRecordVerified = countReceipts(run) === CHAIN.length && run.summary.verified === CHAIN.length;
  expect(run.summary.verdict === "verified").toBe(isEveryRecordVerified);
});
