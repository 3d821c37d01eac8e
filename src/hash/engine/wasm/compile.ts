// Compiles the kernels at first use.
import { compile } from "#wasm";

/** The compiled module, or the compilation error. */
let compiled: { module?: WebAssembly.Module; failure?: unknown } | undefined;

function compileOnce(): NonNullable<typeof compiled> {
  try {
    compiled ??= { module: compile() };
  } catch (failure) {
    compiled = { failure };
  }
  return compiled;
}

export function hasWasm(): boolean {
  return compileOnce().module !== undefined;
}

export function getWasmFailure(): unknown {
  return compileOnce().failure;
}

/** Only call this if `hasWasm()`. */
export function getKernelModule(): WebAssembly.Module {
  return compileOnce().module as WebAssembly.Module;
}
