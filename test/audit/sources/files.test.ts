// Directories and containers: which files are read, and that none that may hold records goes unreported.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync, truncateSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { verifyArchive } from "receipt-hash/node";
import { describe, expect, test } from "vitest";
import { auditSources, createTar, createZip, getProblemCodes, prefixWithDirectory } from "../../support/archives.ts";
import { computeSha256 } from "../../support/common.ts";
import { createChain, createWorkspace, formatJsonLines, ISSUER } from "../../support/records.ts";

const chain = createChain(3);
const [first, second, third] = chain.map((receipt) => JSON.stringify(receipt));
const edited = JSON.stringify({ ...chain[1], id: "edited" });
const auditContent = (content, options) => auditSources(createWorkspace({ data: content }).path("data"), options);
const LAYOUTS = {
  directory: (files) => prefixWithDirectory("it", files),
  tar: async (files) => ({ it: await createTar(files) }),
  "tar.gz": async (files) => ({ it: gzipSync(await createTar(files)) }),
  zip: async (files) => ({ it: await createZip(files) }),
  zip64: async (files) => ({ it: await createZip(files, { zip64: true, level: 0 }) }),
};

describe.each(Object.entries(LAYOUTS))("in a %s", (_name, createLayout) => {
  const auditFiles = async (files, options) => {
    const { path } = createWorkspace(await createLayout(files));
    const { results, summary } = await auditSources(path("it"), options);
    const toKey = (name) => name.slice(path("it").length + 1);
    return { summary, sources: results.map(({ source }) => toKey(source)), notRead: summary.notRead.map(toKey) };
  };

  test("files are read in name order, and the others are named", async () => {
    const others = {
      "notes.txt": "[INFO] no record",
      "a/._z.jsonl": Buffer.from("0005160700020000", "hex"),
      ".keep": "",
    };
    expect(
      await auditFiles({ "b.NDJSON.GZ": gzipSync(third), "a.json": second, "a/z.jsonl": first, ...others }),
    ).toMatchObject({
      summary: { verdict: "verified", skippedFiles: 3 },
      sources: ["a/z.jsonl", "a.json", "b.NDJSON.GZ"],
      notRead: [".keep", "a/._z.jsonl", "notes.txt"],
    });
  });

  test.each([
    ["a rotated log", "a.jsonl.1", () => edited],
    ["a compressed log", "a.log.2.gz", () => gzipSync(`\ufeff\n${edited}`)],
    ["a tar", "more", () => createTar({ x: edited })],
    ["a zip", "more", () => createZip({ x: gzipSync(edited) })],
    ["an unknown line among records", "b", () => `{"a":1}\n${second}`],
    ["a file that is named like JSON", "b.json", () => "oops"],
    ["JSON that is truncated", "b", () => second.slice(0, 50)],
  ])("%s is read, and fails", async (_kind, name, content) => {
    expect((await auditFiles({ "a.json": first, [name]: await content() })).summary).toMatchObject({
      verdict: "failed",
      failed: 1,
    });
  });

  test.each([
    ["package.json", '{"name": "x", "id": 12345678901234567891}', "no record"],
    ["numbers", "[1, 2]", "no record"],
    ["none.json", "[]", "no record"],
    ["index.json", JSON.stringify({ ids: [{ receipt_hash: chain[1].receipt_hash }] }), "mentions receipt_hash"],
    ["export.csv", `id,receipt_hash\nSTR-2,${chain[1].receipt_hash}`, "CSV"],
    ["export.txt", Buffer.from("id\treceipt_hash", "utf16le"), "UTF-16"],
    ["torn.log", `${"\0".repeat(2 ** 20 - 5)}receipt_hash`, "JSON Lines"],
    ["b.jsonl.zst", Buffer.from("28b52ffd00", "hex"), "zstd"],
    ["b.jsonl.br", Buffer.from("1b0300", "hex"), "brotli"],
  ])("%s leaves the run incomplete, unless it is excluded", async (name, content, cause) => {
    const files = { "a.json": first, [`deep/${name}`]: content };
    expect(await auditFiles(files)).toMatchObject({
      summary: {
        verdict: "incomplete",
        verified: 1,
        failed: 0,
        findings: [{ code: "unread-source", message: expect.stringContaining(cause) }],
      },
      notRead: [`deep/${name}`],
    });
    for (const glob of [name, "deep/", "./de*/**"])
      expect((await auditFiles(files, { exclude: [glob] })).summary).toMatchObject({
        verdict: "verified",
        unchecked: expect.arrayContaining(["1 excluded file"]),
      });
  });
});

test("a file that the user names fails, whatever it holds", async () => {
  for (const content of ['{"name": "x"}', "a README"])
    expect((await auditContent(content)).summary.verdict).toBe("failed");
});

test("a broken link fails, a loop is followed once, and an empty file leaves the run incomplete", async () => {
  const { path } = createWorkspace({ "in/a/a.json": first, "in/empty.jsonl": "" });
  symlinkSync(path("in"), path("in/a/loop"));
  expect((await auditSources(path("in"))).summary).toMatchObject({
    verdict: "incomplete",
    verified: 1,
    findingCounts: { "empty-source": 1 },
  });
  symlinkSync(path("gone"), path("in/b.json"));
  expect((await auditSources(path("in"))).results.map(getProblemCodes)).toEqual(["", "unreadable"]);
});

test("an archive with no record is not verified", async () => {
  expect((await auditSources(createWorkspace({ "in/README": "Nothing." }).path("in"))).summary).toMatchObject({
    verdict: "incomplete",
    findings: [],
  });
});

test("a path that is not there rejects the call", () =>
  expect(auditSources("no/such/file")).rejects.toMatchObject({ code: "unreadable" }));

describe("tars", () => {
  test("links are read, and one that leads nowhere is named", async () => {
    const links = {
      "b.jsonl": { type: "link", linkname: "./x/a" },
      "y/c.jsonl": { type: "symlink", linkname: "../x/a" },
    };
    expect((await auditContent(await createTar({ "x/a": edited, ...links }))).summary.failed).toBe(3);
    expect((await auditContent(await createTar({ a: first, ...links }))).summary).toMatchObject({
      verdict: "incomplete",
      findingCounts: { "unread-source": 2 },
    });
  });

  test.each(["gnu", "pax"])("a sparse file in the %s format is named", async (format) => {
    const { path, directory } = createWorkspace({ "a.json": first, "b.jsonl": edited });
    truncateSync(path("b.jsonl"), 2 ** 22);
    execFileSync("tar", ["--sparse", "--hole-detection=raw", `--format=${format}`, "-cf", "it", "a.json", "b.jsonl"], {
      cwd: directory,
    });
    expect((await auditSources(path("it"))).summary).toMatchObject({
      verdict: "incomplete",
      notRead: [`${path("it")}:b.jsonl`],
    });
  });

  test("what follows a sparse file of many holes is read", async () => {
    const { path, directory } = createWorkspace({
      "a.json": first,
      "b.bin": `${"\0".repeat(2 ** 16)}data`.repeat(9),
      "c.json": edited,
    });
    execFileSync(
      "tar",
      ["--sparse", "--hole-detection=raw", "--format=gnu", "-cf", "it", "a.json", "b.bin", "c.json"],
      { cwd: directory },
    );
    expect((await auditSources(path("it"), { exclude: "b.bin" })).summary.failed).toBe(1);
  });

  test("both of two entries with one name are read, also from two tars joined", async () => {
    expect(
      (await auditContent(Buffer.concat([await createTar({ a: edited }), await createTar({ a: first })]))).summary,
    ).toMatchObject({
      verified: 1,
      failed: 1,
    });
  });
});

test.each(["tar", "zip", "zip64"])("a %s that is truncated anywhere is never a pass", async (format) => {
  const { it } = await LAYOUTS[format]({ "a.json": first, "b.json": second });
  for (let length = 128; length < it.length; length += 128)
    expect((await auditContent(it.subarray(0, length))).summary.verdict, `${length}`).toBe("failed");
});

describe("zips", () => {
  test.each([
    [0, 9],
    [6, 9],
    [0, 5e6],
    [6, 5e6],
  ])("a changed byte fails its checksum, at level %i with %i spaces", async (level, spaces) => {
    const zip = await createZip({ "a.json": `${first}${" ".repeat(spaces)}` }, { level });
    zip[zip.lastIndexOf("PK\x01\x02") + 16] ^= 1;
    expect((await auditContent(zip)).results.map(getProblemCodes)).toContain("unreadable");
  });

  test("an encrypted file is named, and so is the first of two concatenated zips", async () => {
    expect((await auditContent(await createZip({ a: first }, { password: "secret" }))).summary.findings).toMatchObject([
      { code: "unread-source" },
    ]);
    expect(
      (await auditContent(Buffer.concat([await createZip({ a: edited }), await createZip({ a: first })]))).summary,
    ).toMatchObject({ verdict: "incomplete", findingCounts: { "unread-source": 1 } });
  });

  test("large files stream, and no name is used as a path", async () => {
    const { path, directory } = createWorkspace({
      "in/it": await createZip({ "xx/out.json": `${first}${"\n".repeat(5e6)}${second}` }),
    });
    const zip = readFileSync(path("in/it"), "latin1").replaceAll("xx/out", "../out");
    expect((await auditContent(Buffer.from(zip, "latin1"))).summary).toMatchObject({
      verdict: "verified",
      verified: 2,
    });
    expect(readdirSync(directory)).not.toContain("out.json");
  });
});

test("a container that expands without end reaches a limit", async () => {
  const nestInGzip = (count) => Array.from({ length: count }).reduce((inner) => gzipSync(inner), first);
  expect((await auditContent(nestInGzip(8))).summary.verdict).toBe("verified");
  expect((await auditContent(nestInGzip(9))).results[0].checks.format.message).toContain("limit of 8 layers");
  const spaces = gzipSync(Buffer.alloc(2 ** 24, " "));
  const bomb = gzipSync(Buffer.concat(Array(500).fill(spaces)));
  expect((await auditContent(bomb)).results.at(-1).checks.format.message).toContain("times its size");
});

test("a file that is truncated at a line's end while it is read fails", async () => {
  const line = `${first}\n`;
  const { path } = createWorkspace({ data: line.repeat(10_000) });
  const items = [];
  for await (const item of verifyArchive([path("data")], { publicKeys: [ISSUER.publicPem], jobs: 1 })) {
    if (items.push(item) === 1) truncateSync(path("data"), line.length * 9000);
  }
  expect(items.slice(-2)).toMatchObject([
    { checks: { format: { message: expect.stringContaining("shorter") } } },
    { summary: { verdict: "failed" } },
  ]);
});

test("a signal ends the wait for a pipe", async () => {
  const { path } = createWorkspace({ first });
  execFileSync("mkfifo", [path("pipe")]);
  const controller = new AbortController();
  const running = auditSources([path("first"), path("pipe")], { signal: controller.signal });
  const writer = await (await import("node:fs/promises")).open(path("pipe"), "w");
  controller.abort(new Error("enough"));
  await expect(running).rejects.toThrow("enough");
  await writer.close();
});

test("the summary says what was read, by digest", async () => {
  const compressed = await createZip({ a: second });
  const { path } = createWorkspace({ one: first, "in/b.zip": compressed, "in/c.txt": "c" });
  const list = `${computeSha256(compressed).slice(7)}  b.zip\n${computeSha256("c").slice(7)}  c.txt\n`;
  expect((await auditSources([path("one"), path("in")], { plainDsse: true })).summary.about).toMatchObject({
    sources: [
      { digest: computeSha256(first), bytes: first.length },
      { digest: computeSha256(list), fileCount: 2 },
    ],
    keys: [{ algorithm: "ed25519", fingerprint: computeSha256(Buffer.from(ISSUER.spki, "base64")) }],
    options: { plainDsse: true },
  });
});

test("the options are read before the call returns", async () => {
  const options = { publicKeys: [Buffer.from(ISSUER.publicPem)], heads: [] };
  const items = verifyArchive([createWorkspace({ data: formatJsonLines(chain) }).path("data")], options);
  options.publicKeys[0].fill(0);
  options.heads.push(computeSha256("absent"));
  let last = {};
  for await (last of items);
  expect(last.summary.verdict).toBe("verified");
});
