// Verifying in plain workerd, against the same steps by hand with WebCrypto.
import { Project } from "../../test/runtimes/harness.ts";
import { startWorkerd } from "../../test/runtimes/workerd.ts";
import { formatRatio } from "../commands/processes.ts";
import { type Contender, compareRates } from "../ledger/timing.ts";
import { type Exchange, KEYS } from "./archives.ts";

/** A Worker's own clock stands still while it computes, so it is timed from outside. */
export async function benchmarkWorkerd(records: Exchange[]): Promise<string> {
  const spki = KEYS.ed25519.publicKey.export({ type: "spki", format: "der" }).toString("base64");
  const body = Buffer.from([spki, ...records.map((record) => JSON.stringify(record))].join("\n"));
  const project = new Project();
  project.add("worker.js", "bench/verify/worker.ts");
  const worker = await startWorkerd(project, ["worker.js"], {});
  const createContender =
    (contender: string): Contender =>
    async () => {
      const start = performance.now();
      const response = await fetch(`${worker.url}?${contender}`, { method: "POST", body });
      if (!response.ok) throw new Error(await response.text());
      return performance.now() - start;
    };
  try {
    const [oursMs, peerMs] = await compareRates(createContender("ours"), createContender("peer"));
    return formatRatio(peerMs, oursMs);
  } finally {
    await worker.stop();
    project.remove();
  }
}
