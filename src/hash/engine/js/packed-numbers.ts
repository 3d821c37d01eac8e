// Integers as base-32 varints in printable ASCII, which is smaller than an array literal and faster to load.

export const DIGIT_BITS = 5;
/** The character of the digit 0. A digit has BASE added to it if more of its number follow. */
export const ZERO_DIGIT = 0x3f;
const BASE = 1 << DIGIT_BITS;

/** Each number's lowest digit comes first. */
export function unpackNumbers(text: string): number[] {
  const numbers: number[] = [];
  for (let index = 0, value = 0, shift = 0; index < text.length; index++) {
    const digit = text.charCodeAt(index) - ZERO_DIGIT;
    value |= (digit % BASE) << shift;
    shift += DIGIT_BITS;
    if (digit >= BASE) continue;
    numbers.push(value);
    value = shift = 0;
  }
  return numbers;
}
