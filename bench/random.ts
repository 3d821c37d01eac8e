/** A seeded generator (xorshift32), so that every run measures the same inputs. */
export class Random {
  private state: number;

  constructor(seed = 1) {
    this.state = Math.imul(seed, 0x9e3779b1) || 1;
  }

  nextUint32(): number {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return this.state >>> 0;
  }

  /** From 0 up to 1, with all 53 bits in use. */
  nextFraction(): number {
    return ((this.nextUint32() >>> 5) * 2 ** 26 + (this.nextUint32() >>> 6)) / 2 ** 53;
  }

  nextInteger(min: number, max: number): number {
    return min + Math.floor(this.nextFraction() * (max - min + 1));
  }

  nextBoolean(probability: number): boolean {
    return this.nextFraction() < probability;
  }

  pick<Item>(items: ArrayLike<Item>): Item {
    return items[this.nextInteger(0, items.length - 1)];
  }

  nextHex(length: number): string {
    return Array.from({ length }, () => this.pick("0123456789abcdef")).join("");
  }

  nextBytes(length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(
      Uint32Array.from({ length: Math.ceil(length / 4) }, () => this.nextUint32()).buffer,
      0,
      length,
    );
  }
}
