// A ledger under pauses, timeouts, aborts and store errors, on a simulated clock.
import { sign } from "node:crypto";
import { getEventListeners } from "node:events";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Random } from "../../bench/random.ts";
import { openLedger } from "../../src/index.ts";
import { ISSUER } from "../support/records.ts";
import { expectValidLedger } from "./contract.ts";
import { createIndexedStore } from "./memory-store.ts";
import { createDraft } from "./scenarios.ts";

beforeEach(
  () => void vi.useFakeTimers({ toFake: ["setTimeout", "setInterval", "clearInterval", "clearTimeout", "Date"] }),
);
afterEach(() => void vi.useRealTimers());

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function createSimulation({ signerLatency = 100, storeLatency = 2, ledgerOptions = {} } = {}) {
  const simulation = {
    signerCallCount: 0,
    appendCount: 0,
    acknowledged: [],
    /** The store pauses at `step` until `endTime`, and then perhaps fails. */
    fault: { step: "", endTime: 0, fails: false },
    store: createIndexedStore(async (step) => {
      const { fault } = simulation;
      if (step === "write") await sleep(storeLatency);
      if (step !== fault.step || Date.now() >= fault.endTime) return;
      await sleep(fault.endTime - Date.now());
      if (fault.fails) throw new Error("injected");
    }),
    append(draft, timeout) {
      const controller = new AbortController();
      if (timeout < Infinity) setTimeout(() => controller.abort("timeout"), timeout);
      simulation.appendCount++;
      const options = timeout < Infinity ? { signal: controller.signal } : {};
      return ledger.append(draft, options).then((receipt) => simulation.acknowledged.push(receipt), Boolean);
    },
    /** Appends every `interval` ms for `duration` ms. Returns the promises. */
    async runLoad(duration, interval, appendOne) {
      const appends = [];
      for (let time = 0; time < duration; time += interval) {
        appends.push(appendOne());
        await vi.advanceTimersByTimeAsync(interval);
      }
      return appends;
    },
  };
  const signer = (message) => {
    simulation.signerCallCount++;
    return sleep(signerLatency).then(() => sign(null, message, ISSUER.privateKey));
  };
  const ledger = await openLedger(simulation.store, { signer, publicKey: ISSUER.publicPem, ...ledgerOptions });
  return { ledger, simulation };
}

/** The signature check runs on the host's thread pool, outside the simulated clock. */
async function advanceUntilSettled(promise) {
  let isSettled = false;
  const result = promise.finally(() => {
    isSettled = true;
  });
  while (!isSettled) await vi.advanceTimersByTimeAsync(50);
  return result;
}

test.each(["begin", "write"])("a pause of 1.5 s at %s, with a 100 ms signer and 1 s timeouts, passes", async (step) => {
  const { simulation } = await createSimulation();
  const appendOne = () => simulation.append(createDraft(0), 1000);
  await simulation.runLoad(1000, 50, appendOne);
  simulation.fault = { step, endTime: Date.now() + 1500, fails: false };
  await simulation.runLoad(3000, 50, appendOne);
  const outcomes = await advanceUntilSettled(Promise.all(await simulation.runLoad(3000, 50, appendOne)));
  expect(outcomes.filter((outcome) => outcome === true)).toEqual([]);
  expect(simulation.signerCallCount).toBeLessThan(3 * simulation.appendCount);
});

test.each(Array.from({ length: 20 }, (_, index) => index + 1))("random faults pass, with seed %i", async (seed) => {
  const random = new Random(seed);
  const [signerLatency, storeLatency] = [random.nextInteger(1, 150), random.nextInteger(0, 40)];
  const [interval, agentCount] = [random.nextInteger(10, 60), random.nextInteger(1, 3)];
  const timeout = (signerLatency + 2 * storeLatency + 20) * random.nextInteger(3, 8);
  const { ledger, simulation } = await createSimulation({ signerLatency, storeLatency });
  let idCount = 0;
  const appendOne = (isFaulty) => {
    const isRetry = isFaulty && random.nextInteger(0, 9) === 0;
    const number = isRetry ? random.nextInteger(Math.max(idCount - 50, 0), idCount) : ++idCount;
    const timeouts = [random.nextInteger(0, timeout), Infinity, ...Array(isFaulty ? seed % 9 : 0).fill(timeout)];
    const draft = { ...createDraft(number, `agent-${number % agentCount}`), id: `id-${number}` };
    return simulation.append(
      draft,
      isFaulty && seed % 2 ? timeouts[random.nextInteger(0, timeouts.length - 1)] : timeout,
    );
  };
  for (let round = 0; round < 4; round++) {
    const step = ["begin", "write", "commit"][random.nextInteger(0, 2)];
    simulation.fault = { step, endTime: Date.now() + random.nextInteger(0, 2 * timeout), fails: round % 2 === 0 };
    await simulation.runLoad(random.nextInteger(timeout, 2 * timeout), interval, () => appendOne(true));
  }
  await simulation.runLoad(4 * timeout, interval, () => appendOne(false));
  const lateAppends = await simulation.runLoad(2 * timeout, interval, () => appendOne(false));
  await advanceUntilSettled(ledger.close());
  vi.useRealTimers();

  expect((await Promise.all(lateAppends)).filter((outcome) => outcome === true)).toEqual([]);
  expect(simulation.signerCallCount).toBeLessThan(4 * simulation.appendCount);
  await expectValidLedger(
    { readLines: async () => simulation.store.rows.map(({ text }) => `${text}\n`).join("") },
    simulation.acknowledged.map(({ receipt_hash }) => receipt_hash),
  );
});

test.each([
  ["oldest", (index) => index],
  ["newest", (index) => 299 - index],
  ["a scattered one", (index) => (index * 7) % 300],
])("aborting 300 appends one by one, %s first, costs a linear number of signatures", async (_title, getIndex) => {
  const { ledger, simulation } = await createSimulation({ signerLatency: 5000 });
  const appends = Array.from({ length: 300 }, (_, index) => simulation.append(createDraft(0), 1 + getIndex(index)));
  await vi.advanceTimersByTimeAsync(300);
  expect(new Set(await Promise.all(appends))).toEqual(new Set([true]));
  expect(simulation.signerCallCount).toBeLessThanOrEqual(900);
  expect((await advanceUntilSettled(ledger.append(createDraft(0)))).sequence).toBe(1);
});

test("a signal on the ledger and one on each call retain nothing", async () => {
  vi.useRealTimers();
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const { signal } = new AbortController();
  let newestText: string | undefined;
  const store = {
    async append(_agents, extend) {
      newestText = (await extend([newestText])).at(-1)?.text ?? newestText;
    },
    async *newest() {},
  };
  const ledger = await openLedger(store, { signer: ISSUER.privateKey, signal });
  const measureHeapAfter = async (roundCount) => {
    const appendOne = () => ledger.append(createDraft(0), { signal: new AbortController().signal });
    for (let round = 0; round < roundCount; round++) await Promise.all(Array.from({ length: 100 }, appendOne));
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const before = await measureHeapAfter(20);
  expect(((await measureHeapAfter(100)) - before) / 10_000).toBeLessThan(200);
  expect(getEventListeners(signal, "abort")).toHaveLength(1);
});
