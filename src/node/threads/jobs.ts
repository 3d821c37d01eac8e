// How many threads to use.
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { createInvalidArgumentError } from "../../core/errors.ts";

const MAX_JOB_COUNT = 256;

function readOptionalFile(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** The cores' worth of time that Linux control groups allow. Node 20 counts the host's cores, even in a container. */
export function readCpuQuota(read: (path: string) => string = readOptionalFile): number {
  const version1 = ["quota", "period"].map((name) => read(`/sys/fs/cgroup/cpu/cpu.cfs_${name}_us`).trim());
  const limits = [version1.join(" ")];
  // Under version 2, each ancestor group may set a limit too.
  const groups = (/^0::(.*)$/m.exec(read("/proc/self/cgroup"))?.[1] ?? "").split("/");
  for (; groups.length > 0; groups.pop()) limits.push(read(`/sys/fs/cgroup${groups.join("/")}/cpu.max`));
  const coreCount = limits.map((limit) => limit.split(" ").map(Number)).map(([quota, period]) => quota / period);
  return Math.ceil(Math.min(...coreCount.filter((count) => count > 0)));
}

let coreCount: number | undefined;

export function getUsableCoreCount(): number {
  coreCount ??= Math.min(availableParallelism(), readCpuQuota(), MAX_JOB_COUNT);
  return coreCount;
}

/** Threads beyond the cores would only take memory, so a larger number is lowered. Two are always allowed. */
export function checkJobs(jobs: number = getUsableCoreCount()): number {
  if (!Number.isInteger(jobs) || jobs < 1 || jobs > MAX_JOB_COUNT)
    throw createInvalidArgumentError(`jobs must be a whole number from 1 to ${MAX_JOB_COUNT}`);
  return Math.min(jobs, Math.max(getUsableCoreCount(), 2));
}
