// The SHA-256 message schedule (FIPS 180-4, section 6.2.2), four words at a time.

export function loadBigEndian(address: usize): v128 {
  const bytes = v128.load(address);
  return i8x16.shuffle(bytes, bytes, 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
}

/** There is no vector rotate, so each one is two shifts. */
function computeSigma0(x: v128): v128 {
  const right = v128.xor(v128.xor(i32x4.shr_u(x, 7), i32x4.shr_u(x, 18)), i32x4.shr_u(x, 3));
  return v128.xor(right, v128.xor(i32x4.shl(x, 25), i32x4.shl(x, 14)));
}

/** Takes two words, each duplicated, so that a 64-bit shift rotates them. The results are in lanes 0 and 2. */
function computeSigma1(doubled: v128): v128 {
  return v128.xor(v128.xor(i64x2.shr_u(doubled, 17), i64x2.shr_u(doubled, 19)), i32x4.shr_u(doubled, 10));
}

/** The four words that follow the sixteen given. The second pair depends on the first, hence two halves. */
export function computeNextWords(w0: v128, w1: v128, w2: v128, w3: v128): v128 {
  const back15 = v128.shuffle<u32>(w0, w1, 1, 2, 3, 4);
  const back7 = v128.shuffle<u32>(w2, w3, 1, 2, 3, 4);
  const partial = i32x4.add(i32x4.add(w0, back7), inline.always(computeSigma0(back15)));
  const low = inline.always(computeSigma1(v128.shuffle<u32>(w3, w3, 2, 2, 3, 3)));
  const first = i32x4.add(partial, v128.shuffle<u32>(low, low, 0, 2, 0, 2));
  const high = inline.always(computeSigma1(v128.shuffle<u32>(first, first, 0, 0, 1, 1)));
  const second = i32x4.add(partial, v128.shuffle<u32>(high, high, 0, 2, 0, 2));
  return v128.shuffle<u32>(first, second, 0, 1, 6, 7);
}
