import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { auditRecords, auditSources } from "../../support/archives.ts";
import {
  createChain,
  createJwk,
  createReceipt,
  createSharedChain,
  createWorkspace,
  formatJsonLines,
  ISSUER,
  UNTRUSTED_SIGNER,
} from "../../support/records.ts";

const chain = createChain(9);
const [january, february, march] = [0, 3, 6].map((start) => chain.slice(start, start + 3));

/** Returns the path of the heads file that an audit of `records` writes. */
async function saveHeads(records, options = {}) {
  const path = createWorkspace().path("saved.heads");
  await auditRecords(records, { ...options, saveHeads: path });
  return path;
}

const summarize = async (records, options) => (await auditRecords(records, options)).summary;

describe("a head under an agent's name", () => {
  const head = january[2].receipt_hash;

  test.each(["heads", "since"])("must be that agent's, in %s", async (option) => {
    const path = createWorkspace({ "h.json": JSON.stringify({ "agent-1": head, fraud: head }) }).path("h.json");
    const { verdict, findings } = await summarize(january, { [option]: path });
    expect([verdict, findings.length]).toEqual(["failed", 1]);
    expect(findings[0].message).toBe(`the head ${head} of agent "fraud" in ${path} is a receipt of agent "agent-1"`);
  });

  test("must be that agent's where only an earlier audit saw it, also in a shared chain", async () => {
    const shared = createSharedChain("abab");
    const since = await saveHeads(shared.slice(0, 2));
    const getVerdict = async (agent) =>
      (await summarize(shared.slice(2), { since, heads: { [agent]: shared[1].receipt_hash } })).verdict;
    expect([await getVerdict("b"), await getVerdict("a")]).toEqual(["verified", "failed"]);
  });

  test("is named with its file if it is missing", async () => {
    const path = createWorkspace({ "h.json": JSON.stringify({ triage: march[0].receipt_hash }) }).path("h.json");
    expect((await summarize(january, { heads: path })).findings[0].message).toContain(`of agent "triage" in ${path}`);
  });
});

describe("several earlier audits", () => {
  async function saveTwoMonths(months = [january, february]) {
    const first = await saveHeads(months[0]);
    return [first, await saveHeads(months[1], { since: first })];
  }

  test("the highest sequence counts, in either order", async () => {
    const files = await saveTwoMonths();
    for (const since of [files, files.toReversed()]) {
      expect(await summarize(march, { since })).toMatchObject({ verdict: "verified", findings: [], notes: [] });
      const rewritten = createReceipt({ sequence: 4, id: "other", previous_hash: january[2].receipt_hash });
      expect((await summarize([rewritten], { since })).findingCounts).toEqual({ "chain-gap": 1 });
    }
    expect(JSON.parse(readFileSync(await saveHeads(march, { since: files }), "utf8")).chains).toHaveLength(1);
  });

  test("a shared chain's heads are ordered even if only a new agent added to it", async () => {
    const shared = createSharedChain("aabbab");
    const since = await saveTwoMonths([shared.slice(0, 2), shared.slice(2, 4)]);
    expect(await summarize(shared.slice(4), { since })).toMatchObject({ verdict: "verified", findings: [] });
  });

  test("two heads at one sequence are a fork", async () => {
    const since = [await saveHeads(january), await saveHeads(createChain(3, () => ({ metadata: { other: true } })))];
    expect((await summarize(createSharedChain("zz"), { since })).findingCounts).toEqual({ "chain-fork": 1 });
  });

  test("an older head must be there if the run goes back that far", async () => {
    const rewritten = createChain(6, () => ({ metadata: { other: true } }));
    const [older, since] = [await saveHeads(january), await saveHeads(rewritten)];
    for (const options of [{ since: [older, since] }, { since, heads: older }])
      expect((await summarize(rewritten, options)).findingCounts).toEqual({ "head-missing": 1 });
  });

  test("an absent head from before the last audit is not checked, unless it has no sequence", async () => {
    const [older, since] = await saveTwoMonths();
    expect(await summarize(march, { since, heads: [older, march[2].receipt_hash] })).toMatchObject({
      verdict: "verified",
      unchecked: ["content", "1 older head"],
      limitations: [expect.stringContaining(older)],
    });
    expect(await summarize(march, { since, heads: january[2].receipt_hash })).toMatchObject({
      verdict: "failed",
      findings: [{ code: "head-missing", message: expect.stringContaining("may be older") }],
    });
  });
});

test("a saved issuer that no trusted key has makes the run incomplete, and withholds its heads", async () => {
  const since = await saveHeads(january, { publicKeys: [createJwk(ISSUER, { issuer: "acme" })] });
  const rewritten = createChain(3, () => ({ metadata: { other: true } }));
  for (const publicKeys of [[createJwk(ISSUER, { issuer: "Acme" })], [ISSUER.publicPem]]) {
    const summary = await summarize(rewritten, { since, publicKeys });
    expect(summary.verdict).not.toBe("verified");
    expect(summary.findings.find(({ code }) => code === "unknown-issuer").message).toContain(since);
    expect(summary.headsWithheld).toBeDefined();
  }
});

describe("saving heads", () => {
  const withWrongOutput = january.map((receipt) => ({ receipt, input: `input ${receipt.sequence}\n`, output: 0 }));

  test.each([
    ["wrong content", withWrongOutput, {}, true],
    ["a chain without its start", february, {}, true],
    ["no trusted key", january, { publicKeys: [] }, false],
    ["an edited receipt", [...january, { ...february[0], metadata: { edited: true } }], {}, false],
    ["a malformed record", [...january, { receipt_hash: 1 }], {}, false],
    ["a gap", [january[0], january[2]], {}, false],
    ["a missing head", january, { heads: march[2].receipt_hash }, false],
  ])("after %s", async (_name, records, options, isSaved) => {
    expect(existsSync(await saveHeads(records, options))).toBe(isSaved);
  });

  test("the command says why it wrote none", () => {
    const { run } = createWorkspace({ "a.jsonl": formatJsonLines(january) });
    expect(run("verify a.jsonl --save-heads h").stderr).toContain(
      "h was not written, because 3 records did not verify under a trusted key",
    );
  });

  test("later headlines say that an audit did not pass, until the chain is audited from its start", async () => {
    const failed = await saveHeads(withWrongOutput);
    const since = await saveHeads(february, { since: failed });
    expect(await summarize(march, { since })).toMatchObject({
      verdict: "verified",
      notes: ["an earlier audit did not pass: it failed"],
    });
    expect((await summarize(chain, { since })).notes).toEqual(["6 receipts already in an earlier audit"]);
  });

  test("later headlines say that no audit saw a chain's start", async () => {
    expect((await summarize(march, { since: await saveHeads(february) })).notes).toEqual([
      "an earlier audit did not pass: it was incomplete",
      "no earlier audit is known to have seen the start of 1 chain",
    ]);
  });

  test("a month that is handed over again is named", async () => {
    const since = await saveHeads(february, { since: await saveHeads(january) });
    expect(await summarize(february, { since })).toMatchObject({
      verdict: "verified",
      notes: ["nothing is new since the earlier audit"],
    });
  });
});

describe("a key's expiry along a chain", () => {
  const expiry = Date.UTC(2026, 5, 1);
  const publicKeys = [createJwk(ISSUER, { exp: expiry / 1000 }), createJwk(UNTRUSTED_SIGNER)];

  /** Each entry is a signer, and minutes after the expiry of ISSUER's key. */
  function createHistory(...entries) {
    const receipts = [];
    for (const [key, minutes] of entries) {
      const timestamp = new Date(expiry + minutes * 60_000).toISOString();
      const link = { sequence: receipts.length + 1, previous_hash: receipts.at(-1)?.receipt_hash ?? null };
      receipts.push(createReceipt({ ...link, timestamp }, key));
    }
    return receipts;
  }

  test.each([
    [5, "verified"],
    [6, "failed"],
  ])("the old key signs after a receipt dated %i minutes past it", async (minutes, verdict) => {
    const receipts = createHistory([UNTRUSTED_SIGNER, minutes], [UNTRUSTED_SIGNER, -2], [ISSUER, -1]);
    const since = await saveHeads(receipts.slice(0, 2), { publicKeys });
    for (const [records, options] of [[receipts], [receipts.toReversed()], [receipts.slice(2), { since }]]) {
      const summary = await summarize(records, { publicKeys, ...options });
      expect(summary.verdict).toBe(verdict);
      expect(summary.findings.filter(({ failing }) => failing)).toMatchObject(
        verdict === "failed" ? [{ code: "outside-key-period", records: [{ id: "STR-3" }] }] : [],
      );
    }
  });
});

describe("required checks", () => {
  const withContent = january.map((receipt) => ({
    receipt,
    input: `input ${receipt.sequence}\n`,
    output: { n: receipt.sequence },
  }));
  const heads = january[2].receipt_hash;

  test.each([
    ["content", withContent, {}, "verified"],
    ["content", january, {}, "incomplete"],
    ["heads", january, { heads }, "verified"],
    ["heads", january, {}, "incomplete"],
    ["heads", january, { heads: january[1].receipt_hash }, "incomplete"],
    ["heads", january, { heads, chain: false }, "incomplete"],
    ["heads", [january[0]], {}, "incomplete"],
    ["time", withContent, { heads }, "incomplete"],
  ])("%s (%#)", async (check, records, options, verdict) => {
    expect((await summarize(records, { ...options, requiredChecks: [check] })).verdict).toBe(verdict);
  });

  test("the command names the one record that lacks its output", () => {
    const { run } = createWorkspace({
      "a.jsonl": formatJsonLines(withContent.with(1, { ...withContent[1], output: undefined })),
    });
    const { status, stdout } = run("verify a.jsonl --public-key issuer.pub --require content,heads");
    expect(status).toBe(3);
    expect(stdout).toContain("a.jsonl:2: ");
    expect(stdout).toContain('"heads" is a required check, but: chain ends not checked');
    expect(run("verify a.jsonl --require contents")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("content, heads, time"),
    });
  });

  test("an unknown name is refused", async () => {
    await expect(summarize(january, { requiredChecks: "content" })).rejects.toThrow("requiredChecks must be an array");
  });
});

test.each([
  [
    '{"format":"receipt-hash-heads","version":1,"chains":[{"head":"HEAD","sequence":null}]}',
    "/chains/0/sequence must be a number, not null",
  ],
  [
    '{"format":"receipt-hash-heads","version":2,"chains":[{"head":"HEAD","fromStart":true,"agents":[{}]}]}',
    "/chains/0/agents/0/id",
  ],
  ['{"format":"receipt-hash-heads","version":2}', "/chains must be an array, but it is missing"],
  ['{"a":"HEAD","b":null}', 'member "b"'],
  ['// January\n{"a":"HEAD"}', "line 1 is a comment"],
  ["HEAD\r\n\r\nsha256:12\r\n", "line 3 must be"],
])("the error for the heads file %s names its cause", async (text, message) => {
  const path = createWorkspace({ heads: text.replaceAll("HEAD", january[2].receipt_hash) }).path("heads");
  await expect(summarize(january, { heads: path })).rejects.toThrow(message);
});

test("a heads file of version 2, as its first release stored it, opens", async () => {
  const summary = await summarize(createSharedChain("abaabb").slice(4), { since: "test/fixtures/heads-v2.txt" });
  expect(summary).toMatchObject({ verdict: "verified", findingCounts: { "end-receipt-missing": 1 } });
  expect(summary.notes).toContain("an earlier audit did not pass: it failed");
});

test("agent ids that differ only after 17,000 characters are distinct", async () => {
  const receipts = Array.from({ length: 200 }, (_, index) =>
    createReceipt({ id: `r${index}`, agent: { id: `${"a".repeat(17_000)}${1000 + index}` } }),
  );
  const { summary } = await auditSources(createWorkspace({ data: formatJsonLines(receipts) }).path("data"));
  expect(summary).toMatchObject({ verdict: "verified", chainCount: 200 });
});
