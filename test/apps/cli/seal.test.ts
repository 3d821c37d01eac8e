import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { saltedProfile } from "../../../src/index.ts";
import { computeSha256 } from "../../support/common.ts";
import { CLI, createChain, createWorkspace, formatJsonLines, parseJsonOutput } from "../../support/records.ts";

test("seal makes a salted chain that verify checks, with the secret and not without", () => {
  const { run, write } = createWorkspace({
    "content/A.input": "in",
    "content/A.output": "{}",
    "content/B.input": "in",
    "content/B.output": "{ }",
  });
  run("keygen salts --secret");
  const seal =
    "seal --private-key issuer.key --agent a --model m --decision d --input content/A.input --output - --output-profile json --key-file salts.secret";
  const first = run(`${seal} --id A`, "{}").stdout;
  write("chain", first);
  write("chain", first + run(`${seal} --id B --previous chain`, "{}").stdout);
  expect(parseJsonOutput(run(`${seal} --previous chain`, "{}"))).toMatchObject([
    { sequence: 3, decision: { input_profile: { salt_mode: "hkdf" } } },
  ]);
  const verify = "verify chain --public-key issuer.pub --content content";
  expect([run(`${verify} --key-file salts.secret`).status, run(verify).status]).toEqual([0, 3]);
});

const SEAL =
  "seal --private-key issuer.key --agent agent-1 --model m --decision d --input issuer.pub --output issuer.pub";
const chain = createChain(2, () => ({ metadata: { tricky: '}\\"{\\', long: "x".repeat(100_000) } }));

test.each([
  ["an empty file", "", 1],
  ["a blank file", "\ufeff\r\n", 1],
  ["a lost last line break", formatJsonLines(chain).trim(), 3],
  ["two receipts on one line", chain.map((receipt) => JSON.stringify(receipt)).join(""), 3],
  ["indented receipts with CRLF", `\ufeff${chain.map((each) => JSON.stringify(each, null, 2)).join("\r\n")}\r\n`, 3],
])("seal --previous takes %s", (_title, previous, sequence) => {
  const [receipt] = parseJsonOutput(createWorkspace({ previous }).run(`${SEAL} --previous previous`));
  expect(receipt).toMatchObject({ sequence, previous_hash: sequence === 1 ? null : chain[1].receipt_hash });
});

test.each([
  ["torn", formatJsonLines(chain).slice(0, -20)],
  ["altered", formatJsonLines(chain).replaceAll("review", "other")],
])("seal --previous refuses a last receipt that is %s", (_title, previous) => {
  const { status, stderr } = createWorkspace({ previous }).run(`${SEAL} --previous previous`);
  expect([status, stderr]).toEqual([2, expect.stringContaining("the last receipt of previous cannot be continued")]);
});

test("seal --ledger makes one chain from commands that run at once", async () => {
  const { directory, run } = createWorkspace();
  const seal = () =>
    promisify(execFile)(process.execPath, [CLI, ...`${SEAL} --ledger l`.split(" ")], { cwd: directory });
  const receipts = (await Promise.all(Array.from({ length: 6 }, seal))).flatMap(parseJsonOutput);
  expect(receipts.map(({ sequence }) => sequence).sort()).toEqual([1, 2, 3, 4, 5, 6]);
  expect(run(`verify l --public-key issuer.pub`).status).toBe(0);
  expect(run(`${SEAL} --ledger l --previous issuer.pub`).status).toBe(2);
  expect(run(`${SEAL} --ledger issuer.pub`).stderr).toContain("cannot use the ledger");
});

test("seal --content stores the files once for an id, and erase leaves an archive that verifies", () => {
  const { run, path } = createWorkspace({ prompt: "in", answer: "out", other: "changed" });
  const flags = "--ledger ledger --content content --private-key issuer.key";
  const seal = (id, output = "answer") =>
    run(`seal ${flags} --id ${id} --agent a --model m --decision d --input prompt --output ${output}`);
  expect(run(`erase A ${flags} --reason asked`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("content"),
  });
  expect(parseJsonOutput(seal("A"))).toEqual(parseJsonOutput(seal("A")));
  expect(seal("A", "other")).toMatchObject({ status: 2, stderr: expect.stringContaining("id-conflict") });
  seal("B");
  const erased = run(`erase typo A ${flags} --reason asked`);
  expect([erased.status, erased.stderr]).toEqual([2, expect.stringContaining('"typo" has no receipt')]);
  expect(parseJsonOutput(erased)).toMatchObject([{ sequence: 3, decision: { erased_receipt: { id: "A" } } }]);
  expect(readdirSync(path("content")).sort()).toEqual(["A.tombstone", "B.input", "B.output", "B.salt-key"]);
  expect(run("verify ledger --public-key issuer.pub --content content --require content").status).toBe(0);
  expect(run(`${SEAL} --content content`).stderr).toContain("--content needs --ledger");
});

test("seal --key-file salts a side that names no profile, and --content uses a key for that receipt", () => {
  const key = Buffer.alloc(32, 200);
  const { run, path } = createWorkspace({ key, "salted.json": JSON.stringify(saltedProfile("binary", { key })) });
  const getCommitment = (flags) =>
    parseJsonOutput(run(`${SEAL} --key-file key ${flags}`))[0].decision.output_profile.salt_reference.key_commitment;
  expect(getCommitment("--input-profile salted.json")).toBe(computeSha256(key));
  expect(getCommitment("--id R --ledger ledger --content content")).toBe(
    computeSha256(readFileSync(path("content/R.salt-key"))),
  );
});
