// An append or an erasure that is killed at a given step. It runs inside the store's own runtime.
import { importPrivateKey, openLedger } from "receipt-hash";
import { createDraft } from "./scenarios.ts";

/** There is a step before and after each write to the bucket, and before, inside and after each transaction. */
export async function runJob(store, bucket, privateKey, { operation, id, killStep = 0 }, kill) {
  let stepCount = 0;
  const countStep = (value = undefined) => {
    if (++stepCount === killStep) kill();
    return value;
  };
  const addSteps =
    (write) =>
    (...args) =>
      write(...countStep(args)).then(countStep);
  const steppedStore = {
    newest: () => store.newest(),
    findReceipts: (ids) => store.findReceipts(ids),
    append: addSteps((agents, extend) => store.append(agents, (...args) => extend(...args).then(countStep))),
  };
  const content = {
    name: bucket.name,
    get: (...args) => bucket.get(...args),
    put: addSteps((...args) => bucket.put(...args)),
    delete: addSteps((key) => bucket.delete(key)),
  };
  const ledger = await openLedger(steppedStore, { signer: await importPrivateKey(privateKey), content });
  await (operation === "erase"
    ? ledger.eraseContent(id, { reason: "test" })
    : ledger.append({ ...createDraft(0), id }));
  await ledger.close();
  return true;
}
