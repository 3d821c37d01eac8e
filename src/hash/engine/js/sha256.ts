// SHA-256 (FIPS 180-4) with an exportable state, which no library offers through a public interface.
import { SHA256_BLOCK_SIZE as BLOCK_SIZE, type PortableSha256, type Sha256State } from "../sha256.ts";

/** The first 32 bits of the fractional part of a root of each of the first primes (sections 4.2.2 and 5.3.3). */
function computeRootFractions(count: number, root: (prime: number) => number): Int32Array {
  const primes: number[] = [];
  for (let candidate = 2; primes.length < count; candidate++)
    if (primes.every((prime) => candidate % prime)) primes.push(candidate);
  return Int32Array.from(primes, (prime) => (root(prime) % 1) * 2 ** 32);
}

const INITIAL_WORDS = /* @__PURE__ */ computeRootFractions(8, (prime) => Math.sqrt(prime));
const ROUND_CONSTANTS = /* @__PURE__ */ computeRootFractions(64, (prime) => Math.cbrt(prime));
const schedule = /* @__PURE__ */ new Int32Array(64);

const rotateRight = (word: number, count: number): number => (word >>> count) | (word << (32 - count));

/** Section 6.2.2. */
function compressBlock(words: Int32Array, bytes: Uint8Array, offset: number): void {
  for (let t = 0; t < 16; t++, offset += 4)
    schedule[t] = (bytes[offset] << 24) | (bytes[offset + 1] << 16) | (bytes[offset + 2] << 8) | bytes[offset + 3];
  for (let t = 16; t < 64; t++) {
    const x = schedule[t - 15];
    const y = schedule[t - 2];
    const sigma0 = rotateRight(x, 7) ^ rotateRight(x, 18) ^ (x >>> 3);
    const sigma1 = rotateRight(y, 17) ^ rotateRight(y, 19) ^ (y >>> 10);
    schedule[t] = sigma1 + schedule[t - 7] + sigma0 + schedule[t - 16];
  }
  let { 0: a, 1: b, 2: c, 3: d, 4: e, 5: f, 6: g, 7: h } = words;
  for (let t = 0; t < 64; t++) {
    const sum1 = rotateRight(e, 6) ^ rotateRight(e, 11) ^ rotateRight(e, 25);
    const sum0 = rotateRight(a, 2) ^ rotateRight(a, 13) ^ rotateRight(a, 22);
    const t1 = (h + sum1 + (g ^ (e & (f ^ g))) + ROUND_CONSTANTS[t] + schedule[t]) | 0;
    const t2 = (sum0 + (b ^ ((a ^ b) & (b ^ c)))) | 0;
    h = g;
    g = f;
    f = e;
    e = (d + t1) | 0;
    d = c;
    c = b;
    b = a;
    a = (t1 + t2) | 0;
  }
  const increments = [a, b, c, d, e, f, g, h];
  for (let index = 0; index < 8; index++) words[index] += increments[index];
}

export class JsSha256 implements PortableSha256 {
  hex = "";
  private readonly words = INITIAL_WORDS.slice();
  private readonly block = new Uint8Array(BLOCK_SIZE);
  private totalBytes = 0;

  write(chunk: Uint8Array, isLast: boolean): void {
    const { words, block } = this;
    let blockLength = this.totalBytes % BLOCK_SIZE;
    this.totalBytes += chunk.length;
    for (let offset = 0; offset < chunk.length; ) {
      if (blockLength === 0 && offset + BLOCK_SIZE <= chunk.length) {
        compressBlock(words, chunk, offset);
        offset += BLOCK_SIZE;
        continue;
      }
      block[blockLength] = chunk[offset++];
      blockLength = (blockLength + 1) % BLOCK_SIZE;
      if (blockLength === 0) compressBlock(words, block, 0);
    }
    if (!isLast) return;

    // The padding is the byte 0x80, zeros, and the length in bits as 64 bits (section 5.1.1).
    block.fill(0, blockLength)[blockLength] = 0x80;
    if (blockLength >= BLOCK_SIZE - 8) {
      compressBlock(words, block, 0);
      block.fill(0);
    }
    for (let index = BLOCK_SIZE - 1, bits = 8 * this.totalBytes; bits > 0; bits = Math.floor(bits / 256))
      block[index--] = bits % 256;
    compressBlock(words, block, 0);
    this.hex = words.reduce((hex, word) => hex + (word >>> 0).toString(16).padStart(8, "0"), "");
  }

  exportState(): Sha256State {
    const { totalBytes } = this;
    return { words: this.words.slice(), totalBytes, partialBlock: this.block.slice(0, totalBytes % BLOCK_SIZE) };
  }

  importState({ words, totalBytes, partialBlock }: Sha256State): void {
    this.words.set(words);
    this.block.set(partialBlock);
    this.totalBytes = totalBytes;
  }
}
