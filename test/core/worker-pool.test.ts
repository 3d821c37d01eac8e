import { describe, expect, test, vi } from "vitest";
import { ReceiptHashError } from "../../src/core/errors.ts";
import { serveTasks, WorkerPool } from "../../src/core/worker-pool.ts";

function createHandler(threadName) {
  let factor = 1;
  return {
    setUp(setup) {
      factor = setup;
    },
    async run(task) {
      if (task < 0) throw new ReceiptHashError("invalid-json", "negative task", { offset: -task });
      return [threadName, task * factor];
    },
  };
}

function startChannelWorker(onMessage) {
  const { port1, port2 } = new MessageChannel();
  port1.on("message", onMessage);
  port2.on(
    "message",
    serveTasks(createHandler("worker"), (response) => port2.postMessage(response)),
  );
  return { postMessage: (message) => port1.postMessage(message), terminate: () => port1.close() };
}

async function createStartedPool(options) {
  const pool = new WorkerPool({
    startWorker: startChannelWorker,
    workerCount: 1,
    handler: createHandler("local"),
    ...options,
  });
  pool.broadcast(10);
  pool.start();
  await pool.waitForCapacity();
  return pool;
}

describe("WorkerPool", () => {
  test("fills a worker's queue, then uses the calling thread, and orders setups with tasks", async () => {
    const pool = await createStartedPool({ queueDepth: 2 });
    const first = pool.run(1);
    pool.broadcast(100);
    expect(await Promise.all([first, pool.run(2), pool.run(3)])).toEqual([
      ["worker", 10],
      ["worker", 200],
      ["local", 300],
    ]);
    await pool.close();
  });

  test("keeps the calling thread free, and applies backpressure, without usesCallingThread", async () => {
    const pool = await createStartedPool({ usesCallingThread: false, queueDepth: 1 });
    const onResult = vi.fn();
    const results = [1, 2].map((task) => pool.run(task).then(onResult));
    await pool.waitForCapacity();
    await Promise.all(results);
    expect(onResult.mock.calls).toEqual([[["worker", 10]], [["worker", 20]]]);
    await pool.close();
  });

  test("falls back to the calling thread if the starter throws", async () => {
    const startWorker = vi.fn().mockRejectedValue(new Error("ERR_ACCESS_DENIED"));
    const pool = await createStartedPool({ startWorker, usesCallingThread: false });
    expect(await pool.run(1)).toEqual(["local", 10]);
  });

  test("keeps the code and offset of a task's error, and continues", async () => {
    const pool = await createStartedPool({});
    await expect(pool.run(-7)).rejects.toMatchObject({ name: "ReceiptHashError", code: "invalid-json", offset: 7 });
    expect(await pool.run(1)).toEqual(["worker", 10]);
    await pool.close();
  });

  test("rejects pending and later tasks when a worker crashes", async () => {
    const startWorker = (_onMessage, onError) => ({
      postMessage: (request) => "task" in request && setImmediate(onError, new Error("out of memory")),
      terminate() {},
    });
    const pool = await createStartedPool({ startWorker });
    for (const task of [1, 2]) await expect(pool.run(task)).rejects.toThrow("a worker thread failed: out of memory");
  });
});
