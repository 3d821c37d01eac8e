import { existsSync, readFileSync } from "node:fs";
import peerCanonicalize from "canonicalize";
import { describe, expect, test } from "vitest";
import { auditRecords, auditSources } from "../../support/archives.ts";
import { computeSha256 } from "../../support/common.ts";
import {
  createChain,
  createEnvelope,
  createJwk,
  createReceipt,
  createSharedChain,
  createWorkspace,
  formatJsonLines,
  ISSUER,
  STATEMENT,
  UNTRUSTED_SIGNER,
} from "../../support/records.ts";

describe("across records, in any order", () => {
  const [a, b, c, d] = createChain(4);
  const createOtherReceipt = (sequence, previous) =>
    createReceipt({
      sequence,
      id: `OTHER-${sequence}`,
      agent: { id: "agent-2" },
      timestamp: d.timestamp,
      previous_hash: previous?.receipt_hash ?? null,
    });
  const createSuccessor = (previous, members) =>
    createReceipt({ sequence: 2, id: "next", previous_hash: previous.receipt_hash, ...members });
  const createStatement = (predicate) => peerCanonicalize({ ...STATEMENT, contentRootAlg: "jcs-sha256-v1", predicate });
  const evidence = createStatement({});
  const citing = createEnvelope(
    createStatement({
      evidenceRefs: [evidence, "absent"].map((text) => ({ digest: { sha256: computeSha256(text).slice(7) } })),
    }),
  );

  test.each([
    ["a whole chain", [a, b, c, d], "verified", {}],
    [
      "two agents' own chains",
      [a, b, createOtherReceipt(1), createOtherReceipt(2, createOtherReceipt(1))],
      "verified",
      {},
    ],
    ["a shared ledger", [a, b, createOtherReceipt(1, b)], "verified", {}],
    ["a start of all zeros", [createReceipt({ previous_hash: `sha256:${"0".repeat(64)}` })], "verified", {}],
    ["an export from mid-chain", [c, d], "incomplete", { "starts-mid-chain": 1 }],
    ["a copy", [a, b, b], "verified", { "identical-copy": 1 }],
    ["a gap", [a, c, d], "failed", { "chain-gap": 1 }],
    ["a gap in an export from mid-chain", [b, d], "failed", { "starts-mid-chain": 1, "chain-gap": 1 }],
    ["a changed receipt, which is no gap too", [a, { ...b, metadata: { x: 1 } }, c], "failed", {}],
    ["the same with its hash changed", [a, { ...b, receipt_hash: computeSha256("x") }, c], "failed", {}],
    ["a changed receipt and then a gap", [a, { ...b, metadata: { x: 1 } }, d], "failed", { "chain-gap": 1 }],
    ["a gap before another agent's receipt", createSharedChain("aaaba").toSpliced(1, 2), "failed", { "chain-gap": 1 }],
    [
      "another agent's receipts removed from the start",
      createSharedChain("aabb").slice(2),
      "incomplete",
      { "starts-mid-chain": 1 },
    ],
    [
      "a gap between agents with no other link",
      createSharedChain("aabb").toSpliced(1, 1),
      "incomplete",
      { "starts-mid-chain": 1 },
    ],
    ["sequences that count the whole ledger", createSharedChain("abab", { countsAll: true }), "verified", {}],
    ["a sequence that jumps", [a, createSuccessor(a, { sequence: 3 })], "failed", { "sequence-broken": 1 }],
    ["a sequence that repeats", [a, createSuccessor(a, { sequence: 1 })], "failed", { "sequence-broken": 1 }],
    [
      "a chain that starts at 2",
      [createReceipt({ sequence: 2 }), createOtherReceipt(1)],
      "failed",
      { "sequence-broken": 1 },
    ],
    ["a new agent that starts at 7", [a, createOtherReceipt(7, a)], "failed", { "sequence-broken": 1 }],
    [
      "the same where earlier ones may be absent",
      [b, createOtherReceipt(7, b)],
      "incomplete",
      { "starts-mid-chain": 1 },
    ],
    [
      "a clock that is five minutes off",
      [a, createSuccessor(a, { timestamp: "2026-01-01T00:55:00Z" })],
      "verified",
      {},
    ],
    [
      "time that runs back",
      [a, createSuccessor(a, { timestamp: "2026-01-01T01:54:59+01:00" })],
      "verified",
      { "time-runs-back": 1 },
    ],
    ["one receipt from mid-chain", [c], "verified", {}],
    ["a fork", [a, b, createOtherReceipt(1, a)], "failed", { "chain-fork": 1 }],
    ["a second start", [a, createReceipt({ id: "again" })], "failed", { "second-start": 1 }],
    ["one id with two bodies", [a, createReceipt({ agent: { id: "agent-2" } })], "failed", { "id-conflict": 1 }],
    ["evidence", [citing, createEnvelope(evidence)], "verified", { "evidence-resolved": 1, "evidence-unresolved": 1 }],
    [
      "evidence that fails",
      [citing, createEnvelope(evidence, UNTRUSTED_SIGNER)],
      "failed",
      { "evidence-unresolved": 2 },
    ],
  ])("%s", async (_name, records, verdict, findingCounts) => {
    for (const order of [records, records.toReversed()]) {
      const { summary } = await auditRecords(order);
      expect([summary.verdict, summary.findingCounts]).toEqual([verdict, findingCounts]);
    }
  });

  test("only an expected head detects a truncated chain", async () => {
    expect((await auditRecords([a, b])).summary.limitations).toEqual([expect.stringContaining("cut off")]);
    expect((await auditRecords([a, b], { heads: [b.receipt_hash] })).summary).toMatchObject({
      verdict: "verified",
      limitations: [],
    });
    expect((await auditRecords([a, b], { heads: [c.receipt_hash] })).summary).toMatchObject({
      verdict: "failed",
      findingCounts: { "head-missing": 1 },
    });
  });

  test("a head confirms only the end of its own chain", async () => {
    const { summary } = await auditRecords([a, b, createOtherReceipt(1)], {
      heads: [a.receipt_hash, createOtherReceipt(1).receipt_hash.slice(7).toUpperCase()],
    });
    expect(summary.limitations).toEqual([expect.stringContaining('agent "agent-1"')]);
    expect(summary.unchecked).toEqual(["content", "chain ends"]);
    expect(summary.chains).toMatchObject([
      {
        agents: ["agent-1"],
        count: 2,
        head: b.receipt_hash,
        start: "rooted",
        end: "open",
        last: { line: 2, sequence: 2 },
      },
      { agents: ["agent-2"], count: 1, end: "head" },
    ]);
  });

  test("a forged receipt neither links a chain nor matches a head", async () => {
    const forged = { ...b, signature: a.signature };
    const { summary } = await auditRecords([a, forged, c, { ...d, signature: a.signature }], {
      heads: [d.receipt_hash],
    });
    expect(summary).toMatchObject({ failed: 2, chainCount: 2, findingCounts: { "head-missing": 1 } });
    // Nor can it hide a gap by claiming the missing receipt's position.
    expect((await auditRecords([a, forged, c], { heads: [c.receipt_hash] })).summary.verdict).toBe("failed");
  });

  test("with a head, even one receipt is part of a chain", async () => {
    expect((await auditRecords([c], { heads: [c.receipt_hash] })).summary.verdict).toBe("incomplete");
  });

  test("with chain: false, each record is checked alone, but a head must still be present", async () => {
    expect((await auditRecords([b, d], { chain: false })).summary).toMatchObject({
      verdict: "verified",
      findings: [],
      unchecked: ["content", "chains"],
    });
    const verdicts = [d, c].map(
      async (head) => (await auditRecords([b, d], { chain: false, heads: [head.receipt_hash] })).summary.verdict,
    );
    expect(await Promise.all(verdicts)).toEqual(["verified", "failed"]);
    await expect(auditRecords([b], { chain: false, since: [a.receipt_hash] })).rejects.toThrow("no chains");
  });

  test("agents of different issuers are different agents", async () => {
    const records = [
      ...createSharedChain("aa"),
      createReceipt({ id: "a1", agent: { id: "a" }, metadata: { own: true } }, UNTRUSTED_SIGNER),
    ];
    const auditAs = async (issuer) =>
      (
        await auditRecords(records, {
          publicKeys: [createJwk(ISSUER, { issuer: "one" }), createJwk(UNTRUSTED_SIGNER, { issuer })],
        })
      ).summary;
    expect(await auditAs("two")).toMatchObject({ verdict: "verified", chains: [{ issuer: "one" }, { issuer: "two" }] });
    expect((await auditAs("one")).findingCounts).toEqual({ "second-start": 1, "id-conflict": 1 });
  });

  test("a finding names the records at fault", async () => {
    const [{ records }] = (await auditRecords([a, b, createOtherReceipt(1, a)])).summary.findings;
    expect(records).toMatchObject([
      { line: 2, id: "STR-2" },
      { line: 3, id: "OTHER-1" },
    ]);
  });

  test("a chain may change keys", async () => {
    const rotated = [a, createReceipt({ sequence: 2, previous_hash: a.receipt_hash }, UNTRUSTED_SIGNER)];
    expect(
      (await auditRecords(rotated, { publicKeys: [ISSUER.publicPem, UNTRUSTED_SIGNER.publicPem] })).summary.verdict,
    ).toBe("verified");
  });
});

test("any number of jobs gives the same results", async () => {
  const records = createChain(6000).map((receipt, index) =>
    index % 700 === 5 ? { ...receipt, sequence: 0 } : receipt,
  );
  const data = createWorkspace({ data: formatJsonLines(records) }).path("data");
  const expected = await auditSources(data, { jobs: 1 });
  expect(expected.summary).toMatchObject({ verified: 5991, failed: 9, findings: [] });
  for (const jobs of [2, 3]) expect(await auditSources(data, { jobs })).toEqual(expected);
});

describe("consecutive audits", () => {
  const [shared, own] = [createSharedChain("abaabbab"), createSharedChain("ccc")];
  const january = [...shared.slice(0, 4), ...own.slice(0, 2)];

  /** Audits January, and returns a function that audits the next month. */
  async function auditJanuary() {
    const { path } = createWorkspace();
    expect((await auditRecords(january, { saveHeads: path("january") })).summary.verdict).toBe("verified");
    const auditNextMonth = async (records, options) =>
      (await auditRecords(records, { since: [path("january")], saveHeads: path("next"), ...options })).summary;
    return { path, next: auditNextMonth };
  }

  test.each([
    ["continues the chains", [...shared.slice(4), own[2]], "verified", {}],
    ["overlaps", [...shared.slice(2), ...own], "verified", {}],
    ["has one receipt", [shared[4]], "verified", {}],
    ["lost its first receipt", shared.slice(5), "failed", { "chain-gap": 1 }],
    ["has one receipt, after a lost one", [shared[5]], "failed", { "chain-gap": 1 }],
    ["starts again", createSharedChain("cc", { prefix: "new" }), "failed", { "second-start": 1 }],
    ["ends before the saved head", shared.slice(0, 2), "failed", { "second-start": 1 }],
    ["has a new agent", createSharedChain("dd"), "verified", {}],
    ["has a new agent from mid-chain", createSharedChain("ddd").slice(1), "incomplete", { "starts-mid-chain": 1 }],
    [
      "skips a sequence",
      [createReceipt({ agent: { id: "b" }, sequence: 3, previous_hash: shared[3].receipt_hash })],
      "failed",
      { "sequence-broken": 1 },
    ],
    [
      "adds an agent at sequence 9",
      [createReceipt({ agent: { id: "e" }, sequence: 9, previous_hash: shared[3].receipt_hash })],
      "failed",
      { "sequence-broken": 1 },
    ],
  ])("a month that %s", async (_name, records, verdict, findingCounts) => {
    const { path, next: auditNextMonth } = await auditJanuary();
    const summary = await auditNextMonth(records);
    expect([summary.verdict, summary.findingCounts, existsSync(path("next"))]).toEqual([
      verdict,
      findingCounts,
      verdict !== "failed",
    ]);
  });

  test("a ledger that numbers all its receipts continues from the head's sequence", async () => {
    const [{ path }, ledger] = [createWorkspace(), createSharedChain("abab", { countsAll: true })];
    await auditRecords(ledger.slice(0, 2), { saveHeads: path("heads") });
    expect((await auditRecords(ledger.slice(2), { since: path("heads") })).summary.verdict).toBe("verified");
  });

  test("naming the issuer later does not let its agents start again", async () => {
    const { next: auditNextMonth } = await auditJanuary();
    const publicKeys = [createJwk(ISSUER, { issuer: "acme" })];
    expect((await auditNextMonth(shared.slice(4), { publicKeys })).verdict).toBe("verified");
    expect((await auditNextMonth(createSharedChain("cc", { prefix: "new" }), { publicKeys })).findingCounts).toEqual({
      "second-start": 1,
    });
  });

  test("a chain or an agent with nothing new is carried forward", async () => {
    const { path, next: auditNextMonth } = await auditJanuary();
    const february = await auditNextMonth(shared.slice(4, 6), { heads: [shared[5].receipt_hash, own[1].receipt_hash] });
    expect(february).toMatchObject({
      verdict: "verified",
      limitations: [],
      chains: [{ start: "anchored", agents: ["a", "b"] }],
    });
    const auditMarch = async (records) =>
      (await auditNextMonth(records, { since: [path("next")], saveHeads: undefined })).verdict;
    expect([
      await auditMarch([...shared.slice(6), own[2]]),
      await auditMarch(createSharedChain("c", { prefix: "new" })),
    ]).toEqual(["verified", "failed"]);
    expect((await auditNextMonth([shared[4]])).limitations.join()).toContain('agent "c" has nothing new');
  });

  test("a digest, a list of digests and a ledger's published heads are all accepted", async () => {
    const head = own[0].receipt_hash;
    const { path } = createWorkspace({
      list: `\ufeff\r\n${head.toUpperCase()}\r\n\r\n`,
      published: JSON.stringify({ c: head }),
    });
    for (const since of [head, path("list"), path("published")]) {
      expect((await auditRecords(own.slice(1), { since })).summary.verdict).toBe("verified");
      expect((await auditRecords(own, { heads: since })).summary.about.heads).toEqual([head]);
    }
    expect((await auditRecords([own[2]], { since: path("published") })).summary.verdict).toBe("failed");
  });

  test("a version 1 heads file, as its first release stored it, has the chains that version 2 has", async () => {
    const { path } = await auditJanuary();
    const [version1, version2] = ["test/fixtures/heads-v1.txt", path("january")].map((file) =>
      JSON.parse(readFileSync(file, "utf8")),
    );
    expect(version2).toMatchObject({ ...version1, version: 2 });
    expect((await auditRecords(shared.slice(4), { since: "test/fixtures/heads-v1.txt" })).summary.verdict).toBe(
      "verified",
    );
  });

  test.each([
    ['{"format":"receipt-hash-heads","version":3,"chains":[]}', "a later release"],
    ['{"format":"receipt-hash-heads","version":1,"chains":[{"head":"1"}]}', "chain 1"],
    ['{"format":"receipt-hash-heads","version":1,"chains":[', "ends too early"],
    [JSON.stringify(own[0]), "neither a heads file"],
    ["", "empty"],
  ])("a malformed file of heads is rejected (%#)", async (heads, message) => {
    await expect(auditRecords(own, { since: createWorkspace({ heads }).path("heads") })).rejects.toThrow(message);
  });

  test("no other file is replaced", async () => {
    const { path } = createWorkspace();
    await expect(auditRecords(own, { saveHeads: path("issuer.key") })).rejects.toThrow("will not replace it");
    expect(readFileSync(path("issuer.key"), "utf8")).toBe(ISSUER.privatePem);
  });
});
