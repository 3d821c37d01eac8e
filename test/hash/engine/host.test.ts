import { afterEach, expect, test, vi } from "vitest";
import { computeSha256, ENGINES } from "../../support/common.ts";

afterEach(() => vi.restoreAllMocks());

test("hashing runs without node:crypto where getBuiltinModule throws", async () => {
  vi.resetModules();
  const { hash, hashStream } = await import("../../../src/index.ts");
  const stub = vi.spyOn(process, "getBuiltinModule").mockImplementation(() => {
    throw new Error("A Node.js API is used which is not supported in the Edge Runtime");
  });
  for (const engine of ENGINES) expect(hash("abc", "text", { engine })).toBe(computeSha256("abc"));
  expect(await hashStream(new Blob(["abc".repeat(9000)]), "text")).toBe(computeSha256("abc".repeat(9000)));
  expect(stub).toHaveBeenCalledOnce();
});
