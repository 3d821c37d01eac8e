import { expect, test } from "vitest";
import { Random } from "../../../bench/random.ts";
import { SubtleSha256 } from "../../../src/hash/engine/async-sha256.ts";
import { createPortableSha256 } from "../../../src/hash/engine/dispatch.ts";
import { computeSha256, splitIntoChunks } from "../../support/common.ts";

test.each(["js", "wasm"])("SHA-256 on %s matches node:crypto at every length around the padding", (engine) => {
  const random = new Random();
  for (let length = 0; length < 260; length++) {
    const bytes = random.nextBytes(length);
    const sha256 = createPortableSha256(engine);
    for (const chunk of splitIntoChunks(bytes, [random.nextInteger(1, 130)])) sha256.write(chunk, false);
    sha256.write(new Uint8Array(0), true);
    expect(`sha256:${sha256.hex}`).toBe(computeSha256(bytes));
  }
});

test.each([true, false])("WebCrypto's buffer overflows into the fallback, with backpressure: %s", async (waits) => {
  const bytes = new Random().nextBytes(34e6);
  const sha256 = new SubtleSha256(createPortableSha256("wasm"));
  for (const chunk of splitIntoChunks(bytes, [99_999])) {
    sha256.write(chunk, false);
    chunk.fill(0);
    if (waits) await sha256.drained;
  }
  sha256.write(new Uint8Array(0), true);
  expect(`sha256:${await sha256.hex}`).toBe(computeSha256(bytes));
});
