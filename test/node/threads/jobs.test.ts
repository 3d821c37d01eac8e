import { expect, test } from "vitest";
import { readCpuQuota } from "../../../src/node/threads/jobs.ts";

const V1 = "/sys/fs/cgroup/cpu/cpu.cfs";

test.each([
  [{}, Number.POSITIVE_INFINITY],
  [{ "/proc/self/cgroup": "0::/\n", "/sys/fs/cgroup/cpu.max": "max 100000\n" }, Number.POSITIVE_INFINITY],
  [{ "/proc/self/cgroup": "0::/\n", "/sys/fs/cgroup/cpu.max": "50000 100000\n" }, 1],
  [
    {
      "/proc/self/cgroup": "0::/a/b\n",
      "/sys/fs/cgroup/a/cpu.max": "250000 100000\n",
      "/sys/fs/cgroup/a/b/cpu.max": "800000 100000\n",
    },
    3,
  ],
  [{ [`${V1}_quota_us`]: "200000\n", [`${V1}_period_us`]: "100000\n" }, 2],
  [{ [`${V1}_quota_us`]: "-1\n", [`${V1}_period_us`]: "100000\n" }, Number.POSITIVE_INFINITY],
])("a container's CPU quota is read (%#)", (files, cores) =>
  expect(readCpuQuota((path) => files[path] ?? "")).toBe(cores),
);
