// Allocates short-lived byte arrays from shared buffers. A buffer for each would add a tenth to an audit of envelopes.

const SLAB_BYTES = 64 * 1024;
const MAX_SLICE_BYTES = SLAB_BYTES / 8;

let slab = /* @__PURE__ */ new ArrayBuffer(0);
let slabOffset = 0;

/** The result may share its buffer with other data, so it must not be given to a user. */
export function allocateBytes(length: number): Uint8Array<ArrayBuffer> {
  if (length > MAX_SLICE_BYTES) return new Uint8Array(length);
  if (slabOffset + length > slab.byteLength) {
    slab = new ArrayBuffer(SLAB_BYTES);
    slabOffset = 0;
  }
  slabOffset += length;
  return new Uint8Array(slab, slabOffset - length, length);
}
