// What SHA-256 and SHA-512 have in common (FIPS 180-4).

export const STATE_VARIABLES = [..."abcdefgh"];

/** Round t, given its word plus its constant, and the two functions Σ. Renaming the eight variables replaces moving them. */
export function generateSha2Round(
  t: number,
  word: string,
  sum0: (a: string) => string,
  sum1: (e: string) => string,
): string {
  const [a, b, c, d, e, f, g, h] = STATE_VARIABLES.map((_, i) => STATE_VARIABLES[(i - t) & 7]);
  return `
    ${h} += ${word};
    ${h} += ${g} ^ (${e} & (${f} ^ ${g}));
    ${h} += ${sum1(e)};
    ${d} += ${h};
    ${h} += ${b} ^ ((${a} ^ ${b}) & (${b} ^ ${c}));
    ${h} += ${sum0(a)};`;
}

/** The constants (sections 4.2 and 5.3): the first `bits` bits of the fractional part of a root of each of the first primes. */
export function computeRootFractions(count: number, degree: bigint, bits: number): bigint[] {
  const primes: bigint[] = [];
  for (let n = 2n; primes.length < count; n++) if (primes.every((prime) => n % prime)) primes.push(n);
  return primes.map((prime) => {
    let root = 0n;
    for (let bit = 1n << BigInt(bits + 8); bit; bit >>= 1n) {
      if ((root | bit) ** degree <= prime << (BigInt(bits) * degree)) root |= bit;
    }
    return BigInt.asUintN(bits, root);
  });
}
