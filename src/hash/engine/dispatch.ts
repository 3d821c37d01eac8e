// Selects an implementation for the engine and the runtime. No selection may change a digest or an error.
import { DECODE_BASE64 } from "../../core/abi.ts";
import { type AsyncSha256, type Content, type Stage, TextCollector } from "../../core/stage.ts";
import { registerStringifier, stringifyInJs, writeValueInJs } from "../json/writer.ts";
import { DigestStreamSha256, SubtleSha256 } from "./async-sha256.ts";
import type { Engine } from "./engines.ts";
import { deriveKeyInJs, type Hkdf } from "./hkdf.ts";
import { getHostCapabilities } from "./host.ts";
import { HostBase64Decoder } from "./host-base64.ts";
import { JsPipeline } from "./js/pipeline.ts";
import { JsSha256 } from "./js/sha256.ts";
import { HostSha256, type PortableSha256, type Sha256, SizeDispatchedSha256 } from "./sha256.ts";
import { warmUpOnWorkers } from "./warm-up.ts";
import { hasWasm } from "./wasm/compile.ts";
import { deriveKeyInWasm } from "./wasm/hkdf.ts";
import { WasmPipeline } from "./wasm/pipeline.ts";
import { WasmSha256 } from "./wasm/sha256.ts";
import { writeValueInWasm } from "./wasm/value-writer.ts";
import type { WindowedPipeline } from "./windows.ts";

/** On Workers, node:crypto is slower than WebAssembly below this size. docs/benchmarks.md has the measurement. */
const MIN_WORKERS_CRYPTO_BYTES = 1536;

function initializeEngines(): boolean {
  registerStringifier(stringifyValue);
  return warmUpOnWorkers();
}

/**
 * The annotation lets a bundler drop the initialisation together with the engines. It also means that a bundler keeps
 * these side effects only as long as `shouldUseWasm` reads this constant.
 */
const isWarmedUp = /* @__PURE__ */ initializeEngines();

export function shouldUseWasm(engine: Engine): boolean {
  return engine !== "js" && (isWarmedUp || hasWasm());
}

/** Returns a pipeline that runs `steps` (see abi.ts) and writes to `sink`. If `steps` is 0, it accepts only bytes. */
export function createPipeline(steps: number, engine: Engine, sink: Stage): Stage<Content> {
  if (steps === 0) return sink as Stage<Content>;
  const pipeline = createEnginePipeline(steps, engine, sink);
  const nodeBuffer = steps === DECODE_BASE64 && engine === "auto" && getHostCapabilities().nodeBuffer;
  return nodeBuffer ? new HostBase64Decoder(nodeBuffer, pipeline, sink) : pipeline;
}

/** Like `createPipeline`, but without the host's base64 decoder. `steps` must not be 0. */
export function createEnginePipeline(steps: number, engine: Engine, sink: Stage): WindowedPipeline {
  return shouldUseWasm(engine) ? new WasmPipeline(steps, sink) : new JsPipeline(steps, sink);
}

/** Writes the canonical bytes of a JS value to `sink`. */
export function writeValue(value: unknown, steps: number, engine: Engine, sink: Stage): void {
  (shouldUseWasm(engine) ? writeValueInWasm : writeValueInJs)(value, steps, sink);
}

export function stringifyValue(value: unknown, steps: number, engine: Engine = "auto"): string {
  if (!shouldUseWasm(engine)) return stringifyInJs(value, steps);
  const collector = new TextCollector();
  writeValueInWasm(value, steps, collector);
  return collector.text;
}

export function getHkdf(engine: Engine): Hkdf {
  return shouldUseWasm(engine) ? deriveKeyInWasm : deriveKeyInJs;
}

/** SHA-256 without the host, which is also the fastest for one or two blocks. */
export function createPortableSha256(engine: Engine): PortableSha256 {
  return shouldUseWasm(engine) ? new WasmSha256() : new JsSha256();
}

export function createSha256(engine: Engine): Sha256 {
  const { nodeCrypto, DigestStream } = getHostCapabilities();
  if (engine !== "auto" || !nodeCrypto) return createPortableSha256(engine);
  if (!DigestStream) return new HostSha256(nodeCrypto);
  return new SizeDispatchedSha256((size) =>
    size < MIN_WORKERS_CRYPTO_BYTES ? createPortableSha256(engine) : new HostSha256(nodeCrypto),
  );
}

/** For asynchronous callers, which can also use a host's promise-based SHA-256. */
export function createAsyncSha256(engine: Engine): AsyncSha256 {
  const { nodeCrypto, DigestStream } = getHostCapabilities();
  if (engine !== "auto" || nodeCrypto) return createSha256(engine);
  if (DigestStream) return new DigestStreamSha256(() => new DigestStream("SHA-256"), createPortableSha256(engine));
  // A page that is not a secure context has no `subtle`.
  return globalThis.crypto?.subtle ? new SubtleSha256(createPortableSha256(engine)) : createPortableSha256(engine);
}
