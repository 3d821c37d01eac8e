import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { computeSha256 } from "../support/common.ts";
import { Project } from "./harness.ts";

const project = new Project();
afterAll(() => project.remove());

function expectHashCommand(installed) {
  installed.write("a.txt", "e\u0301");
  expect(installed.run("npx", "--no", "receipt-hash", "hash", "a.txt", "--profile", "text")).toBe(
    `${computeSha256("é")}  a.txt\n`,
  );
}

test("the command hashes a file when installed from the tarball", () => expectHashCommand(project));

test("the command hashes a file when installed from a git URL", () => {
  const fromGit = new Project(
    `git+${pathToFileURL(execFileSync("git", ["rev-parse", "--show-toplevel"]).toString().trim())}`,
  );
  expectHashCommand(fromGit);
  fromGit.remove();
});

test("without the optional native addon, hashing works and a directory store names the addon", () => {
  const minimal = new Project();
  onTestFinished(() => minimal.remove());
  rmSync(minimal.path("node_modules/fs-native-extensions"), { recursive: true });
  expectHashCommand(minimal);
  minimal.write(
    "ledger.js",
    `import { generateKeyPairSync } from "node:crypto";
    import { openLedger } from "receipt-hash";
    import { folderStore } from "receipt-hash/node";
    const signer = generateKeyPairSync("ed25519").privateKey;
    await openLedger(folderStore("ledger"), { signer }).catch((error) => console.log(error.name, error.message));`,
  );
  expect(minimal.run(process.execPath, "ledger.js")).toMatch(/^ReceiptHashError .*fs-native-extensions/);
});

test.each([
  ["import", 'import * as entry from "receipt-hash/hash"; import * as main from "receipt-hash";', "entries.mjs"],
  ["require", 'const entry = require("receipt-hash/hash"), main = require("receipt-hash");', "entries.cjs"],
])("with %s, receipt-hash/hash has the main entry's hashing exports and no others", (_, imports, fileName) => {
  const script = `console.log(JSON.stringify({
    digest: entry.hash("a", "text"),
    differing: Object.keys(entry).filter((name) => entry[name] !== main[name]),
    unrelated: Object.keys(entry).filter((name) => /seal|sign|ledger|key|statement/i.test(name)),
  }));`;
  const output = project.run(process.execPath, project.write(fileName, imports + script));
  expect(JSON.parse(output)).toEqual({ digest: computeSha256("a"), differing: [], unrelated: [] });
});

test("every package that the ES build imports is declared", () => {
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  const declared = Object.keys({
    ...manifest.dependencies,
    ...manifest.optionalDependencies,
    ...manifest.peerDependencies,
  });
  const entryPoints = ["dist/index.js", "dist/node.js"];
  const options = { entryPoints, bundle: true, write: false, metafile: true, outdir: "unused" };
  const { inputs } = buildSync({ ...options, format: "esm", platform: "node", packages: "external" }).metafile;
  const imported = Object.values(inputs)
    .flatMap(({ imports }) => imports)
    .filter(({ external, path }) => external && /^(?!node:)[@a-z]/.test(path))
    .map(({ path }) => /^(?:@[^/]+\/)?[^/]+/.exec(path)[0]);
  expect(imported).toContain("@noble/hashes");
  expect(imported.filter((name) => !declared.includes(name))).toEqual([]);
});

test("the Python reference is shipped, and runs", () => {
  const reference = "node_modules/receipt-hash/vectors/hashing_profile.py";
  expect(project.run("python3", reference, project.write("b.txt", "e\u0301"), "--profile", "text")).toContain(
    computeSha256("é"),
  );
});

test("a bundle that imports only hash is under 100 KB gzipped, with no signature, audit or command code", () => {
  const bundle = project.bundle('import { hash } from "receipt-hash"; console.log(hash("", "text"));');
  expect(gzipSync(bundle).length).toBeLessThan(100_000);
  expect(bundle).not.toMatch(/ed25519|dsse|piscina|commander|receipt_hash/i);
});

test("without BullMQ, verify works and --queue names the packages to install", () => {
  const verify = ["node_modules/.bin/receipt-hash", "verify", `${process.cwd()}/examples/archive/receipts.jsonl`];
  expect(() => project.run(...verify)).toThrow(expect.objectContaining({ status: 3 }));
  expect(() => project.run(...verify, "--queue", "redis://127.0.0.1")).toThrow("npm install bullmq ioredis");
});
