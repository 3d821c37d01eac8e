import { createInvalidArgumentError, formatChoices, ReceiptHashError } from "../../core/errors.ts";
import { getWasmFailure, hasWasm } from "./wasm/compile.ts";

export const ENGINES = ["auto", "wasm", "js"] as const;
export type Engine = (typeof ENGINES)[number];

export function checkEngine(engine: Engine = "auto"): Engine {
  if (engine === "auto" || engine === "js") return engine;
  if (engine !== "wasm") throw createInvalidArgumentError(`the engine must be ${formatChoices(ENGINES)}`);
  if (hasWasm()) return engine;
  const reason = 'this runtime forbids WebAssembly or lacks its SIMD instructions; use the engine "auto" or "js"';
  throw new ReceiptHashError("wasm-unavailable", reason, {}, { cause: getWasmFailure() });
}
