// Times whole processes, interleaved, and reads their peak memory.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { computeMedian } from "../compare.ts";
import { writeChunks } from "./files.ts";

export const CLI = resolve("dist/cli.cjs");

const { values } = parseArgs({ options: { only: { type: "string", default: "" }, keep: { type: "string" } } });
const directory = values.keep ?? mkdtempSync(join(tmpdir(), "receipt-hash-bench-"));
mkdirSync(directory, { recursive: true });

/** Returns a path in a temporary directory, or in that of `--keep DIRECTORY`, which is kept for profiling. */
export const resolveBenchPath = (name: string): string => join(directory, name);

/** Node's arguments, and the exit status to expect if that is not 0. */
export type BenchCommand = string[] | { args: string[]; status?: number; program?: string };

export function runCommand(command: BenchCommand): { ms: number; output: string } {
  const {
    args,
    status: expected = 0,
    program = process.execPath,
  } = Array.isArray(command) ? { args: command } : command;
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, { maxBuffer: 2 ** 28 });
  const ms = performance.now() - start;
  if (status !== expected)
    throw new Error(`${program} ${args.join(" ")} ended with ${status}: ${stderr}${stdout.subarray(-500)}`);
  return { ms, output: stdout.toString() };
}

/** The median time of each command, in milliseconds. */
export function timeInterleaved(rounds: number, ...commands: BenchCommand[]): number[] {
  const times = Array.from({ length: rounds }, () => commands.map((command) => runCommand(command).ms));
  return commands.map((_, index) => computeMedian(times.map((round) => round[index])));
}

export function measureTimeAndMemory(args: string[]): string {
  const onExit = `process.on("exit", () => require("fs").writeFileSync(${JSON.stringify(resolveBenchPath("peak"))}, String(process.resourceUsage().maxRSS)))`;
  const { ms } = runCommand(["--require", writeChunks(resolveBenchPath("peak.cjs"), [onExit]), ...args]);
  return `${(ms / 1000).toFixed(2)} s, peak ${(Number(readFileSync(resolveBenchPath("peak"), "utf8")) / 1024).toFixed(0)} MiB`;
}

export const formatRatio = (a: number, b: number): string =>
  `${(a / b).toFixed(2)}× (${a.toFixed(1)} ms / ${b.toFixed(1)} ms)`;

/** Runs and prints the measurements whose titles match `--only`. */
export async function runMeasurements(measurements: Record<string, () => string | Promise<string>>): Promise<void> {
  try {
    for (const [title, measure] of Object.entries(measurements))
      if (new RegExp(values.only, "i").test(title)) console.log(`${title}\n  ${await measure()}`);
  } finally {
    if (values.keep === undefined) rmSync(directory, { recursive: true });
  }
}
