// A user's program that needs every part of receipt-hash/node that is loaded on demand or lies outside JavaScript.
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { importPrivateKey, openLedger, ReceiptHashError } from "receipt-hash";
import { folderStore, hashFile, verifyArchive } from "receipt-hash/node";

async function readSummary(paths, options) {
  for await (const item of verifyArchive(paths, options))
    if (item.summary) return [item.summary.verdict, item.summary.verified];
}

/** `directory` contains the output of `writeInputs` in node-job-inputs.ts. */
export async function runNodeJob(directory) {
  const resolvePath = (name) => join(directory, name);
  const scratchDirectory = mkdtempSync(resolvePath("scratch-"));
  const publicKeys = [readFileSync(resolvePath("issuer.crt"), "utf8")];

  const signer = await importPrivateKey(readFileSync(resolvePath("issuer.key"), "utf8"));
  const ledger = await openLedger(folderStore(join(scratchDirectory, "ledger")), { signer });
  const draft = { agent: { id: "a" }, model: { name: "m" }, decision: { type: "t" }, input: "in", output: { n: 1 } };
  await Promise.all([ledger.append(draft), ledger.append(draft)]);
  await ledger.close();

  const options = { publicKeys, jobs: 2, exclude: "left-out.jsonl", resume: join(scratchDirectory, "resume") };
  return {
    digest: await hashFile(resolvePath("large.txt"), "text"),
    archive: await readSummary([resolvePath("archive")], options),
    resumed: await readSummary([resolvePath("archive")], options),
    ledger: await readSummary([join(scratchDirectory, "ledger")], { publicKeys }),
    isOurError: await hashFile(resolvePath("missing"), "text").catch((error) => error instanceof ReceiptHashError),
  };
}
