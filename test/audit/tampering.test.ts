// The promise of an audit, on seeded archives that are built without our sealing code: given its heads, a whole archive
// is verified and no other is.
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { auditSources, createTar, createZip, prefixWithDirectory } from "../support/archives.ts";
import {
  createReceipt,
  createSharedChain,
  createWorkspace,
  formatJsonLines,
  parseJsonOutput,
  UNTRUSTED_SIGNER,
} from "../support/records.ts";

const createAgentsArbitrary = (letters) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 7 });
const chains = fc
  .tuple(fc.subarray(["abc", "d", "ef"], { minLength: 1 }), fc.boolean())
  .chain(([groups, countsAll]) =>
    fc.tuple(
      ...groups.map((letters) =>
        createAgentsArbitrary(letters).map((agents) => createSharedChain(agents, { countsAll })),
      ),
    ),
  );

const LAYOUTS = [
  formatJsonLines,
  (records) => JSON.stringify(records, null, 1),
  (records) => formatJsonLines(records).replaceAll("\n", "\r\n"),
];
const WRAPPINGS = [
  (text) => text,
  (text) => gzipSync(text),
  (text) => Buffer.concat([gzipSync(text.slice(0, 99)), Buffer.of(0), gzipSync(text.slice(99))]),
  (text) => createTar({ inner: text }),
  async (text) => gzipSync(await createZip({ "inner.log": text })),
];
const file = fc.record({
  name: fc.constantFrom("r.jsonl", "r.jsonl.1", "r.log.2.gz", "deep/r"),
  layout: fc.constantFrom(...LAYOUTS),
  wrapping: fc.constantFrom(...WRAPPINGS),
});

const EDITS = [
  (receipt) => ({ ...receipt, decision: { ...receipt.decision, type: "other" } }),
  (receipt) => ({ ...receipt, previous_hash: receipt.previous_hash ? null : receipt.receipt_hash }),
  (receipt) => ({ ...receipt, receipt_hash: undefined }),
  // With a new hash: under the old signature, and under a stranger's.
  (receipt) => ({ ...resealReceipt(receipt), signature: receipt.signature }),
  (receipt) => resealReceipt(receipt, UNTRUSTED_SIGNER),
];

function resealReceipt({ receipt_hash, signature, ...body }, key) {
  return createReceipt({ ...body, metadata: { changed: true } }, key);
}

/** Each takes the records, one's index, and a number to choose by. */
const TAMPERINGS = {
  deletion: (records, index) => records.toSpliced(index, 1),
  "deletion of several": (records, index, choice) => records.toSpliced(index, 2 + (choice % 3)),
  edit: (records, index, choice) => records.with(index, EDITS[choice % EDITS.length](records[index])),
  "edit by the issuer": (records, index) => records.with(index, resealReceipt(records[index])),
  "duplication with a change": (records, index, choice) => [...records, EDITS[choice % EDITS.length](records[index])],
  "duplication by the issuer": (records, index) => [...records, resealReceipt(records[index])],
  "insertion by a stranger": (records, index) => [
    ...records,
    createReceipt({ id: "new", previous_hash: records[index].receipt_hash }, UNTRUSTED_SIGNER),
  ],
  // After a head it would only be a newer receipt.
  "insertion by the issuer": (records, index) => [...records, resealReceipt({ ...records[index], id: "new" })],
};

const cases = fc.sample(
  fc.tuple(chains, fc.array(file, { minLength: 1, maxLength: 4 }), fc.infiniteStream(fc.nat(1000))),
  { seed: 20270104, numRuns: 60 },
);

/** Deals the records out to the files, in any order. */
async function writeArchive(records, files, nextRandom) {
  const distributed = records
    .map((record) => [nextRandom(), nextRandom() % files.length, record])
    .sort(([a], [b]) => a - b);
  const entries = [];
  for (const [index, { name, layout, wrapping }] of files.entries()) {
    const fileRecords = distributed.filter(([, fileIndex]) => fileIndex === index).map(([, , record]) => record);
    if (fileRecords.length > 0) entries.push([`${index}/${name}`, await wrapping(layout(fileRecords))]);
  }
  return createWorkspace(prefixWithDirectory("in", { README: "Receipts.", ...Object.fromEntries(entries) }));
}

test.each(cases.map((testCase, index) => [index, ...testCase]))(
  "archive %i is verified only while it is whole",
  async (index, ledgers, files, numbers) => {
    const nextRandom = () => numbers.next().value;
    const [records, heads] = [ledgers.flat(), ledgers.map((ledger) => ledger.at(-1).receipt_hash)];
    const intact = await auditSources((await writeArchive(records, files, nextRandom)).path("in"), { heads });
    expect(intact.summary).toMatchObject({
      verdict: "verified",
      verified: records.length,
      findings: [],
      limitations: [],
    });

    for (const [tamperingIndex, [name, tamper]] of Object.entries(TAMPERINGS).entries()) {
      const { path, run, write } = await writeArchive(
        tamper(records, nextRandom() % records.length, nextRandom()),
        files,
        nextRandom,
      );
      const { results, summary } = await auditSources(path("in"), { heads });
      expect(summary.verdict, name).not.toBe("verified");
      // Processes are slow to start, so the command gets one case in thirty-two.
      if (index !== 4 * tamperingIndex) continue;
      const runCommand = (...flags) =>
        parseJsonOutput(
          run([
            "verify",
            path("in"),
            "--public-key=issuer.pub",
            "--json",
            ...heads.map((head) => `--head=${head}`),
            ...flags,
          ]),
        );
      const expected = JSON.parse(JSON.stringify([...results, { summary }]));
      expect(runCommand("--jobs=1", "--resume=progress")).toEqual(expected);
      expect(runCommand("--jobs=2", "--resume=progress")).toEqual(expected);
      write("progress", readFileSync(path("progress")).subarray(0, -9));
      expect(runCommand("--jobs=2", "--resume=progress")).toEqual(expected);
    }
  },
);

test("the same holds where threads share the work, and after resuming from the middle", async () => {
  const ledger = createSharedChain("abcab".repeat(900));
  const heads = [ledger.at(-1).receipt_hash];
  for (const [name, tamper] of [["none", (records) => records], ...Object.entries(TAMPERINGS).slice(0, 4)]) {
    const { path, write } = createWorkspace({ data: formatJsonLines(tamper(ledger, 2222, 3).toReversed()) });
    const expected = await auditSources(path("data"), { heads, jobs: 1 });
    expect(expected.summary.verdict === "verified", name).toBe(name === "none");
    expect(await auditSources(path("data"), { heads, jobs: 2, resume: path("progress") })).toEqual(expected);
    const progress = readFileSync(path("progress"));
    write("progress", progress.subarray(0, progress.length / 2));
    expect(await auditSources(path("data"), { heads, jobs: 2, resume: path("progress") })).toEqual(expected);
  }
});
