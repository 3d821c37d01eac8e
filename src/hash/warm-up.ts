// The public hashing functions. On Workers each runs once at module scope, so that V8 compiles it there: that saves the
// first request another millisecond (see engine/warm-up.ts). The annotations let a bundler drop the unused ones.
import { hashStream as coldHashStream } from "./any-content.ts";
import { isWorkersRuntime } from "./engine/host.ts";
import { hash as coldHash, hashValue as coldHashValue } from "./hash.ts";
import { createHasher as coldCreateHasher } from "./hasher.ts";

async function* generateSample(): AsyncGenerator<Uint8Array> {
  yield Uint8Array.of(49);
}

function warmUpFunction<Callee>(callee: Callee, callWithSample: () => unknown): Callee {
  if (isWorkersRuntime()) callWithSample();
  return callee;
}

export const hash = /* @__PURE__ */ warmUpFunction(coldHash, () => [coldHash("1", "text"), coldHash("1", "json")]);
export const hashValue = /* @__PURE__ */ warmUpFunction(coldHashValue, () => coldHashValue(1));
export const hashStream = /* @__PURE__ */ warmUpFunction(coldHashStream, () =>
  coldHashStream(generateSample(), "text"),
);
export const createHasher = /* @__PURE__ */ warmUpFunction(coldCreateHasher, () =>
  coldCreateHasher("text").update("1").digest(),
);
