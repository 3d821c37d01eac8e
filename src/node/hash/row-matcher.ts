// Drives assembly/rows.ts, which checks matching rows of JSON Lines several times faster than parsing them does.
import { WINDOW_SIZE } from "../../core/abi.ts";
import { catchValidationError } from "../../core/errors.ts";
import { canonicalizeText } from "../../hash/canonical.ts";
import type { HashConfig } from "../../hash/config.ts";
import { createSha256 } from "../../hash/engine/dispatch.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { getKernelModule } from "../../hash/engine/wasm/compile.ts";
import { KernelInstance } from "../../hash/engine/wasm/instance.ts";

/** The word indexes of `RowCursor`. */
const [ADDRESS, END, LINE, OUTPUT, PREFIX, PREFIX_LENGTH, PROFILES, PROFILES_END, MAX_KERNEL_HASH_BYTES] =
  Array(9).keys();

/** Exceeds what the JSON heap needs for one window. */
const HEAP_RESERVE_BYTES = 4 * 1024 * 1024;
const CURSOR_BYTES = 64;
const PROFILE_TABLE_BYTES = 4096;
export const MAX_MATCHED_BATCH_BYTES = 4 * 1024 * 1024;
/** The shortest row that can match, rounded down. */
const MIN_ROW_BYTES = 64;
/** The line number and the punctuation of a result line, or a vector's overrun. */
const MARGIN = 64;
/** Above this size, a call to node:crypto is faster than the kernel's SHA-256. */
const MIN_HOST_HASH_BYTES = 350;

let instance: KernelInstance | undefined;

/** For one batch. Only the newest instance is usable. */
export class RowMatcher {
  private readonly instance: KernelInstance;
  private readonly memory: Buffer;
  private readonly cursor: Uint32Array;
  private readonly rowsStart: number;
  private readonly outputStart: number;

  /** `linePrefix` precedes the line number in each result line. If it is empty, there are no such lines. */
  constructor(rows: Uint8Array, linePrefix: string, engine: Engine) {
    instance ??= new KernelInstance(getKernelModule());
    const { kernels, shaInput } = instance;
    const prefixLength = Buffer.byteLength(linePrefix);
    const cursorStart = kernels.HEAP.value + HEAP_RESERVE_BYTES;
    const profiles = cursorStart + CURSOR_BYTES;
    const prefix = profiles + PROFILE_TABLE_BYTES;
    this.rowsStart = prefix + prefixLength;
    this.outputStart = this.rowsStart + rows.length + MARGIN;
    const outputBytes =
      rows.length + WINDOW_SIZE + Math.ceil(rows.length / MIN_ROW_BYTES + 1) * (prefixLength + MARGIN);
    kernels.growMemory(BigInt(this.outputStart + outputBytes));

    this.instance = instance;
    this.memory = Buffer.from(instance.views.buffer);
    this.memory.write(linePrefix, prefix);
    this.memory.set(rows, this.rowsStart);
    const cursor = new Uint32Array(this.memory.buffer, cursorStart, CURSOR_BYTES / 4);
    cursor[END] = this.rowsStart + rows.length;
    cursor[PREFIX] = prefix;
    cursor[PREFIX_LENGTH] = prefixLength;
    cursor[PROFILES] = cursor[PROFILES_END] = profiles;
    cursor[MAX_KERNEL_HASH_BYTES] = MIN_HOST_HASH_BYTES;
    this.cursor = cursor;
    const write = (content: Uint8Array): void => {
      const sha256 = createSha256(engine);
      sha256.write(content, true);
      this.memory.write(sha256.hex, shaInput, "latin1");
    };
    instance.session = { sink: { write }, suspend: () => false };
  }

  /** Lets later rows with this profile match, unless it is salted. `profileText` is undefined for the default. */
  addProfile(profileText: string | undefined, { steps, salt, maxBufferedBytes }: HashConfig): void {
    const { cursor, memory } = this;
    const text = profileText === undefined ? [] : (catchValidationError(() => canonicalizeText(profileText)) ?? [0]);
    const entry = cursor[PROFILES_END];
    if (salt || maxBufferedBytes || entry + 8 + text.length > cursor[PREFIX]) return;
    memory.writeInt32LE(steps, entry);
    memory.writeInt32LE(text.length, entry + 4);
    memory.set(text, entry + 8);
    cursor[PROFILES_END] += 8 + text.length;
  }

  /** Checks rows from `offset` up to the first that does not match, and returns that one's offset and line. */
  match(offset: number, line: number): { offset: number; line: number; output: string } {
    const { cursor } = this;
    cursor[ADDRESS] = this.rowsStart + offset;
    cursor[LINE] = line;
    cursor[OUTPUT] = this.outputStart;
    if (cursor[PROFILES_END] > cursor[PROFILES])
      catchValidationError(() => this.instance.kernels.matchRows(cursor.byteOffset));
    const output = this.memory.toString("utf8", this.outputStart, cursor[OUTPUT]);
    return { offset: cursor[ADDRESS] - this.rowsStart, line: cursor[LINE], output };
  }
}
