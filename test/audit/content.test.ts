import { symlinkSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { createProfile } from "../../src/index.ts";
import {
  auditRecords,
  auditSources,
  createTar,
  createZip,
  getProblemCodes,
  prefixWithDirectory,
} from "../support/archives.ts";
import { computeSha256 } from "../support/common.ts";
import {
  createChain,
  createEnvelope,
  createProvenance,
  createReceipt,
  createWorkspace,
  formatJsonLines,
  UNTRUSTED_SIGNER,
} from "../support/records.ts";

const binary = { input_profile: createProfile("binary") };

test("inline, a string is the content and any other value is a JSON value", async () => {
  const receipt = createReceipt();
  const { results } = await auditRecords([
    { receipt, input: "input 1\n", output: { n: 1 } },
    { receipt, output: '{ "n": 1.0 }' },
    { receipt, output: null },
    { receipt, input: ["input 1\n"] },
    { receipt: createReceipt({ decision: binary }), input: "input 1\n" },
    { receipt: null },
  ]);
  expect(results.map(getProblemCodes)).toEqual([
    "",
    "",
    "",
    "content-not-text",
    "content-not-bytes",
    "invalid-receipt",
  ]);
});

test("a content folder inside the archive is not read as records", async () => {
  const { path } = createWorkspace({
    "in/a.json": JSON.stringify(createReceipt()),
    "in/c/STR-1.input": "input 1\n",
    "in/c/STR-1.output.json": '{"n":1}',
  });
  expect((await auditSources(path("in"), { content: path("in/c") })).summary).toMatchObject({
    verdict: "verified",
    verified: 1,
    skippedFiles: 0,
  });
});

test("a folder is matched by its listing, and an id never leaves it", async () => {
  const large = "x".repeat(5e6);
  const ids = ["plain", "a.input", "missing", "twice", "../outside", "linked", "folder", "looping"];
  const records = [
    ...ids.map((id) => createReceipt({ id })),
    createReceipt({ id: "large", decision: { ...binary, input_hash: computeSha256(large) } }),
  ];
  const inputs = [
    "plain.input",
    "a.input.INPUT.tar.txt",
    "twice.input.txt",
    "twice.input.md",
    "../outside.input",
    "folder.input/x",
    "plain.inputs",
  ];
  const { path, write } = createWorkspace({ data: formatJsonLines(records), "content/large.input": large });
  for (const name of inputs) write(`content/${name}`, "input 1\n");
  for (const { id } of records) write(`content/${id}.output.json`, '{"n": 1}');
  symlinkSync(path("outside.input"), path("content/linked.input"));
  symlinkSync("looping.input", path("content/looping.input"));
  const { results } = await auditSources(path("data"), { content: path("content") });
  const outside = "content-missing,content-missing";
  expect(results.map(getProblemCodes)).toEqual([
    "",
    "",
    "content-missing",
    "",
    outside,
    "unreadable",
    "content-missing",
    "unreadable",
    "",
  ]);
});

const [INPUT, OUTPUT] = ["input 1\n", '{"n": 1}'];
const hex = computeSha256(INPUT).slice(7);
const CONTAINERS = {
  folder: (files) => prefixWithDirectory("it", files),
  tar: async (files) => ({ it: await createTar(files) }),
  "tar.gz": async (files) => ({ it: gzipSync(await createTar(files)) }),
  zip: async (files) => ({ it: await createZip(files) }),
  "stored zip64": async (files) => ({ it: await createZip(files, { level: 0, zip64: true }) }),
};

async function checkInput(files, record = createReceipt()) {
  const { path } = createWorkspace({
    data: formatJsonLines([record]),
    ...prefixWithDirectory("content", { "STR-1.output": OUTPUT, ...files }),
  });
  return (await auditSources(path("data"), { content: path("content") })).results[0].checks.input;
}

test.each([
  "2026/06/STR-1.input.txt",
  "STR-1/input",
  "by-id/STR-1/Input.txt",
  `sha256/${hex}`,
  `blobs/sha256-${hex.toUpperCase()}.bin`,
  `${hex.slice(0, 2)}/${hex.slice(2)}`,
  `${hex.slice(0, 2)}/${hex.slice(2, 4)}/${hex.slice(4)}`,
  `${hex.slice(0, 2)}/${hex}`,
])("content is found as %s, also packed", async (name) => {
  expect((await checkInput({ [name]: INPUT })).status).toBe("passed");
  expect((await checkInput({ [`${name}.gz`]: gzipSync(INPUT) })).status).toBe("passed");
  expect((await checkInput({ [`${name}.gz`]: gzipSync("other") })).code).toBe("content-mismatch");
});

test("a .gz file matches as stored too, and all its members count", async () => {
  const compressed = gzipSync(INPUT);
  const record = createReceipt({ decision: { ...binary, input_hash: computeSha256(compressed) } });
  expect((await checkInput({ "STR-1.input.gz": compressed }, record)).status).toBe("passed");
  const more = Buffer.concat([compressed, Buffer.of(0), gzipSync("and more")]);
  expect((await checkInput({ "STR-1.input.gz": more })).code).toBe("content-mismatch");
  expect((await checkInput({ "STR-1.input.gz": compressed.subarray(0, -3) })).code).toBe("unreadable");
});

test("every copy is checked", async () => {
  const differs = { status: "incomplete", code: "copies-differ", message: expect.stringContaining("b/STR-1.input") };
  expect(await checkInput({ "a/STR-1.input": INPUT, "b/STR-1.input": "other" })).toMatchObject(differs);
  expect(await checkInput({ "b/STR-1.input": "other" }, { receipt: createReceipt(), input: INPUT })).toMatchObject(
    differs,
  );
  expect((await checkInput({ "STR-1.input": INPUT }, { receipt: createReceipt(), input: "other" })).message).toContain(
    "inline",
  );
  expect((await checkInput({ "a/STR-1.input": "one", "b/STR-1.input": "other" })).status).toBe("failed");
  expect((await checkInput({ "STR-1.input": INPUT }, { receipt: createReceipt(), input: null })).status).toBe("passed");
  expect((await checkInput({}, { receipt: createReceipt(), input: null })).code).toBe("content-missing");
});

test("a copy that cannot be read is not made up for by one that matches", async () => {
  expect((await checkInput({ "STR-1.input": INPUT, "STR-1.input.gz": gzipSync(INPUT).subarray(0, -3) })).code).toBe(
    "unreadable",
  );
});

test("content that matches only with its integers rounded is incomplete, in a file and inline", async () => {
  const receipt = createReceipt({
    decision: { input_profile: createProfile("json"), input_hash: computeSha256("[9007199254740992]") },
  });
  const rounded = { status: "incomplete", remedy: { option: "roundIntegers", value: true } };
  expect(await checkInput({ "STR-1.input": "[9007199254740993]" }, receipt)).toMatchObject(rounded);
  expect(await checkInput({ "STR-1.input": "[9007199254740995]" }, receipt)).toMatchObject({
    status: "failed",
    code: "unsafe-integer",
  });
  const { path } = createWorkspace({ data: `{"input": [9007199254740993], "receipt": ${JSON.stringify(receipt)}}` });
  expect((await auditSources(path("data"))).results[0].checks.input).toMatchObject(rounded);
  expect((await auditSources(path("data"), { roundIntegers: true })).summary.verdict).toBe("verified");
});

test("a name that is not UTF-8 is read, as a source and as content", async () => {
  const { path } = createWorkspace({ "in/STR-1.output": OUTPUT });
  const createNonUtf8Path = (start, end) =>
    Buffer.concat([Buffer.from(path(start)), Buffer.of(0xe9), Buffer.from(end)]);
  writeFileSync(createNonUtf8Path("in/caf", ".jsonl"), formatJsonLines([createReceipt()]));
  writeFileSync(createNonUtf8Path("in/STR-1.input.", ""), INPUT);
  expect((await auditSources(path("in"), { content: path("in") })).summary).toMatchObject({
    verdict: "verified",
    unchecked: ["chain ends"],
  });
});

test("a path with the characters that stand for such bytes is read as it is", async () => {
  const { path } = createWorkspace({
    "\uf7e9/STR-1.input": INPUT,
    "\uf7e9/STR-1.output": OUTPUT,
    "\uf7ea.jsonl": formatJsonLines([createReceipt()]),
  });
  expect((await auditSources(path("\uf7ea.jsonl"), { content: path("\uf7e9") })).summary.verdict).toBe("verified");
});

describe.each(Object.entries(CONTAINERS))("in a %s", (_name, createContainer) => {
  const large = "é".repeat(3e6);
  const records = createChain(2, (sequence) =>
    sequence === 2 ? { decision: { input_hash: computeSha256(large) } } : {},
  );
  const content = {
    "c/STR-1.input": INPUT,
    "c/STR-1.output.json": OUTPUT,
    "STR-2/input": large,
    "STR-2/output.json.gz": gzipSync('{"n":2}'),
  };
  const auditItself = async (files) => {
    const { path } = createWorkspace(
      await createContainer({ ...content, "receipts.jsonl": formatJsonLines(records), ...files }),
    );
    return auditSources(path("it"), { content: path("it") });
  };

  test("content is found", async () => {
    const { path } = createWorkspace({
      data: formatJsonLines(records),
      ...(await createContainer({ ...content, "c/STR-1.input": "other" })),
    });
    expect((await auditSources(path("data"), { content: path("it") })).results.map(getProblemCodes)).toEqual([
      "content-mismatch",
      "",
    ]);
  });

  test("content may lie beside the receipts, with some that no receipt names", async () => {
    const { summary } = await auditItself({ "c/STR-9.output.json": '{"cut', "c/STR-8.output.json": "{}" });
    expect(summary).toMatchObject({ verdict: "verified", verified: 2, skippedFiles: 0 });
  });

  test("another file that may hold records is still named", async () => {
    expect((await auditItself({ "export.csv": "id,receipt_hash" })).summary.findingCounts).toEqual({
      "unread-source": 1,
    });
  });

  test("records cannot hide under the name of content", async () => {
    const { summary } = await auditItself({ "more.output.jsonl": formatJsonLines([{ ...records[0], id: "edited" }]) });
    expect(summary).toMatchObject({ verdict: "failed", verified: 2, failed: 1 });
  });
});

test("content that is itself a receipt is not taken for one", async () => {
  const quoted = JSON.stringify({ ...createReceipt(), id: "edited" });
  const record = createReceipt({ decision: { input_hash: computeSha256(quoted) } });
  const { path } = createWorkspace(
    prefixWithDirectory("in", { "a.json": JSON.stringify(record), "STR-1.input.json": quoted, "STR-1.output": OUTPUT }),
  );
  expect((await auditSources(path("in"), { content: path("in") })).summary).toMatchObject({
    verdict: "verified",
    verified: 1,
  });
});

test("threads share the listing of a container", async () => {
  const records = createChain(4000);
  const files = records.flatMap(({ id, sequence }) => [
    [`${id}.input`, `input ${sequence}\n`],
    [`${id}.output`, `{"n":${sequence % 4000}}`],
  ]);
  const { path } = createWorkspace({
    it: gzipSync(await createTar({ ...Object.fromEntries(files), "z.jsonl": formatJsonLines(records) })),
  });
  const [one, two] = [
    await auditSources(path("it"), { content: path("it"), jobs: 1 }),
    await auditSources(path("it"), { content: path("it"), jobs: 2 }),
  ];
  expect(one.summary).toMatchObject({ verified: 3999, failed: 1, skippedFiles: 0 });
  expect(two).toEqual(one);
});

test("content that is no directory or container, or is truncated, is refused", async () => {
  const { path } = createWorkspace({ data: "{}", cut: (await createZip({ a: "a" })).subarray(0, -5) });
  await expect(auditSources(path("data"), { content: path("issuer.pub") })).rejects.toThrow(
    "not a directory, a tar or a zip",
  );
  await expect(auditSources(path("data"), { content: path("cut") })).rejects.toThrow("truncated");
});

describe("subjects", () => {
  const computeSubjectDigest = (text) => ({ sha256: computeSha256(text).slice(7) });
  const createEnvelopeAbout = (name, text, key) =>
    createEnvelope(createProvenance({ subject: [{ name, digest: computeSubjectDigest(text) }] }), key);

  test.each([
    [{ "v1/dist/model.bin": "model" }, ""],
    [{ "model.bin": "model" }, ""],
    [{ "dist/model.bin.gz": gzipSync("model") }, ""],
    [{ [`sha256/${computeSubjectDigest("model").sha256}`]: "model" }, ""],
    [{ "dist/model.bin": "other" }, "subject-mismatch"],
    [{ "a/dist/model.bin": "model", "b/dist/model.bin": "other" }, "copies-differ"],
    [{ "elsewhere/model.bin": "other" }, "content-missing"],
    [{ "other.bin": "model" }, "content-missing"],
  ])("are looked for in the content (%#)", async (files, problem) => {
    const { path } = createWorkspace({
      data: formatJsonLines([createEnvelopeAbout("dist/model.bin", "model")]),
      ...prefixWithDirectory("content", files),
    });
    expect((await auditSources(path("data"), { content: path("content") })).results.map(getProblemCodes)).toEqual([
      problem,
    ]);
  });

  test("one that differs fails the Statement, also after one that is missing", async () => {
    const subject = ["absent", "changed"].map((name) => ({ name, digest: computeSubjectDigest(name) }));
    const { path } = createWorkspace({
      data: formatJsonLines([createEnvelope(createProvenance({ subject }))]),
      "content/changed": "other",
    });
    expect((await auditSources(path("data"), { content: path("content") })).results.map(getProblemCodes)).toEqual([
      "subject-mismatch",
    ]);
  });

  test("one that lies among the sources is no source, whatever it holds", async () => {
    const release = gzipSync(await createTar({ "package.json": "{}", "tsconfig.json": '{"a": 1,}' }));
    const records = [createEnvelopeAbout("release.tgz", release), createEnvelopeAbout("sbom.json", "{}")];
    const { path } = createWorkspace(
      prefixWithDirectory("in", { "a.jsonl": formatJsonLines(records), "release.tgz": release, "sbom.json": "{}" }),
    );
    expect((await auditSources(path("in"), { content: path("in") })).summary).toMatchObject({
      verdict: "verified",
      verified: 2,
      notRead: [],
    });
  });

  test("each given file must be a subject of a Statement that does not fail", async () => {
    const { path } = createWorkspace({ a: "a", b: "b", c: "c" });
    const records = [createEnvelopeAbout("a", "a"), createEnvelopeAbout("b", "b")];
    const auditWithSubjects = (names, all = records) => auditRecords(all, { subjects: [...names].map(path) });
    const partly = await auditWithSubjects("a");
    expect(partly.results.map(({ checks }) => checks.subject.status)).toEqual(["passed", "skipped"]);
    expect(partly.summary).toMatchObject({ verdict: "verified", unchecked: ["subjects of 1 Statement"] });
    expect((await auditWithSubjects("abc")).summary).toMatchObject({
      verdict: "failed",
      failed: 0,
      findingCounts: { "subject-unmatched": 1 },
    });
    expect(
      (await auditWithSubjects("c", [...records, createEnvelopeAbout("c", "c", UNTRUSTED_SIGNER)])).summary
        .findingCounts,
    ).toEqual({
      "subject-unmatched": 1,
    });
    expect((await auditWithSubjects("b", [records[0]])).results.map(getProblemCodes)).toEqual(["subject-mismatch"]);
    expect((await auditWithSubjects("a", [createReceipt()])).summary.verdict).toBe("failed");
  });
});
