import { spawnSync } from "node:child_process";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { saltedProfile } from "../../../src/index.ts";
import { createTar } from "../../support/archives.ts";
import { computeSha256 } from "../../support/common.ts";
import {
  CLI,
  createChain,
  createJwk,
  createReceipt,
  createWorkspace,
  formatJsonLines,
  ISSUER,
  parseJsonOutput,
  UNTRUSTED_SIGNER,
} from "../../support/records.ts";

describe("verify", () => {
  const receipt = JSON.stringify(createReceipt());

  test("ends with the status of its verdict", () => {
    const { run } = createWorkspace({ "stranger.pub": UNTRUSTED_SIGNER.publicPem });
    const statuses = ["verify --public-key issuer.pub", "verify --public-key stranger.pub", "verify"].map(
      (args) => run(args, receipt).status,
    );
    expect([...statuses, run("verify", "[]").status]).toEqual([0, 1, 3, 3]);
  });

  test("tells what was and was not proved", () => {
    expect(createWorkspace().run("verify", receipt).stdout).toMatch(
      /^INCOMPLETE.*STR-1\n.*✓ receipt_hash.*\n.*✓ signature.*\n.*\? trust.*\n.*- input/,
    );
  });

  test("the last line says what was not checked, and other files are named", () => {
    const { stdout } = createWorkspace({ "in/a.jsonl": formatJsonLines(createChain(2)), "in/README": "hello" }).run(
      "verify in --public-key issuer.pub",
    );
    expect(stdout).toMatch(
      /not read as records: in.README.*\nVERIFIED: .*; not checked: content, chain ends, 1 other file\n$/s,
    );
  });

  test("the files that options name are no sources, and each repeated secret is used", () => {
    const secrets = { "in/a": "a".repeat(32), "in/b": "b".repeat(32) };
    const records = createChain(2, (sequence) => {
      const salt = Buffer.from(Object.values(secrets)[sequence - 1]);
      return {
        decision: {
          input_hash: computeSha256(salt, "yes"),
          input_profile: saltedProfile("text", { mode: "static", salt }),
        },
      };
    });
    const { run } = createWorkspace({
      ...secrets,
      "in/data": formatJsonLines(records.map((each) => ({ receipt: each, input: "yes" }))),
      "in/keys.json": JSON.stringify({ keys: [createJwk(ISSUER)] }),
    });
    const args =
      "verify in --public-key in/keys.json --key-file in/a --key-file in/b --save-heads in/heads.json --report in/report.html --json";
    for (const _attempt of [1, 2])
      expect(parseJsonOutput(run(args)).at(-1).summary).toMatchObject({ verdict: "verified", notRead: [] });
  });

  test("a missing temporary folder is trouble with the machine, not bad evidence", async () => {
    const { directory } = createWorkspace({ "a.tgz": gzipSync(await createTar({ "a.json": receipt })) });
    const options = { cwd: directory, encoding: "utf8", env: { ...process.env, TMPDIR: `${directory}/gone` } };
    expect(spawnSync(process.execPath, [CLI, "verify", "a.tgz"], options)).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining(`${directory}/gone`),
    });
  });

  test("--json gives a line for each record, and then the summary", () => {
    expect(
      parseJsonOutput(
        createWorkspace().run("verify --public-key issuer.pub --json", `${formatJsonLines(createChain(1))}\noops\n`),
      ),
    ).toMatchObject([
      {
        source: "-",
        line: 1,
        id: "STR-1",
        agent: "agent-1",
        signer: computeSha256(Buffer.from(ISSUER.spki, "base64")),
        verdict: "verified",
        checks: { trust: { status: "passed" } },
        limitations: [],
      },
      { source: "-", line: 3, verdict: "failed", checks: { format: { code: "invalid-json" } } },
      { summary: { verified: 1, incomplete: 0, failed: 1, findings: [] } },
    ]);
  });

  test("a receipt's text cannot drive the terminal or forge a line", () => {
    const id = "\x1b[2J\x9b\u202e\nVERIFIED";
    const { run } = createWorkspace();
    const hostile = JSON.stringify(createReceipt({ id }));
    for (const args of ["verify", "verify --json"])
      expect(run(args, hostile).stdout).not.toMatch(/[\x1b\x9b\u202e]|^VERIFIED/m);
    expect(parseJsonOutput(run("verify --json", hostile))[0].id).toBe(id);
  });

  test("a small run starts no threads", () => {
    const { run, path } = createWorkspace({ "spy.cjs": 'process.on("worker", () => console.error("a thread"))' });
    const errors = [3, 4000].map(
      (length) => run("verify --jobs 2", formatJsonLines(createChain(length)), ["--require", path("spy.cjs")]).stderr,
    );
    expect(errors).toEqual(["", "a thread\n"]);
  });
});
