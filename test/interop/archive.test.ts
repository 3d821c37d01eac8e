// The commands against real components. Needs `go`, `openssl` and `weed` on PATH, golang.org/x/mod in GOPATH, and
// POSTGRES_URL.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { openLedger, postgresStore } from "receipt-hash";
import { createDirectoryBucket, createS3Bucket, folderStore } from "receipt-hash/node";
import { afterAll, expect, test } from "vitest";
import { listEntries, readObject } from "../../src/buckets/objects.ts";
import { expectConsistentLog, listLoggedReceipts, ORIGIN } from "../ledger/archive/harness.ts";
import { CLI, createWorkspace, ISSUER } from "../support/records.ts";
import { startS3Server } from "../support/s3.ts";
import { startTimestampAuthority } from "../support/timestamp-authority.ts";

const { POSTGRES_URL } = process.env;
if (!POSTGRES_URL) throw new Error("Set POSTGRES_URL to a database that the tests may use");
const schema = `interop_${process.pid}`;
const pool = new pg.Pool({ connectionString: POSTGRES_URL });
const [s3, authority] = await Promise.all([
  startS3Server(),
  startTimestampAuthority(),
  pool.query(`CREATE SCHEMA ${schema}`),
]);
afterAll(async () => {
  await pool.query(`DROP SCHEMA ${schema} CASCADE`);
  await Promise.all([s3.stop(), authority.close(), pool.end()]);
});

let tableCount = 0;
const LEDGERS = {
  directory(path) {
    return { location: path, store: folderStore(path) };
  },
  Postgres() {
    const table = `${schema}.ledger_${++tableCount}`;
    return { location: `${POSTGRES_URL}?table=${table}`, store: postgresStore(pool, { table }) };
  },
};
const BUCKETS = {
  directory: async (path) => ({ location: path, bucket: createDirectoryBucket(path) }),
  async S3() {
    const location = `${await s3.createBucket()}/log`;
    return { location, bucket: createS3Bucket(location, s3.options) };
  },
};

async function appendReceipts(store, firstIndex, count) {
  const ledger = await openLedger(store, { signer: ISSUER.privateKey });
  const appendReceipt = (_, offset) =>
    ledger.append({
      id: `r${firstIndex + offset}`,
      agent: { id: `agent-${offset % 3}` },
      model: { name: "large" },
      decision: { type: "review" },
      input: "question",
      output: "answer",
    });
  await Promise.all(Array.from({ length: count }, appendReceipt));
  await ledger.close();
}

test.each(Object.keys(LEDGERS).flatMap((ledger) => Object.keys(BUCKETS).map((bucket) => [ledger, bucket])))(
  "a %s ledger is archived to a %s bucket, pruned and restored, and Go and openssl accept the result",
  async (ledgerKind, bucketKind) => {
    const { path, write } = createWorkspace();
    const env = { ...process.env, ...s3.env, GO111MODULE: "off" };
    const runProgram = (program, args) => promisify(execFile)(program, args, { cwd: path("."), env });
    const runCommand = (args) => runProgram(process.execPath, [CLI, ...args.split(" ")]);
    const { location, bucket } = await BUCKETS[bucketKind](path("archive"));
    const archiveLedger = (ledger, flags = "") =>
      runCommand(
        `archive --ledger ${ledger.location} --archive ${location} --private-key issuer.key --origin ${ORIGIN} --tsa-url ${authority.url}${flags}`,
      );

    const [original, restored] = ["ledger", "restored"].map((name) => LEDGERS[ledgerKind](path(name)));
    await appendReceipts(original.store, 0, 5);
    write("published", (await archiveLedger(original)).stdout);
    await appendReceipts(original.store, 5, 507);
    await Promise.all([archiveLedger(original), archiveLedger(original)]);
    await appendReceipts(original.store, 512, 90);
    await archiveLedger(original, " --prune-before 2100-01-01");
    expect((await new Response(original.store.read()).text()).trim().split("\n")).toHaveLength(3);
    await runCommand(`restore --ledger ${restored.location} --archive ${location}`);
    await appendReceipts(restored.store, 602, 8);
    const { stdout: checkpoint, stderr: verifierKey } = await archiveLedger(restored);

    const objects = new Map();
    for await (const { key } of listEntries(bucket)) objects.set(key, await readObject(bucket, key));
    for (const [key, bytes] of objects) write(`copy/${key}`, bytes);
    expect(readFileSync(path("copy/checkpoint"), "utf8")).toBe(checkpoint);
    expect(new Set(listLoggedReceipts(objects).map(({ id }) => id)).size).toBe(610);
    expectConsistentLog(objects);

    const proofNames = ["r0", "r255", "r609"];
    for (const id of proofNames) write(id, (await runCommand(`prove ${id} --archive ${location}`)).stdout);
    const oracle = ["run", resolve("test/interop/tlog-oracle/main.go"), "copy", verifierKey.trim(), ...proofNames];
    expect((await runProgram("go", oracle)).stdout).toBe("610 leaves, 4 checkpoints, 3 proofs\n");
    for (const size of [5, 512, 602, 610]) {
      const text = readFileSync(path(`copy/checkpoints/${size}`), "utf8").split(/(?<=\n)\n/)[0];
      const command = `ts -verify -data input.bin -in ${path(`copy/checkpoints/${size}.tsr`)} -CAfile root.pem`;
      expect(authority.runOpenssl(command, text).toString()).toBe("Verification: OK\n");
    }

    const trustFlags = `--public-key issuer.pub --tsa-root-certificate ${authority.rootCertificatePath}`;
    expect((await runCommand(`verify ${location} --head published ${trustFlags} --require time`)).stdout).toMatch(
      /VERIFIED/,
    );
    expect((await runCommand(`verify r0 --head published ${trustFlags} --require time`)).stdout).toMatch(/VERIFIED/);
  },
);
