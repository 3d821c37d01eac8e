import { computeMedian } from "../compare.ts";

/** Seals for about `milliseconds`, and resolves to the receipts per second. */
export type Contender = (milliseconds: number) => Promise<number>;

/** With both cores busy, the compiler needs over a second to optimise the ledger. */
const WARM_UP_ROUND_COUNT = 3;
const ROUND_COUNT = 7;
const ROUND_MS = 400;

/** Each caller starts its next receipt when its last is done. */
export function createConcurrentContender(count: number, sealOne: () => unknown): Contender {
  return async (milliseconds) => {
    const start = performance.now();
    let sealedCount = 0;
    const call = async (): Promise<void> => {
      for (; performance.now() - start < milliseconds; sealedCount++) {
        const result = sealOne();
        if (result instanceof Promise) await result;
      }
    };
    await Promise.all(Array.from({ length: count }, call));
    return (1000 * sealedCount) / (performance.now() - start);
  };
}

/** The median rates of two interleaved contenders. */
export async function compareRates(ours: Contender, peer: Contender): Promise<[number, number]> {
  const speeds: [number[], number[]] = [[], []];
  for (let round = 0; round < WARM_UP_ROUND_COUNT + ROUND_COUNT; round++) {
    for (const [index, contender] of [ours, peer].entries()) speeds[index].push(await contender(ROUND_MS));
  }
  return [computeMedian(speeds[0].slice(-ROUND_COUNT)), computeMedian(speeds[1].slice(-ROUND_COUNT))];
}
