import { WINDOW_SIZE } from "../../../core/abi.ts";
import { encodeUtf8Into } from "../../../core/bytes.ts";
import type { Content } from "../../../core/stage.ts";
import { DERIVED_KEY_BYTES, deriveKeyInJs, type Hkdf } from "../hkdf.ts";
import { getSharedInstance } from "./session.ts";

const MAX_BYTES_PER_CODE_UNIT = 3;

/** Returns the number of bytes written. */
function writeContent(content: Content, window: Uint8Array, offset: number): number {
  if (typeof content !== "string") {
    window.set(content, offset);
    return content.length;
  }
  // Ids and labels are short and nearly always ASCII, for which this loop is faster than an encoder call.
  for (let index = 0; index < content.length; index++) {
    const codeUnit = content.charCodeAt(index);
    if (codeUnit >= 0x80) return encodeUtf8Into(content, window.subarray(offset)).written;
    window[offset + index] = codeUnit;
  }
  return content.length;
}

export const deriveKeyInWasm: Hkdf = (salt, keyMaterial, info) => {
  const fitsWindow = MAX_BYTES_PER_CODE_UNIT * (salt.length + keyMaterial.length + info.length) <= WINDOW_SIZE;
  if (!fitsWindow) return deriveKeyInJs(salt, keyMaterial, info);
  const { kernels, views, scratch } = getSharedInstance();
  const saltLength = writeContent(salt, views.window, 0);
  const materialLength = writeContent(keyMaterial, views.window, saltLength);
  kernels.deriveKey(saltLength, materialLength, writeContent(info, views.window, saltLength + materialLength));
  return views.bytes.slice(scratch, scratch + DERIVED_KEY_BYTES);
};
