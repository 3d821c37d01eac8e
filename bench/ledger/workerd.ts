// The ledger on a Durable Object's SQLite, against the same steps by hand with WebCrypto and no storage.
import { Project } from "../../test/runtimes/harness.ts";
import { startWorkerd } from "../../test/runtimes/workerd.ts";
import { type Contender, compareRates } from "./timing.ts";

/** A Worker's own clock stands still while it computes, so each round is a fixed count, timed from outside. */
export async function measureInWorkerd(length: number, count: number): Promise<number[]> {
  const project = new Project();
  project.add("worker.js", "bench/ledger/worker.ts");
  const settings = 'bindings = [(name = "TIMED", durableObjectNamespace = "Timed")]';
  const worker = await startWorkerd(project, ["worker.js"], { settings, durableClass: "Timed" });
  const createContender =
    (contender: string): Contender =>
    async () => {
      const start = performance.now();
      const response = await fetch(worker.url, { method: "POST", body: JSON.stringify({ contender, count, length }) });
      if (!response.ok) throw new Error(await response.text());
      return (1000 * count) / (performance.now() - start);
    };
  try {
    return await compareRates(createContender("ours"), createContender("peer"));
  } finally {
    await worker.stop();
    project.remove();
  }
}
