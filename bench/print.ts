import { type BenchmarkGroup, type ComparisonResult, computeGeometricMean, runComparison } from "./compare.ts";

export function printResults(title: string, target: string, results: ComparisonResult[]): void {
  if (!results.length) return;
  const formatSpeed = (value: number): string => `${value.toFixed(value < 10 ? 1 : 0).padStart(5)} MB/s`;
  const ratios = results.map(({ ratio }) => ratio);
  console.log(
    `\n${title}: mean ${computeGeometricMean(ratios).toFixed(2)}×, lowest ${Math.min(...ratios).toFixed(2)}× (target: ${target})`,
  );
  for (const { name, ours, peer, peerName, ratio } of results) {
    console.log(
      `  ${name.padEnd(32)}${ratio.toFixed(2).padStart(6)}×  ${formatSpeed(ours)} against ${formatSpeed(peer)}  ${peerName}`,
    );
  }
}

export async function runAndPrintGroup({
  title,
  target,
  createComparisons,
}: BenchmarkGroup): Promise<ComparisonResult[]> {
  const results: ComparisonResult[] = [];
  for (const comparison of await createComparisons()) results.push(await runComparison(comparison));
  printResults(title, target, results);
  return results;
}
