import { execFileSync, execSync, spawnSync } from "node:child_process";
import { closeSync, openSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { createProfile, saltedProfile } from "../../../src/index.ts";
import { computeSha256 } from "../../support/common.ts";
import { CLI, createWorkspace, parseJsonOutput } from "../../support/records.ts";

describe("hash", () => {
  test("reads files and standard input, as binary by default", () => {
    const large = "e\u0301".repeat(1e6);
    const { run } = createWorkspace({ small: "e\u0301", large });
    expect(run("hash small - large", "in").stdout).toBe(
      `${computeSha256("e\u0301")}  small\n${computeSha256("in")}  -\n${computeSha256(large)}  large\n`,
    );
    expect(run("hash large --profile text --engine wasm").stdout).toContain(computeSha256("é".repeat(1e6)));
  });

  test("reads all of a non-blocking pipe that is empty at times", () => {
    const script = `
import os, select, subprocess, sys, time
reader, writer = os.pipe()
os.set_blocking(reader, False)
child = subprocess.Popen(sys.argv[1:], stdin=reader)
for _ in range(3):
    os.write(writer, b"x")
    while select.select([reader], [], [], 0)[0]: time.sleep(0.01)
os.close(writer)
child.wait()`;
    const output = execFileSync("python3", ["-c", script, process.execPath, CLI, "hash"], { encoding: "utf8" });
    expect(output).toBe(`${computeSha256("xxx")}  -\n`);
  });

  test("changes a profile's fields, and prints the full profile", () => {
    const flags = "--encoding base64 --normalization NFKC --canonicalization rfc-8785-jcs --round-integers --json";
    const [{ digest, profile }] = parseJsonOutput(
      createWorkspace().run(`hash ${flags}`, btoa('["\\ufb01", 9007199254740993]')),
    );
    expect(digest).toBe(computeSha256('["fi",9007199254740992]'));
    expect(profile).toEqual(
      createProfile("binary", { encoding: "base64", normalization: "NFKC", canonicalization_profile: "rfc-8785-jcs" }),
    );
  });

  test("takes a salted profile from a file saved with a BOM", () => {
    const salt = Buffer.from("a salt of sixteen bytes\n");
    const { run } = createWorkspace({
      salt,
      wrong: "x",
      profile: `\ufeff${JSON.stringify(saltedProfile("text", { mode: "static", salt }))}\r\n`,
    });
    expect(run("hash --profile profile --salt-file salt", "yes").stdout).toContain(computeSha256(salt, "yes"));
    expect(run("hash --profile profile --salt-file wrong", "yes")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("wrong salt"),
    });
  });

  test("continues after a bad file, and shows line and column for a file or a pipe", () => {
    const bad = '{\r\n  "é": 1, "é": 2}';
    const { run } = createWorkspace({ bad, good: "{}" });
    expect(run("hash bad good - --profile json", bad)).toMatchObject({
      status: 1,
      stdout: `${computeSha256("{}")}  good\n`,
      stderr: expect.stringMatching(
        /bad: line 2, column 11: .*duplicate key \(at byte 14, "\/é"\).*\n.*-: line 2, column 11/,
      ),
    });
  });
});

const computeHex = (content) => computeSha256(content).slice("sha256:".length);

describe("hash of many files", () => {
  test("lists a directory at any depth, in order, and survives a loop of links", () => {
    const { run, path } = createWorkspace({ "d/b": "2", "d/a/x": "1", "d/.hidden": "", after: "3" });
    symlinkSync("..", path("d/a/loop"));
    expect(run("hash d/ after")).toMatchObject({
      status: 0,
      stdout: `${computeSha256("")}  d/.hidden\n${computeSha256("1")}  d/a/x\n${computeSha256("2")}  d/b\n${computeSha256("3")}  after\n`,
    });
  });

  test("names what it cannot read, and continues", () => {
    const { run, path } = createWorkspace({ "d/b": "2" });
    symlinkSync("nowhere", path("d/a"));
    expect(run("hash missing d")).toMatchObject({
      status: 2,
      stdout: `${computeSha256("2")}  d/b\n`,
      stderr: expect.stringMatching(/cannot read missing: no such file.*\n.*cannot read d\/a: no such file/),
    });
  });

  test("omits the list that it is writing", () => {
    const { directory, path, run } = createWorkspace({ "d/a": "1" });
    const output = openSync(path("d/sums"), "w");
    spawnSync(process.execPath, [resolve("dist/cli.cjs"), "hash", "d"], { cwd: directory, stdio: ["ignore", output] });
    closeSync(output);
    expect(run("hash --check d/sums")).toMatchObject({ status: 0, stdout: "d/a: OK\n" });
  });

  test("gives the same output and errors on any number of threads", () => {
    const sizes = [...Array(4200).keys(), 262_143, 262_144, 262_145, 20e6, 20e6];
    const files = sizes.map((size, index) => [`d/${10_000 + ((index * 11) % sizes.length)}`, "x".repeat(size)]).sort();
    const { run, write } = createWorkspace(Object.fromEntries(files.map(([name, text]) => [name, `${text}e\u0301`])));
    write("d/12000-bad", Buffer.from("ok\n\xff", "latin1"));
    for (const jobs of [1, 2]) {
      expect(run(`hash d --profile text --jobs ${jobs}`)).toMatchObject({
        status: 1,
        stdout: files.map(([name, text]) => `${computeSha256(text, "é")}  ${name}\n`).join(""),
        stderr: expect.stringMatching(/^receipt-hash: d\/12000-bad: line 2, column 1: .*\[invalid-utf8\]\n$/),
      });
    }
    expect(run("hash d --jobs 0")).toMatchObject({ status: 2, stdout: "" });
  });

  test("keeps the order of files, directories and a pipe while threads work on the start of the list", () => {
    const small = Array.from({ length: 4200 }, (_, index) => [`f${10_000 + index}`, `${index}`]);
    const large = "x".repeat(3e6);
    const { run } = createWorkspace({ ...Object.fromEntries(small), large, "d/a": large, "d/b": "b" });
    const rest = [...small.slice(600), ["-", "in"]];
    // The first large file is dominant only without the directory.
    for (const directories of [[], ["d"]]) {
      const start = [...small.slice(0, 600), ["large", large]];
      const directoryFiles = directories.flatMap(() => Object.entries({ "d/a": large, "d/b": "b" }));
      const [before, after] = [start, rest].map((files) => files.map(([name]) => name));
      const { stdout } = run(["hash", "--jobs", "2", ...before, ...after, ...directories, "f10000"], "in");
      const files = [...start, ...rest, ...directoryFiles, small[0]];
      expect(stdout).toBe(files.map(([name, text]) => `${computeSha256(text)}  ${name}\n`).join(""));
      const checked = run("hash --check --jobs 2", stdout.replace(/.* {2}-\n/, ""));
      expect([checked.status, checked.stdout.match(/: OK$/gm).length]).toEqual([0, files.length - 1]);
    }
  });

  test("finds directories, pipes and missing files among more names than it inspects", () => {
    const small = Array.from({ length: 300 }, (_, index) => [`f${index}`, `${index}`]);
    const [names, large] = [small.map(([name]) => name).join(" "), "x".repeat(1e6)];
    const { directory } = createWorkspace({ ...Object.fromEntries(small), large, "d/a": large, "d/b": "b" });
    const script = `mkfifo p q; (cat large > p; printf 'a\\n\\377' > q) & "$0" "$1" hash --profile text ${names} p d gone q f0`;
    const { status, stdout, stderr } = spawnSync("sh", ["-c", script, process.execPath, CLI], {
      cwd: directory,
      encoding: "utf8",
    });
    const files = [...small, ["p", large], ["d/a", large], ["d/b", "b"], small[0]];
    expect(stdout).toBe(files.map(([name, text]) => `${computeSha256(text)}  ${name}\n`).join(""));
    expect(stderr).toMatch(/cannot read gone: no such file.*\n.* q: the content is not valid UTF-8 \(at byte 2\)/);
    expect(status).toBe(2);
  });
});

describe("hash --check", () => {
  const FILES = { a: "1", "b c": "2" };
  const ALL_OK = { status: 0, stdout: "a: OK\nb c: OK\n", stderr: "" };
  const createList = (formatLine, end = "\n") =>
    Object.entries(FILES)
      .map(([name, content]) => formatLine(computeHex(content), name) + end)
      .join("");

  test.each([
    ["our form", createList((digest, name) => `sha256:${digest}  ${name}`)],
    ["sha256sum's text form, with CRLF", createList((digest, name) => `${digest}  ${name}`, "\r\n")],
    ["its binary form, in upper case", createList((digest, name) => `${digest.toUpperCase()} *${name}`)],
    ["its tagged form, with no last newline", createList((digest, name) => `SHA256 (${name}) = ${digest}`).trim()],
    ["OpenSSL's form", createList((digest, name) => `SHA2-256(${name})= ${digest}`)],
    ["an untidy list", `\ufeff# sums\n\n${createList((digest, name) => `  ${digest}\t${name} `, "\n \n")}`],
  ])("reads %s", (_name, list) => {
    const { run } = createWorkspace({ ...FILES, list });
    expect(run("hash --check list")).toMatchObject(ALL_OK);
    expect(run("hash -c", list)).toMatchObject(ALL_OK);
  });

  test("ends with 1 if a file differs, and otherwise with 2 if one cannot be read", () => {
    const list = `${computeHex("1")}  a\n${computeHex("2")}  gone\n`;
    const { run, write } = createWorkspace({ a: "1", list, none: `${computeHex("2")}  gone\n` });
    expect(run("hash --check list")).toMatchObject({ status: 2, stdout: "a: OK\ngone: FAILED open or read\n" });
    expect(run("hash --check list --ignore-missing --quiet")).toMatchObject({ status: 0, stdout: "" });
    expect(run("hash --check none --ignore-missing").status).toBe(2);
    write("a", "changed");
    const result = run("hash --check list --json");
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining("1 of 2 files did not match") });
    expect(parseJsonOutput(result)).toEqual([
      { source: "a", status: "differs", expected: computeSha256("1"), digest: computeSha256("changed") },
      { source: "gone", status: "unreadable", expected: computeSha256("2"), digest: null },
    ]);
  });

  test("--ignore-missing ends with 1 if one of two lists has only missing files, as sha256sum does", () => {
    const { run } = createWorkspace({ a: "1", some: `${computeHex("1")}  a\n`, none: `${computeHex("2")}  gone\n` });
    for (const lists of ["some none", "none some"])
      expect(run(`hash --check --ignore-missing ${lists}`)).toMatchObject({
        status: 1,
        stdout: "a: OK\n",
        stderr: expect.stringMatching(/none: .*no file was verified/),
      });
  });

  test.each([
    ["", "has no checksum"],
    [`${computeHex("1")}  a\n${computeHex("2").slice(1)}  b c\n`, "list: line 2: this is not a SHA-256 checksum"],
    [`${computeHex("1")}${computeHex("1")}  a\n`, "list: line 1: this is not a SHA-256 checksum"],
    [`\\${computeHex("1")}  \\a\n`, "unknown escape"],
    [`${computeHex("1")}  a\0\n`, "zero byte"],
    [`${computeHex("")}  .\n`, "cannot read ."],
    ['{"source":"a"}', "a JSON line needs"],
    [Buffer.from(`\ufeff${computeHex("1")}  a\n`, "utf16le"), "is UTF-16"],
  ])("never passes a bad list (%#)", (list, message) => {
    const result = createWorkspace({ ...FILES, list }).run("hash --check list");
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });

  test("uses the given profile, or that of a JSON line", () => {
    const { run, write } = createWorkspace({ a: '{"b":1,"a":2}' });
    const [plain, json] = ["", " --json"].map((flag) => run(`hash a --profile json${flag}`).stdout);
    write("a", '{ "a": 2, "b": 1 }');
    expect([run("hash -c --profile json", plain), run("hash -c", json)].map(({ status }) => status)).toEqual([0, 0]);
    expect(run("hash -c", plain).status).toBe(1);
    write("a", "{");
    expect(run("hash -c", json)).toMatchObject({ status: 1, stdout: "a: FAILED\n" });
  });

  test("any name survives a list, ours or sha256sum's, and no list line can be forged by one", () => {
    const names = [
      "new\nline",
      "back\\n",
      "both\\\r",
      "\x1b[2J",
      "\\u001b",
      " space ",
      "*star",
      "é",
      "\uf7e9",
      `x\n${computeHex("")}  y`,
    ];
    const { run, directory } = createWorkspace(Object.fromEntries(names.map((name) => [`d/${name}`, name])));
    const latin1 = Buffer.from("d/caf\xe9", "latin1");
    writeFileSync(Buffer.concat([Buffer.from(`${directory}/`), latin1]), "raw");
    const ownList = run("hash d").stdout;
    expect(ownList).toContain(`\\${computeSha256("new\nline")}  d/new\\nline\n`);
    expect(ownList).toContain(`\\${computeSha256("raw")}  d/caf\\xe9\n`);
    expect(ownList).not.toContain("\x1b");
    expect(run(["hash", "d/\uf7e9"]).stdout).toContain(computeSha256("\uf7e9"));
    const runSha256sum = (flag) => execSync(`sha256sum ${flag} d/*`, { cwd: directory });
    for (const list of [ownList, run("hash d --json").stdout, runSha256sum("--binary"), runSha256sum("--tag")]) {
      const { status, stdout } = run("hash --check", list);
      expect([status, stdout.match(/: OK$/gm).length]).toEqual([0, names.length + 1]);
    }
  });
});
