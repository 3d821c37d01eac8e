// Streams one call that stalls after its first token, which it prints. The test then kills this process.
import { importPrivateKey, openLedger } from "receipt-hash";
import { createDirectoryBucket, folderStore } from "receipt-hash/node";
import { CLIENTS } from "./clients.ts";

const { client, url, ledgerPath, contentPath, signer } = JSON.parse(process.argv[2]);
const ledger = await openLedger(folderStore(ledgerPath), {
  signer: await importPrivateKey(signer),
  content: createDirectoryBucket(contentPath),
});
for await (const token of CLIENTS[client](url, ledger.createFetch({ agent: { id: "triage" } })).stream("stall"))
  console.log(token);
