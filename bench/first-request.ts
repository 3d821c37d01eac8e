// npm run bench:first-request
// The CPU time of a fresh workerd's first request that hashes 2 kB, above that of a Worker that hashes nothing.
// It needs Linux, and what `npm run test:runtimes` needs.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Project } from "../test/runtimes/harness.ts";
import { startWorkerd, type Workerd } from "../test/runtimes/workerd.ts";
import { computeMedian } from "./compare.ts";
import { generateProse } from "./prose.ts";

const ROUNDS = 7;
/** Time for background threads to become idle before each reading. */
const SETTLE_MS = 40;

const BODY = JSON.stringify({ score: 0.25, en: generateProse("Spanish", 1000), ja: generateProse("Japanese", 300) });
/** For each call: the code under test, and the code that only reads the request in the same way. */
const CALLS = {
  "hash, text": ['hash(await request.text(), "text")', "await request.text()"],
  "hash, json": ['hash(await request.text(), "json")', "await request.text()"],
  hashValue: ["hashValue(await request.json())", "typeof await request.json()"],
  hashStream: ['await hashStream(request.body, "text")', "await request.text()"],
};

/** The CPU time of all threads, in milliseconds. */
async function readCpuTime({ pid }: Workerd): Promise<number> {
  await setTimeout(SETTLE_MS);
  const readThreadTime = (id: string): number =>
    Number.parseFloat(readFileSync(`/proc/${pid}/task/${id}/schedstat`, "utf8"));
  return readdirSync(`/proc/${pid}/task`).reduce((sum, id) => sum + readThreadTime(id), 0) / 1e6;
}

async function measureFirstRequest(stopped: Workerd, path: string): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const worker = await stopped.restart();
    const start = await readCpuTime(worker);
    const response = await fetch(`${worker.url}/${path}`, { method: "POST", body: BODY });
    const text = await response.text();
    times.push((await readCpuTime(worker)) - start);
    await worker.stop();
    if (!response.ok) throw new Error(`${path}: status ${response.status}: ${text}`);
  }
  return computeMedian(times);
}

/** Returns the time for each call. `variant` is an index into the entries of CALLS. */
async function measureCalls(variant: number, flags: string[]): Promise<number[]> {
  const handlers = Object.values(CALLS).map((code) => `async (request) => ${code[variant]}`);
  const script = `import { hash, hashStream, hashValue } from "receipt-hash";
    const handlers = [${handlers}];
    export default { fetch: async (request) => new Response(await handlers[request.url.at(-1)](request)) };`;
  const worker = await startWorkerd(project, [project.write("worker.js", script)], { flags });
  await worker.stop();
  const times: number[] = [];
  for (const index of handlers.keys()) times.push(await measureFirstRequest(worker, String(index)));
  return times;
}

const project = new Project();
try {
  for (const flags of [[], ["nodejs_compat"]]) {
    const [ours, empty] = [await measureCalls(0, flags), await measureCalls(1, flags)];
    console.log(`\n${flags[0] ?? "plain workerd"} (target: at most 2 ms more)`);
    Object.keys(CALLS).forEach((name, index) => {
      console.log(
        `  ${name.padEnd(12)}${(ours[index] - empty[index]).toFixed(2)} ms more than ${empty[index].toFixed(2)} ms`,
      );
    });
  }
} finally {
  project.remove();
}
