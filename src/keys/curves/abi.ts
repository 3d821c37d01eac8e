// Constants that tables.ts and assembly/curves/ share.

/** A field element is 20 signed limbs of 13 bits, each stored in 16 bits. */
export const LIMBS = 20;
export const LIMB_BITS = 13;
/** The number of field elements that one SIMD operation processes. */
export const LANES = 4;
/** The maximum number of signatures that share their field inversions. */
export const MAX_BATCH_SIZE = 128;
export const MAX_MESSAGE_BYTES = 65536;

/** A scalar is read as signed digits of this many bits. A wide table takes 1.9 MiB; a narrow one 110 KiB, and twice the time. */
export const WIDE_DIGIT_BITS = 11;
export const NARROW_DIGIT_BITS = 6;

/** Integers cross the WebAssembly boundary as this many little-endian bytes. */
export const INTEGER_SIZE = 32;
export const SIGNATURE_SIZE = 64;
