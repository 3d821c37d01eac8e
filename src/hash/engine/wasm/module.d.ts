// The type of the loaders that scripts/kernels.ts generates. `imports` in package.json selects one per runtime.

/** Throws where the host forbids WebAssembly or lacks its SIMD instructions. */
export function compile(): WebAssembly.Module;
