import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Semaphore } from "../../src/core/semaphore.ts";

test("admits waiters in FIFO order up to the capacity, and an oversized weight alone", async () => {
  const semaphore = new Semaphore(4);
  const releases = [];
  for (const weight of [2, 2, 9, 1]) semaphore.acquire(weight).then((release) => releases.push(release));
  const admittedCounts = [];
  for (let index = 0; index < 4; index++) {
    await setImmediate();
    admittedCounts.push(releases.length);
    releases[index]();
  }
  expect(admittedCounts).toEqual([2, 2, 3, 4]);
});

test("runExclusive releases the mutex when the operation fails", async () => {
  const mutex = new Semaphore();
  const results = [() => Promise.reject("failure"), () => "success"].map((operation) => mutex.runExclusive(operation));
  expect(await Promise.allSettled(results)).toMatchObject([{ reason: "failure" }, { value: "success" }]);
});
