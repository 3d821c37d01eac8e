// Times contenders in interleaved rounds, after checking that each returns the expected result.
import { Bench } from "tinybench";

type Contender = () => unknown;

export interface Comparison {
  name: string;
  /** The size of the input, for the speed. */
  bytes: number;
  /** From the `js` engine. */
  expected: unknown;
  ours: Contender;
  peers: Record<string, Contender>;
}

export interface BenchmarkGroup {
  title: string;
  /** The ratios to reach, in words. */
  target: string;
  createComparisons(): Iterable<Comparison> | Promise<Iterable<Comparison>>;
}

export interface ComparisonResult {
  name: string;
  /** In MB/s. */
  ours: number;
  peer: number;
  peerName: string;
  ratio: number;
}

const ROUNDS = 7;
const ROUND_MS = 40;
/** Short calls are timed in batches of about this many bytes, since the clock costs as much as they do. */
const BATCH_BYTES = 32768;

export function computeMedian(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function computeGeometricMean(values: number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

/** The speed of one round, in MB/s. */
async function measureRound(contender: Contender, bytes: number, isAsync: boolean): Promise<number> {
  const callCount = Math.ceil(BATCH_BYTES / bytes);
  const runBatch = (): void => {
    for (let call = 0; call < callCount; call++) contender();
  };
  const runAsyncBatch = async (): Promise<void> => {
    for (let call = 0; call < callCount; call++) await contender();
  };
  const bench = new Bench({ time: ROUND_MS, iterations: 1, warmup: false, throws: true });
  const [{ result }] = await bench.add("round", isAsync ? runAsyncBatch : runBatch, { async: isAsync }).run();
  if (result.state !== "completed") throw new Error("A round did not complete");
  return (callCount * bytes) / result.latency.mean / 1000;
}

export async function runComparison({ name, bytes, expected, ours, peers }: Comparison): Promise<ComparisonResult> {
  const entries = [];
  for (const [label, contender] of Object.entries({ ours, ...peers })) {
    const output = contender();
    if ((await output) !== expected) throw new Error(`${name}: ${label} gives ${await output}, not ${expected}`);
    entries.push({ label, contender, isAsync: output instanceof Promise, speeds: [] as number[] });
  }
  // The first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { contender, isAsync, speeds } of entries) {
      const speed = await measureRound(contender, bytes, isAsync);
      if (round > 0) speeds.push(speed);
    }
  }
  const [ourResult, ...others] = entries.map(({ label, speeds }) => ({ label, speed: computeMedian(speeds) }));
  const [fastestPeer] = others.sort((a, b) => b.speed - a.speed);
  return {
    name,
    ours: ourResult.speed,
    peer: fastestPeer.speed,
    peerName: fastestPeer.label,
    ratio: ourResult.speed / fastestPeer.speed,
  };
}
