import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, statSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import {
  CLI,
  createChain,
  createReceipt,
  createWorkspace,
  formatJsonLines,
  UNTRUSTED_SIGNER,
} from "../../support/records.ts";

const VERIFY = "verify data --public-key issuer.pub --json --resume progress";
const chain = createChain(4000, (sequence) => (sequence === 9 ? { id: "line\u2028separator" } : {}));
const data = formatJsonLines(chain.toSpliced(2000, 1, { ...chain[2000], sequence: 0 }));
const getOutcome = ({ status, stdout, stderr }) => ({ status, stdout, stderr });

test("after kill -9, and after a write that is cut anywhere, a rerun ends as an unbroken run does", async () => {
  const { run, directory, path, write } = createWorkspace({ data });
  const uninterrupted = getOutcome(run("verify data --public-key issuer.pub --json"));
  expect(uninterrupted.status).toBe(1);

  const child = spawn(process.execPath, [CLI, ...VERIFY.split(" ")], { cwd: directory });
  await once(child.stdout, "readable");
  child.kill("SIGKILL");
  await once(child, "exit");
  const sizeWhenKilled = statSync(path("progress")).size;
  expect(getOutcome(run(VERIFY))).toEqual(uninterrupted);

  const completeFile = readFileSync(path("progress"));
  expect(sizeWhenKilled).toBeLessThan(completeFile.length);
  const lineEnd = completeFile.indexOf("\n", completeFile.length / 2);
  for (const length of [
    completeFile.indexOf("\n") + 1,
    lineEnd - 50,
    lineEnd,
    lineEnd + 1,
    lineEnd + 5,
    completeFile.length,
  ]) {
    write("progress", completeFile.subarray(0, length));
    expect(getOutcome(run(VERIFY))).toEqual(uninterrupted);
    expect(readFileSync(path("progress")).equals(completeFile)).toBe(true);
  }
});

test("it is refused, and left as it is, if the inputs, keys or options changed", () => {
  const small = formatJsonLines(chain.slice(0, 3));
  const { run, write, path } = createWorkspace({
    data: small,
    "other.pub": UNTRUSTED_SIGNER.publicPem,
    salt: "a salt of sixteen bytes",
  });
  utimesSync(path("data"), 1, 1);
  expect(run(VERIFY).status).toBe(0);
  const stored = readFileSync(path("progress"), "utf8");
  const expectRefusal = (flags, reason) =>
    expect(run(VERIFY + flags)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(reason) });

  expectRefusal(" --public-key other.pub", "the keys have changed");
  expectRefusal(" --salt-file salt", "the keys have changed");
  expectRefusal(" --no-legacy", "the options have changed");
  expect(run(`${VERIFY} --jobs 3`).status).toBe(0);
  write("data", small.replace("review", "REVIEW"));
  expectRefusal("", "the inputs have changed");
  // Even with its size and time as they were.
  utimesSync(path("data"), 1, 1);
  expectRefusal("", "the inputs have changed");
  expect(readFileSync(path("progress"), "utf8")).toBe(stored);

  write("progress", stored.replace('"version":3', '"version":4'));
  expectRefusal("", "format version");
  write("progress", small);
  expectRefusal("", "not a resume file");
  expect(readFileSync(path("progress"), "utf8")).toBe(small);
});

const storedInput = readFileSync("test/fixtures/resume-v1-input.txt", "utf8") + "{}\n".repeat(600);
const FROM_INPUT = "verify - --public-key issuer.pub --json";

test.each([1, 2])("a version %i file is recognised, and its run starts again under today's rules", (version) => {
  const { run, path } = createWorkspace({ progress: readFileSync(`test/fixtures/resume-v${version}.txt`) });
  expect(getOutcome(run(`${FROM_INPUT} --resume progress`, storedInput))).toEqual(
    getOutcome(run(FROM_INPUT, storedInput)),
  );
  expect(readFileSync(path("progress"), "utf8")).toMatch(/^\{"format":"receipt-hash-resume","version":3,/);
  expect(run(`${FROM_INPUT} --resume progress`, storedInput.slice(0, -900)).stderr).toContain(
    "the inputs have changed",
  );
});

test("no other file is touched, and a device is refused", () => {
  const { run, path } = createWorkspace({ data: formatJsonLines([createReceipt()]), "progress.new": "mine" });
  expect([run(VERIFY).status, readFileSync(path("progress.new"), "utf8")]).toEqual([0, "mine"]);
  expect(run("verify data --resume /dev/null")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not a regular file"),
  });
  expect(statSync("/dev/null").isCharacterDevice()).toBe(true);
});

test("other content with the same names, sizes and times is refused", () => {
  const { run, path } = createWorkspace({
    data: formatJsonLines([createReceipt()]),
    "c/STR-1.input": "input 1\n",
    "d/STR-1.input": "input 2\n",
  });
  for (const directory of "cd") utimesSync(path(`${directory}/STR-1.input`), 1, 1);
  expect(run(`${VERIFY} --content c`).status).toBe(3);
  expect(run(`${VERIFY} --content d`).status).toBe(2);
  renameSync(path("d/STR-1.input"), path("c/STR-1.input"));
  expect(run(`${VERIFY} --content c`).status).toBe(2);
});

test("a resume file may lie in the archive, which may be its own content", () => {
  const { run, path } = createWorkspace({
    "in/z.json": JSON.stringify(createReceipt()),
    "in/STR-1.input": "input 1\n",
    "in/STR-1.output": '{"n":1}',
  });
  const args = "verify in --content in --public-key issuer.pub --json --resume in/A";
  const first = getOutcome(run(args));
  expect([first.status, existsSync(path("in/A"))]).toEqual([0, true]);
  expect(getOutcome(run(args))).toEqual(first);
});

test("a second run on one file is refused while the first goes on", async () => {
  const { run, directory } = createWorkspace();
  const child = spawn(process.execPath, [CLI, ...`${FROM_INPUT} --resume progress`.split(" ")], { cwd: directory });
  child.stdin.write(formatJsonLines(chain.slice(0, 2000)));
  await once(child.stdout, "data");
  expect(run(`${FROM_INPUT} --resume progress`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("another run"),
  });
  child.stdin.end();
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("a version 3 file with batches of other sizes than today's is replayed whole", () => {
  const stored = readFileSync("test/fixtures/resume-v3.txt", "utf8");
  const { run, path } = createWorkspace({ progress: stored });
  expect(stored).toContain('{"from":0,"count":250,');
  expect(getOutcome(run(`${FROM_INPUT} --resume progress`, storedInput))).toEqual(
    getOutcome(run(FROM_INPUT, storedInput)),
  );
  expect(readFileSync(path("progress"), "utf8")).toBe(stored);
});

test("it works where a descriptor that was opened with O_APPEND cannot be truncated, as on Windows", () => {
  const windows = `
    const fs = require("node:fs");
    const { openSync, ftruncateSync } = fs;
    const isAppending = new Map();
    fs.openSync = (path, flags, mode) => {
      const descriptor = openSync(path, flags, mode);
      isAppending.set(descriptor, typeof flags === "number" ? flags & fs.constants.O_APPEND : /a/.test(flags));
      return descriptor;
    };
    fs.ftruncateSync = (descriptor, size) => {
      if (isAppending.get(descriptor)) throw Object.assign(new Error("EPERM: operation not permitted"), { code: "EPERM" });
      ftruncateSync(descriptor, size);
    };`;
  const { run, path, write } = createWorkspace({ data: formatJsonLines(chain.slice(0, 3)), "windows.cjs": windows });
  expect(run(VERIFY, "", ["--require", "./windows.cjs"]).status).toBe(0);
  const completeFile = readFileSync(path("progress"), "utf8");
  write("progress", `${completeFile}a torn line`);
  expect(run(VERIFY, "", ["--require", "./windows.cjs"]).status).toBe(0);
  expect(readFileSync(path("progress"), "utf8")).toBe(completeFile);
});
