// The published types under users' compiler settings, with the declarations themselves checked too.
import { cpSync } from "node:fs";
import { resolve } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Project, TOOLS_DIRECTORY } from "./harness.ts";

const project = new Project();
afterAll(() => project.remove());

const PORTABLE_PROGRAM = `
import { type Digest, hash, importPrivateKey, ReceiptHashError, sealReceipt, verifyReceipt } from "receipt-hash";
import { createHasher } from "receipt-hash/hash";
export const digests: Digest[] = [hash("a", "text"), createHasher("text").digest()];
export const getErrorCode = (error: unknown) => error instanceof ReceiptHashError && error.code;
export async function use(draft: Parameters<typeof sealReceipt>[0], pem: string) {
  const key = await crypto.subtle.importKey("raw", new Uint8Array(32), "Ed25519", true, ["verify"]);
  const receipt = await sealReceipt(draft, { signer: await importPrivateKey(pem) });
  await verifyReceipt(receipt, { publicKeys: [key, await crypto.subtle.exportKey("jwk", key)] });
  await crypto.subtle.sign("Ed25519", await importPrivateKey(pem), new Uint8Array(1));
  // @ts-expect-error
  await sealReceipt(draft, { signer: 42 });
  // @ts-expect-error
  await verifyReceipt(receipt, { publicKeys: [42] });
}`;
const NODE_PROGRAM = `${PORTABLE_PROGRAM}
import { createPrivateKey, createPublicKey } from "node:crypto";
import { createReadStream } from "node:fs";
import { hashStream, openLedger } from "receipt-hash";
import { folderStore, hashFile, verifyArchive } from "receipt-hash/node";
export const fileDigests: Promise<Digest>[] = [hashFile("a", "text"), hashStream(createReadStream("a"), "text")];
export const ledger = openLedger(folderStore("a"), { signer: createPrivateKey("") });
export const results = verifyArchive(["a"], { publicKeys: [createPublicKey("").export({ format: "jwk" })] });`;

beforeAll(() => {
  for (const name of ["@types/node", "undici-types"])
    cpSync(`node_modules/${name}`, project.path(`node_modules/${name}`), { recursive: true });
});

const COMPILERS = { 7: resolve("node_modules/.bin/tsc"), 5.7: `${TOOLS_DIRECTORY}/oldest-typescript/bin/tsc` };
const NO_DOM = { lib: ["es2023"], types: ["node"] };

test.each([
  ["a browser project without Node's types", 7, "use.ts", { module: "preserve", lib: ["es2023", "dom"], types: [] }],
  ["a Node project without dom", 7, "use.mts", { module: "nodenext", ...NO_DOM }],
  ["the same with skipLibCheck", 7, "use.mts", { module: "nodenext", ...NO_DOM, skipLibCheck: true }],
  ["a Node project with dom", 7, "use.mts", { module: "nodenext", lib: ["es2023", "dom"], types: ["node"] }],
  ["node16 from CommonJS", 7, "use.cts", { module: "node16", ...NO_DOM }],
  ["node16 from CommonJS", 5.7, "use.cts", { module: "node16", ...NO_DOM }],
  ["commonjs, whose resolution ignores exports", 5.7, "use.ts", { module: "commonjs", ...NO_DOM }],
])("%s, on TypeScript %s", (_, version, file, options) => {
  project.write(file, options.types.length > 0 ? NODE_PROGRAM : PORTABLE_PROGRAM);
  const compilerOptions = { strict: true, noEmit: true, target: "es2022", ...options };
  project.write("tsconfig.json", JSON.stringify({ compilerOptions, files: [file] }));
  expect(project.run(COMPILERS[version])).toBe("");
});
