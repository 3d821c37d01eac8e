// A child process for the store contract. WRITER holds its settings as JSON. It runs one job of killed-job.ts, or else
// appends until it is killed, and prints each acknowledged hash and each error.
import { setTimeout as sleep } from "node:timers/promises";
import { importPrivateKey, openLedger, postgresStore } from "receipt-hash";
import { createDirectoryBucket, folderStore } from "receipt-hash/node";
import { runJob } from "./killed-job.ts";
import { createDraft } from "./scenarios.ts";

const { key, directory, url, table, content, job } = JSON.parse(process.env.WRITER);
const lockTimeout = job ? 30_000 : 200;

async function createStore() {
  if (directory) return folderStore(directory, { segmentBytes: 300_000, lockTimeout });
  const { default: pg } = await import("pg");
  const pool = new pg.Pool({ connectionString: url, application_name: table }).on("error", () => {});
  return postgresStore(pool, { table, lockTimeout });
}

async function reportError(error) {
  console.log(`${error.code}: ${error.message}`);
  await sleep(5);
}

const [store, signer] = [await createStore(), await importPrivateKey(key)];
if (job) {
  await runJob(store, createDirectoryBucket(content), key, job, () => process.kill(process.pid, "SIGKILL"));
  process.exit(0);
}
let ledger = null;
while (!ledger) ledger = await openLedger(store, { signer }).catch(reportError);
for (let caller = 0; caller < 32; caller++) {
  (async () => {
    for (;;) await ledger.append(createDraft(caller)).then((receipt) => console.log(receipt.receipt_hash), reportError);
  })();
}
