// Buffers the canonical text of a record, on either engine.
import { ByteCollector } from "../../core/stage.ts";
import { parseValidatedJson } from "../json/parse.ts";
import type { CanonicalText } from "../json/query.ts";
import type { JsonValue } from "../json/values.ts";
import { shouldUseWasm } from "./dispatch.ts";
import type { Engine } from "./engines.ts";
import { withWasmText } from "./wasm/canonical-text.ts";

/** Matches no query, so callers parse the whole text. */
class JsCanonicalText extends ByteCollector implements CanonicalText {
  private concatenated: Uint8Array | undefined;

  parse(): JsonValue {
    return parseValidatedJson(this.getBytes());
  }

  findFirstDifference(other: Uint8Array): number | undefined {
    const bytes = this.getBytes();
    let offset = 0;
    while (offset < bytes.length && bytes[offset] === other[offset]) offset++;
    return offset === bytes.length && offset === other.length ? undefined : offset;
  }

  project(): undefined {}

  omitMembers(): never {
    throw new Error("omitMembers requires a projection");
  }

  private getBytes(): Uint8Array {
    this.concatenated ??= this.takeBytes();
    return this.concatenated;
  }
}

/** Calls `callback` with an empty text, which is valid until it returns. Not reentrant. */
export function withCanonicalText<Result>(engine: Engine, callback: (text: CanonicalText) => Result): Result {
  return shouldUseWasm(engine) ? withWasmText(callback) : callback(new JsCanonicalText());
}
