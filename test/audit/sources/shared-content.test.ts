// Content that lies among the sources.
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { auditSources, getProblemCodes, prefixWithDirectory } from "../../support/archives.ts";
import { createTar, createZip } from "../../support/containers.ts";
import { createChain, createWorkspace, formatJsonLines } from "../../support/records.ts";

const chain = createChain(2);
const lines = formatJsonLines(chain);
const content = {
  "STR-1.input": "input 1\n",
  "STR-1.output": '{"n":1}',
  "STR-2.input": "input 2\n",
  "STR-2.output": '{"n":2}',
};
const edited = JSON.stringify({ ...chain[1], id: "edited" });

describe.each([
  ["directory", (files) => prefixWithDirectory("handover", files)],
  ["zip", async (files) => ({ handover: await createZip(files) })],
  ["tar.gz", async (files) => ({ handover: gzipSync(await createTar(files)) })],
  ["zip in a directory", async (files) => ({ "handover/all.zip": await createZip(files) })],
])("receipts.jsonl and content.zip in one %s", (_name, pack) => {
  async function auditHandover(changes, isContent = true) {
    const files = { "receipts.jsonl": lines, "content.zip": await createZip({ ...content, ...changes }) };
    const handover = createWorkspace(await pack(files)).path("handover");
    return auditSources(handover, isContent ? { content: handover } : {});
  }

  test("are checked against each other", async () => {
    const { summary, results } = await auditHandover({});
    expect(summary).toMatchObject({ verdict: "verified", findings: [], skippedFiles: 0 });
    expect(results.map(({ checks }) => checks.output.status)).toEqual(["passed", "passed"]);
    expect((await auditHandover({ "STR-2.output": "{}" })).results.map(getProblemCodes)).toEqual([
      "",
      "content-mismatch",
    ]);
  });

  test.each([
    ["an edited receipt", edited],
    ["a receipt with a duplicate key", edited.replace("{", '{"id":"other",')],
  ])("do not hide %s under a content name", async (_kind, text) => {
    expect((await auditHandover({ "unused.input": text })).summary).toMatchObject({ verdict: "failed", failed: 1 });
  });

  test("give a remedy that names `content` if that option is missing", async () => {
    const { summary } = await auditHandover({}, false);
    expect(summary.findings.map(({ remedy }) => remedy)).toEqual([{ option: "content" }, { option: "content" }]);
  });
});

test("a container in the content directory is found when a file in that directory is the source", async () => {
  const { path } = createWorkspace({ "in/receipts.jsonl": lines, "in/content.zip": await createZip(content) });
  for (const sources of [[path("in/receipts.jsonl")], [path("in/content.zip"), path("in/receipts.jsonl")]])
    expect((await auditSources(sources, { content: path("in") })).summary).toMatchObject({
      verdict: "verified",
      findings: [],
    });
});

test("a hard link in a content tar has the bytes that extraction gives it", async () => {
  const { "STR-1.input": honest, ...others } = content;
  const link = { type: "link", linkname: "x" };
  const auditLinked = async (before, after) => {
    const tar = await createTar([["x", before], ["STR-1.input", link], ["x", after], ...Object.entries(others)]);
    const { path } = createWorkspace({ lines, tar });
    return (await auditSources(path("lines"), { content: path("tar") })).summary.verdict;
  };
  expect([await auditLinked("changed", honest), await auditLinked(honest, "changed")]).toEqual(["failed", "verified"]);
});

test("a damaged content container is refused, even if it is excluded from the sources", async () => {
  const zip = Buffer.concat([await createZip(content), Buffer.from("more")]);
  const { path } = createWorkspace({ "in/a.jsonl": lines, "in/content.zip": zip });
  const options = { content: path("in/content.zip") };
  expect((await auditSources(path("in"), options)).summary.findings).toMatchObject([{ code: "unread-source" }]);
  await expect(auditSources(path("in"), { ...options, exclude: "*.zip" })).rejects.toThrow("followed by other data");
});
