// A single-producer, single-consumer byte queue in shared memory. Each side blocks when it must wait, since a
// pipeline cannot pause in the middle of a write.

const SLOT_COUNT = 8;
const SLOT_SIZE = 512 * 1024;

// The words before the slots: two counts of slots, which only grow, and then the length of each slot.
const WRITE_COUNT = 0;
const READ_COUNT = 1;
const LENGTHS = 2;
const HEADER_SIZE = 64;

export class RingBuffer {
  readonly memory: SharedArrayBuffer;
  private readonly words: Int32Array;
  /** The writer's offset in its slot. */
  private length = 0;

  constructor(memory = new SharedArrayBuffer(HEADER_SIZE + SLOT_COUNT * SLOT_SIZE)) {
    this.memory = memory;
    this.words = new Int32Array(memory, 0, LENGTHS + SLOT_COUNT);
  }

  write(chunk: Uint8Array, isLast: boolean): void {
    for (let offset = 0; offset < chunk.length; ) {
      const part = chunk.subarray(offset, offset + SLOT_SIZE - this.length);
      // `set` copies to shared memory a byte at a time unless both sides are aligned. `fill` is a plain copy.
      this.getSlot(this.words[WRITE_COUNT]).fill(part, this.length, this.length + part.length);
      this.length += part.length;
      offset += part.length;
      if (this.length === SLOT_SIZE) this.publishSlot();
    }
    if (isLast) this.publishSlot();
  }

  /** Yields each slot, valid until the next iteration. The first that is not full is the last. */
  *read(): Generator<Uint8Array> {
    for (let count = 0, length = SLOT_SIZE; length === SLOT_SIZE; count++) {
      this.waitWhile(WRITE_COUNT, count);
      length = this.words[LENGTHS + (count % SLOT_COUNT)];
      yield this.getSlot(count).subarray(0, length);
      this.storeAndNotify(READ_COUNT, count + 1);
    }
  }

  private getSlot(count: number): Buffer {
    return Buffer.from(this.memory, HEADER_SIZE + (count % SLOT_COUNT) * SLOT_SIZE, SLOT_SIZE);
  }

  /** Gives the reader the current slot, and waits until the next is free. */
  private publishSlot(): void {
    const count = this.words[WRITE_COUNT];
    this.words[LENGTHS + (count % SLOT_COUNT)] = this.length;
    this.length = 0;
    this.storeAndNotify(WRITE_COUNT, count + 1);
    this.waitWhile(READ_COUNT, count + 1 - SLOT_COUNT);
  }

  private storeAndNotify(word: number, value: number): void {
    Atomics.store(this.words, word, value);
    Atomics.notify(this.words, word);
  }

  private waitWhile(word: number, value: number): void {
    // The notification of an earlier change can arrive late, so a wake-up may be spurious.
    while (Atomics.load(this.words, word) === value) Atomics.wait(this.words, word, value);
  }
}
