import { defineConfig } from "vitest/config";

/** The suites that need more than Node and Python, each with its timeout in milliseconds. All other tests are `unit`. */
const SUITES = {
  conformance: 300_000,
  runtimes: 300_000,
  queue: 120_000,
  postgres: 120_000,
  s3: 300_000,
  interop: 300_000,
  limits: 600_000,
};

const defineSuite = (name: string, directory: string, testTimeout: number, exclude: string[] = []) => ({
  test: {
    name,
    include: [`${directory}/**/*.test.ts`],
    exclude: ["**/node_modules", ...exclude],
    testTimeout,
    hookTimeout: testTimeout,
  },
});

export default defineConfig({
  test: {
    projects: [
      defineSuite(
        "unit",
        "test",
        120_000,
        Object.keys(SUITES).map((name) => `test/${name}`),
      ),
      ...Object.entries(SUITES).map(([name, timeout]) => defineSuite(name, `test/${name}`, timeout)),
    ],
  },
});
