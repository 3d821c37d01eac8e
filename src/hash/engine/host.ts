// Detects runtime capabilities at first use, so that no runtime has to resolve an import that it lacks.
import type * as NodeBuffer from "node:buffer";
import type * as NodeCrypto from "node:crypto";

export interface DigestStream extends WritableStream<Uint8Array> {
  readonly digest: Promise<ArrayBuffer>;
}

interface HostCapabilities {
  /** On Node, Bun and Deno, and on Workers with Node compatibility. */
  nodeCrypto: typeof NodeCrypto | undefined;
  /** On Node alone, whose encoders are native, and whose base64 decoder host-base64.ts is tested against. */
  nodeBuffer: typeof NodeBuffer | undefined;
  /** On Workers. */
  DigestStream: (new (algorithm: string) => DigestStream) | undefined;
}

/** Node's one-byte encodings keep only the low byte of these. For a one-byte string, V8 answers without a scan. */
export const NON_LATIN1 = /[^\0-\xff]/;

let capabilities: HostCapabilities | undefined;

function findNodeCrypto(): typeof NodeCrypto | undefined {
  try {
    const nodeCrypto = globalThis.process?.getBuiltinModule?.("node:crypto");
    // Workers offer part of the module under some compatibility dates.
    return typeof nodeCrypto?.hash === "function" ? nodeCrypto : undefined;
  } catch {
    // In a Next.js edge route, `getBuiltinModule` is a stub that throws.
    return undefined;
  }
}

export function isWorkersRuntime(): boolean {
  return globalThis.navigator?.userAgent === "Cloudflare-Workers";
}

export function getHostCapabilities(): HostCapabilities {
  if (capabilities) return capabilities;
  const nodeCrypto = findNodeCrypto();
  const isWorkers = isWorkersRuntime();
  const isNode = nodeCrypto && !isWorkers && !("Bun" in globalThis || "Deno" in globalThis);
  capabilities = {
    nodeCrypto,
    nodeBuffer: isNode ? globalThis.process.getBuiltinModule("node:buffer") : undefined,
    // Node loads all of WebCrypto on the first access to `crypto`.
    DigestStream: isWorkers ? Reflect.get(crypto, "DigestStream") : undefined,
  };
  return capabilities;
}

/** Returns node:crypto except on Workers, where each call has a high fixed cost. */
export function getLowOverheadNodeCrypto(): typeof NodeCrypto | undefined {
  const { nodeCrypto, DigestStream } = getHostCapabilities();
  return DigestStream ? undefined : nodeCrypto;
}
