// The offline verifier, given archives. The command is its oracle.
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { PAGE_WORDING } from "../../src/apps/page/worker/wording.ts";
import { COMMAND_WORDING } from "../../src/audit/report/wording.ts";
import { createTar, createZip, prefixWithDirectory } from "../support/archives.ts";
import {
  createChain,
  createEnvelope,
  createJwk,
  createProvenance,
  formatJsonLines,
  ISSUER,
} from "../support/records.ts";
import { expectAccessible, openVerifier, saveScreenshots } from "./page-harness.ts";

const CHAIN = createChain(1500);
const EDITED = CHAIN.with(700, { ...CHAIN[700], metadata: { edited: true } }).toSpliced(1200, 3);
const FILES_WITH_CONTENT = {
  "receipts.jsonl": formatJsonLines(CHAIN.slice(0, 600)),
  ...Object.fromEntries(
    CHAIN.slice(0, 600).flatMap(({ id, sequence }) => [
      [`content/${id}.input.txt`, sequence === 555 ? "input 555\r\n" : `input ${sequence}\n`],
      [`content/${id}/output.json.gz`, gzipSync(`{"n":${sequence}}`)],
    ]),
  ),
};
const REMEDY_OPTIONS = ["content", "exclude", "since"];
const gzipSlice = (from, to) => gzipSync(formatJsonLines(EDITED.slice(from, to)));
/** Removes the time of the run, and the sentences in which each front end names its own controls. */
const normalizeReport = (report) =>
  [COMMAND_WORDING, PAGE_WORDING]
    .flatMap(({ formatRemedy, ...hints }) => [
      ...Object.values(hints),
      ...REMEDY_OPTIONS.map((option) => formatRemedy({ option })),
    ])
    .reduce(
      (text, sentence) => text.replaceAll(sentence, ""),
      report.replace(/<\/?code>/g, "").replaceAll("&#39;", "'"),
    )
    .replace(/ &middot; \S+ \S+ UTC|Time of this report.*/g, "");

const ARCHIVES = [
  ["a.jsonl", "records", { "a.jsonl": formatJsonLines(CHAIN) }],
  ["members.gz", "records", { "members.gz": Buffer.concat([gzipSlice(0, 600), Buffer.alloc(3), gzipSlice(600)]) }],
  ["cut.gz", "records", { "cut.gz": gzipSlice(0).subarray(0, -4) }],
  [
    "logs",
    "records",
    prefixWithDirectory("logs", {
      "a.jsonl.1": formatJsonLines(EDITED.slice(0, 9)),
      "b/c.gz": gzipSlice(9),
      README: "Hello",
      "x.csv": "receipt_hash",
    }),
  ],
  ["sent", "archive", prefixWithDirectory("sent", FILES_WITH_CONTENT)],
  ["sent.zip", "archive", { "sent.zip": await createZip(FILES_WITH_CONTENT) }],
  ["stored.zip", "archive", { "stored.zip": await createZip(FILES_WITH_CONTENT, { level: 0, zip64: true }) }],
  ["sent.tar.gz", "archive", { "sent.tar.gz": gzipSync(await createTar(FILES_WITH_CONTENT)) }],
  [
    "nested.tar",
    "records",
    { "nested.tar": await createTar({ "in.zip": await createZip({ "a.jsonl": formatJsonLines(EDITED) }) }) },
  ],
  [
    `${"0a".repeat(32)}.zip`,
    "records",
    { [`${"0a".repeat(32)}.zip`]: await createZip({ "a.jsonl": formatJsonLines(CHAIN) }) },
  ],
  [
    "blocks.tar",
    "records",
    { "blocks.tar": await createTar({ filler: Buffer.alloc(2 ** 22 - 9000), "a.jsonl": formatJsonLines(EDITED) }) },
  ],
  ["cut.zip", "records", { "cut.zip": (await createZip({ "a.jsonl": formatJsonLines(CHAIN) })).subarray(0, -30) }],
];

test.each(ARCHIVES)("%s gives the command's report and CSV", async (name, role, files) => {
  const { give, giveFolder, trust, roles, save, run, path } = await openVerifier(files);
  await give("issuer.pub");
  await trust();
  await (name in files ? give(name) : giveFolder(name));
  expect((await roles())[name]).toBe(role);
  run(
    `verify ${name} --public-key issuer.pub --report r.html --report r.csv${role === "archive" ? ` --content ${name}` : ""}`,
  );
  expect(normalizeReport(await save("Save report"))).toBe(normalizeReport(readFileSync(path("r.html"), "utf8")));
  expect(normalizeReport(await save("Save CSV"))).toBe(normalizeReport(readFileSync(path("r.csv"), "utf8")));
});

test("a dropped folder is read at every depth, and a key that came in it is not trusted", async () => {
  const keys = JSON.stringify({ keys: [createJwk(ISSUER, { issuer: "Example" })] });
  const files = {
    ...FILES_WITH_CONTENT,
    "keys.json": keys,
    "T10:00.jsonl": formatJsonLines([CHAIN[0]]),
    "content/STR-555.input.txt": "input 555\n",
  };
  const { page, drop, trust, roles, headline, text } = await openVerifier(prefixWithDirectory("sent", files));
  await drop("sent");
  expect(await headline()).toMatch(/^Incomplete/);
  expect(await roles()).toEqual({ sent: "archive", "sent/keys.json": "key" });
  expect(await text("#items")).toContain("came inside sent");
  await page.click("#options summary");
  await expectAccessible(page);
  await saveScreenshots(page, "verifier-archive");
  await trust("sent/keys.json");
  expect(await headline()).toBe("Verified Not checked: chain ends 1 receipt given twice [identical-copy]");
  expect(await text(".totals")).toMatch(/^601\s+verified/);
});

test("where the browser may hide a folder's files, the headline says so", async () => {
  const { drop, trust, headline, text } = await openVerifier({ "sent/a/b.jsonl": formatJsonLines(CHAIN.slice(0, 3)) });
  await drop("issuer.pub", "sent");
  await trust();
  expect(await headline()).toBe("Verified Not checked: content, chain ends, files that the browser may hide");
  expect(await text()).toContain("Drop the folder alone");
});

test("one month's saved heads anchor the next, once the user ticks them", async () => {
  const months = { "jan.jsonl": formatJsonLines(CHAIN.slice(0, 5)), "feb.jsonl": formatJsonLines(CHAIN.slice(5, 9)) };
  const { give, trust, click, set, save, write, run, path, page, headline, text } = await openVerifier(months);
  await give("jan.jsonl", "issuer.pub");
  await trust();
  write("heads.json", await save("Save heads"));
  run("verify jan.jsonl --public-key issuer.pub --save-heads expected.json");
  expect(readFileSync(path("heads.json"), "utf8")).toBe(readFileSync(path("expected.json"), "utf8"));

  await click("Remove jan.jsonl");
  await give("feb.jsonl", "heads.json");
  expect(await text()).toContain("starts-mid-chain");
  expect(await text("#advice")).toMatch(/^heads.json is listed, but not used yet/);
  expect(await text("#advice")).not.toContain("sample");
  await trust("heads.json");
  await set("heads", CHAIN[8].receipt_hash);
  expect(await headline()).toBe("Verified Not checked: content");
  await set("heads", CHAIN[9].receipt_hash);
  expect(await text()).toContain("head-missing");
  expect(await page.getByRole("link", { name: "Save heads" }).count()).toBe(0);
  expect(await text("#saves")).toContain("Heads cannot be saved for the next audit: the chains did not verify");
  await set("heads", "sha256:12");
  expect(await text()).toContain('must be "sha256:" and 64 hex digits');
});

test("the options reach the audit", async () => {
  const files = {
    "a.jsonl": formatJsonLines([CHAIN[3], CHAIN[7]]),
    "b.json": JSON.stringify(createEnvelope(createProvenance())),
    "export.csv": "receipt_hash",
  };
  const { give, giveFolder, trust, set, click, headline, text, roles } = await openVerifier(
    prefixWithDirectory("sent", files),
  );
  await give("issuer.pub");
  await trust();
  await giveFolder("sent");
  expect(await text()).toMatch(/chain-gap[\s\S]*unread-source/);
  await set("chain", false);
  await set("exclude", "*.csv");
  expect(await headline()).toBe("Verified Not checked: content, subjects, chains, 1 excluded file");
  await set("predicateType", "https://example.org/v1");
  expect(await text()).toContain("predicate-type-differs");
  await set("jobs", "many");
  expect(await text()).toContain("“Threads” must be a whole number");
  await click("Start again");
  expect([await roles(), await text(), await text("#options summary")]).toEqual([{}, "", "Options"]);
});

test("it offers to look for subjects among the many files that came with an envelope", async () => {
  const files = prefixWithDirectory("sent", {
    "a.json": JSON.stringify(createEnvelope(createProvenance())),
    ...Object.fromEntries(Array.from({ length: 210 }, (_, index) => [`docs/${index}.txt`, "text"])),
    model: "another",
  });
  const { give, giveFolder, trust, click, text } = await openVerifier(files);
  await give("issuer.pub");
  await trust();
  await giveFolder("sent");
  await click("Look for subjects among them");
  expect(await text()).toContain("subject-mismatch");
});

test("many loose files are all checked, and the key among them is shown", async () => {
  const files = Object.fromEntries(
    CHAIN.slice(0, 80).map((receipt) => [`${receipt.id}.json`, JSON.stringify(receipt)]),
  );
  const { give, trust, click, roles, text } = await openVerifier(files);
  await give(...Object.keys(files), "issuer.pub");
  await trust();
  expect(await text(".totals")).toMatch(/^80\s+verified/);
  await click("Show all 81");
  expect(Object.keys(await roles())).toHaveLength(81);
});

test("the page carries the licences of what is bundled in it", async () => {
  const { page } = await openVerifier();
  const licences = await page.textContent("footer pre");
  for (const name of ["pako", "pkijs", "jose", "picomatch", "csv-stringify"]) expect(licences).toContain(`\n${name} `);
});
