// Cloudflare Workers limit each request's CPU time, and give module evaluation a separate, larger limit. So the kernels
// are instantiated, lazily compiled and given their Unicode tables there, which saves the first request 3 to 9 ms.
import { CANONICAL_JSON, CHECK_UTF8, NFC, UTF16_KEY_ORDER } from "../../core/abi.ts";
import { encodeUtf8 } from "../../core/bytes.ts";
import { getHostCapabilities, isWorkersRuntime } from "./host.ts";
import { HostSha256 } from "./sha256.ts";
import { hasWasm } from "./wasm/compile.ts";
import { deriveKeyInWasm } from "./wasm/hkdf.ts";
import { WasmPipeline } from "./wasm/pipeline.ts";
import { WasmSha256 } from "./wasm/sha256.ts";
import { writeValueInWasm } from "./wasm/value-writer.ts";

/** Returns whether the kernels are ready. On other runtimes it does nothing. */
export function warmUpOnWorkers(): boolean {
  if (!isWorkersRuntime() || !hasWasm()) return false;
  // The sample reaches the common kernel functions: marks, the row filter, escapes, numbers and unsorted keys.
  const message = {
    text: 'e\u0301 "😀"\n\u304b\u3099 ひらがなのぶんしょうです',
    score: [1, 0.1 + 0.2, 1e-7],
    done: true,
  };
  const value = [message, message];
  const text = JSON.stringify(value, null, 1);
  const jsonSteps = CHECK_UTF8 | CANONICAL_JSON | UTF16_KEY_ORDER;
  const { nodeCrypto } = getHostCapabilities();
  new WasmPipeline(CHECK_UTF8 | NFC, new WasmSha256()).write(text, true);
  new WasmPipeline(jsonSteps, nodeCrypto ? new HostSha256(nodeCrypto) : new WasmSha256()).write(encodeUtf8(text), true);
  writeValueInWasm(value, jsonSteps, new WasmSha256());
  deriveKeyInWasm("salt", "key", "info");
  return true;
}
