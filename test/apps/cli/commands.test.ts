import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { computeSha256 } from "../../support/common.ts";
import { CLI, createReceipt, createWorkspace, parseJsonOutput, STATEMENT } from "../../support/records.ts";

test.each([
  ["hash missing", "cannot read missing: no such file"],
  ["hash --profile txt", "neither a preset"],
  ["hash --normalization nfc", "NFC"],
  ["hash --salt-file issuer.pub", "does not take one"],
  ["verify missing", "cannot read missing"],
  ["verify --public-key issuer.key", "issuer.key: this is a private key"],
  ["verify issuer.pub", "is a key, not a source"],
  ["verify --predicate-type a --predicate-type b", "takes one value"],
  ["verify --subject missing", "cannot read missing"],
  ["keygen --agent a", "need --key-set"],
  ["keygen --key-set issuer.pub", "not a JWK Set"],
  ["verify --jobs 0", "jobs must be"],
  ["verify --head 12", "a head must be"],
  ["verify --content missing", "cannot read"],
  ["verify --report missing/report.html", "cannot write"],
  ["verify --report issuer.key", "will not replace it"],
  ["sign --private-key issuer.pub", "PUBLIC KEY"],
  ["explain", "--digest"],
  ["frobnicate", "unknown command"],
])("a bad call ends with 2: %s", (args, message) => {
  expect(createWorkspace().run(args)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("standard input may be a file, but a folder is not taken for empty input", () => {
  const { directory, write } = createWorkspace();
  const from = (path) =>
    spawnSync(process.execPath, [CLI, "hash"], { stdio: [openSync(path), "pipe", "pipe"], encoding: "utf8" });
  expect(from(write("file", "abc")).stdout).toContain(computeSha256("abc"));
  expect(from(directory)).toMatchObject({ status: 2, stdout: "" });
});

test("canonicalize prints the bytes alone, and nothing for a bad document", () => {
  const { run } = createWorkspace();
  expect(run("canonicalize", '{"b": 1.0, "a": []}').stdout).toBe('{"a":[],"b":1}');
  expect(run("canonicalize --as legacy-sortkeys-json-v0", "[1.0]").stdout).toBe("[1.0]");
  expect(run("canonicalize", "[1, 2")).toMatchObject({ status: 1, stdout: "" });
});

test("a closed pipe ends a command quietly", async () => {
  const { path } = createWorkspace({ large: `[${"1,".repeat(5e6)}1]` });
  const child = spawn(process.execPath, [CLI, "canonicalize", path("large")]);
  child.stdout.once("data", () => child.stdout.destroy());
  expect(await Promise.all([text(child.stderr), once(child, "exit")])).toEqual(["", [0, null]]);
});

test("the version is the package's", () => {
  expect(createWorkspace().run("--version").stdout.trim()).toBe(
    JSON.parse(readFileSync("package.json", "utf8")).version,
  );
});

test("sign, root and verify agree, and a second signature keeps the root", () => {
  const { run, write } = createWorkspace({ statement: JSON.stringify(STATEMENT, null, 2) });
  run("keygen second --algorithm p256");
  write("envelope", run("sign --private-key second.key", run("sign statement --private-key issuer.key").stdout).stdout);
  const root = computeSha256(
    Buffer.from(parseJsonOutput(run("sign statement --private-key issuer.key"))[0].payload, "base64"),
  ).slice(7);
  expect(run("root envelope").stdout).toBe(`${root}\n`);
  expect(parseJsonOutput(run("verify envelope --public-key second.pub --json"))[0]).toMatchObject({
    verdict: "verified",
    root,
    contentRootAlg: "jcs-sha256-v1",
  });
  expect(run("verify envelope --public-key issuer.pub --predicate-type other").status).toBe(1);

  const legacy = run("sign statement --private-key issuer.key --legacy").stdout;
  expect(["", " --no-legacy"].map((flag) => run(`verify --public-key issuer.pub${flag}`, legacy).status)).toEqual([
    0, 1,
  ]);
  expect(run("root", Buffer.from(JSON.parse(legacy).payload, "base64")).stdout).toBe(run("root", legacy).stdout);
  expect(run("root", "{}")).toMatchObject({ status: 1, stderr: expect.stringContaining("bare predicate") });
});

test("explain recovers the profile of a legacy receipt, which verify can then assume", () => {
  const legacy = createReceipt({ decision: { input_profile: undefined, input_hash: computeSha256("é") } });
  const { run, write } = createWorkspace({ "content/STR-1.input": "e\u0301", "content/STR-1.output": '{"n":1}' });
  write(
    "found",
    JSON.stringify(
      parseJsonOutput(run(`explain content/STR-1.input --digest ${computeSha256("é")} --json`))[0].profile,
    ),
  );
  const verify = "verify --public-key issuer.pub --content content";
  expect([verify, `${verify} --assume-profile found`].map((args) => run(args, JSON.stringify(legacy)).status)).toEqual([
    3, 0,
  ]);
  expect(run(`explain --digest ${computeSha256("other")}`, "content").status).toBe(1);
});
