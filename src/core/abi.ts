// Numbers that TypeScript and the kernels must agree on. AssemblyScript compiles this file too, so it holds plain
// constants only.

/** The most input bytes that one kernel call takes: small enough for every stage's buffer to stay in cache. */
export const WINDOW_SIZE = 32768;

// The limits that the manual states.
export const MAX_NON_STARTERS = 1024;
export const MAX_DEPTH = 1000;
export const MAX_OPEN_KEYS = 10000000;

/** An incomplete JSON escape is invalid once this many bytes are available: the length of a surrogate pair. */
export const MAX_ESCAPE_LENGTH = 12;
/** No double needs more digits than this to be rounded correctly, given whether any later digit is non-zero. */
export const MAX_DIGITS = 800;

// A reference to spilled text: the marker, then the text's position and its length, each as little-endian digits of 6
// bits. Canonical text has no control characters, so the marker is unambiguous.
export const REFERENCE_MARKER = 2;
export const REFERENCE_DIGIT_BASE = 0x40;
export const REFERENCE_DIGITS = 8;
export const REFERENCE_LENGTH = 1 + 2 * REFERENCE_DIGITS;
/** Resolving a reference takes about as long as hashing this many bytes. */
export const MIN_SPILLED_VALUE_BYTES = 512;

// The steps of a pipeline, as bits. The low four select a Unicode form. In the Unicode tables the same bit marks a
// character whose Quick_Check value for that form is not Yes.
export const NFC = 1;
export const NFD = 2;
export const NFKC = 4;
export const NFKD = 8;
export const FORM_MASK = 15;
export const DECODE_BASE64 = 16;
export const CHECK_UTF8 = 32;
export const STRIP_CR = 64;
export const CANONICAL_JSON = 128;
export const UTF16_KEY_ORDER = 256;
export const KEEP_LONE_SURROGATES = 512;
export const ROUND_INTEGERS = 1024;
export const PYTHON_NUMBERS = 2048;

// The other flags of the Unicode tables.
export const COMBINES_BACKWARD = 16;
export const PRIMARY_COMPOSITE = 32;

// Fault codes. faults.ts maps each to an error code and a message.
export const BAD_UTF8 = 0;
export const UTF16_INPUT = 1;
export const BASE64_CHARACTER = 2;
export const BASE64_AFTER_PADDING = 3;
export const BASE64_PADDING = 4;
export const BASE64_LENGTH = 5;
export const BASE64_TRAILING_BITS = 6;
export const TOO_MANY_NON_STARTERS = 7;
export const EXPECTED_VALUE = 8;
export const EXPECTED_KEY = 9;
export const EXPECTED_COLON = 10;
export const EXPECTED_SEPARATOR = 11;
export const TRAILING_TEXT = 12;
export const UNEXPECTED_END = 13;
export const BAD_NUMBER = 14;
export const BAD_ESCAPE = 15;
export const CONTROL_CHARACTER = 16;
export const LONE_SURROGATE = 17;
export const DUPLICATE_KEY = 18;
export const NUMBER_OVERFLOW = 19;
export const UNSAFE_INTEGER = 20;
export const TOO_DEEP = 21;
export const TOO_MANY_KEYS = 22;
export const OUT_OF_MEMORY = 23;
