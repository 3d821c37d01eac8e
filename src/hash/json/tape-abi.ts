// The format of the tape that src/hash/engine/wasm/value-writer.ts writes and assembly/json/tape.ts renders as JSON text.
//
// Each instruction is one word: an opcode, flags, and an operand from OPERAND_SHIFT up. It fits 30 bits, so that V8 never
// boxes it.

/** Copies an entry of the token table. The operand is (entry offset << 8) | length. */
export const TOKEN = 0;
/** Escapes the next code units of the batch's text. The operand is (code unit count << 1) | isQuoted. */
export const TEXT = 1;
/** Writes the operand in decimal. */
export const INTEGER = 2;
/** Writes the batch's next double. */
export const DOUBLE = 3;
export const OPCODE_MASK = 3;

// A comma is written between an instruction that ends a value and one that starts a value or a member.
export const STARTS_VALUE = 4;
export const ENDS_VALUE = 8;
export const IS_VALUE = STARTS_VALUE | ENDS_VALUE;

export const OPERAND_SHIFT = 4;
export const MAX_OPERAND = 0x3ffffff;
/** The instructions in a batch. */
export const CAPACITY = 4096;
/** The code units of text in a batch. At three bytes each, they fit a window. */
export const MAX_TEXT_LENGTH = 10000;
export const MAX_TOKEN_LENGTH = 255;

// Byte offsets from HEAP.
export const INSTRUCTIONS = 0;
export const DOUBLES = INSTRUCTIONS + 4 * CAPACITY;
export const TOKENS = DOUBLES + 8 * CAPACITY;
/** At most 2^18, so that a TOKEN instruction fits 30 bits. */
export const TOKENS_SIZE = 0x40000;
export const OUTPUT = TOKENS + TOKENS_SIZE;
