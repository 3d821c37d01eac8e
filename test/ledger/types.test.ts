import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { createWorkspace } from "../support/records.ts";

const PROGRAM = `
  import pg from "pg";
  import { openLedger, postgresStore, sealReceipt, type Signer } from "receipt-hash";

  interface Agent { id: string; team: string }
  interface Model { name: string; temperature: number }
  interface Decision { type: "review"; risk: number }
  interface Metadata { region: string }
  declare const typed: { agent: Agent; model: Model; decision: Decision; metadata: Metadata };
  declare const signer: Signer;

  const ledger = await openLedger(postgresStore(new pg.Pool()), { signer });
  const previous = await ledger.append({ ...typed, input: new Response(), output: new ArrayBuffer(0) });
  await sealReceipt({ ...typed, input: "", output: typed, previous }, { signer });
  await ledger.append({ agent: { id: "a", team: "b" }, model: { size: 7 }, decision: { type: "t", risk: 1 } });
  new Response(new Response().body?.pipeThrough(ledger.sealStream({ ...typed, input: "" })));
  // @ts-expect-error An agent needs an id.
  await ledger.append({ ...typed, agent: { name: "a" } });
  // @ts-expect-error The ledger does the linking.
  await ledger.append({ ...typed, previous });
`;

test("a draft whose members are typed by interfaces, and a real pool, type-check", () => {
  const compilerOptions = { strict: true, module: "nodenext", target: "es2023", noEmit: true, skipLibCheck: true };
  const { directory, path } = createWorkspace({
    "program.mts": PROGRAM,
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  mkdirSync(path("node_modules"));
  symlinkSync(resolve("."), path("node_modules/receipt-hash"));
  symlinkSync(resolve("node_modules/@types"), path("node_modules/@types"));
  const { status, stdout } = spawnSync("npx", ["tsc", "--project", directory], { encoding: "utf8" });
  expect([stdout, status]).toEqual(["", 0]);
});
