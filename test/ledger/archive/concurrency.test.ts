import fc from "fast-check";
import { expect, test } from "vitest";
import { createInclusionProof } from "../../../src/index.ts";
import { assertProperty, toText } from "../../support/common.ts";
import { createMemoryBucket } from "../../support/memory-bucket.ts";
import { createMemoryStore, expectConsistentLog, listLoggedIds, runArchive } from "./harness.ts";

/** One process's view of `target`. The scheduler orders its requests, and from `killStep` on they all fail. */
function connect(target, methods, process) {
  const wrapMethod =
    (method) =>
    async (...parameters) => {
      await process.scheduler.schedule(Promise.resolve());
      const step = process.stepCount++;
      if (step > process.killStep) throw new Error("killed");
      // The request that is in flight takes effect.
      const result = await target[method](...parameters);
      if (step === process.killStep) throw new Error("killed");
      return result;
    };
  return { ...target, ...Object.fromEntries(methods.map((method) => [method, wrapMethod(method)])) };
}

const archiverArbitrary = fc.record({
  agents: fc.oneof(fc.stringMatching(/^[abc]{0,4}$/), fc.constant("abc".repeat(50))),
  killStep: fc.option(fc.nat(30), { nil: Infinity }),
  isPruning: fc.boolean(),
});

test("with archivers killed and concurrent, each receipt is logged once and all checkpoints are consistent", async () => {
  const rounds = fc.array(fc.array(archiverArbitrary, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.scheduler(), rounds, async (scheduler, rounds) => {
    const store = createMemoryStore();
    const sealedIds = new Set();
    const publishedSizes = [];
    const recordPublishedSize = () =>
      publishedSizes.push(Number(toText(bucket.objects.get("checkpoint") ?? "\n0").split("\n")[1]));
    const bucket = createMemoryBucket({ onRequest: recordPublishedSize });
    const runProcess = async ({ agents, killStep, isPruning }) => {
      await scheduler.schedule(Promise.resolve());
      for (const { id } of store.addReceipts(agents).listReceipts()) sealedIds.add(id);
      const durableIds = [...sealedIds];
      const process = { scheduler, killStep, stepCount: 0 };
      const outcome = await runArchive(
        connect(store, ["getArchiveState", "setArchiveState", "pruneReceipts"], process),
        connect(bucket, ["get", "put"], process),
        { pruneBefore: isPruning ? new Date("2100-01-01") : undefined },
      ).catch((error) => error);
      if (outcome instanceof Error) expect(outcome.message).toMatch(/killed$/);
      else expect(listLoggedIds(bucket).slice(0, outcome.treeSize)).toEqual(expect.arrayContaining(durableIds));
    };
    for (const round of rounds) await scheduler.waitFor(Promise.all(round.map(runProcess)));
    await scheduler.waitIdle();

    expect((await runArchive(store, bucket)).treeSize).toBe(sealedIds.size);
    expect(listLoggedIds(bucket).sort()).toEqual([...sealedIds].sort());
    expectConsistentLog(bucket.objects);
    expect(publishedSizes).toEqual(publishedSizes.toSorted((a, b) => a - b));
    for (const id of [...sealedIds].filter((_, index) => index % 97 === 0))
      expect((await createInclusionProof(bucket, id)).receipt.id).toBe(id);
  });
  await assertProperty(property, 60);
});
