// Drives the kernel in assembly/curves/ for one curve. Signatures that are submitted in one microtask form a batch and
// share their field inversions, but each is checked by its own equation.
import { encodeUtf8Into } from "../../core/bytes.ts";
import type { Message } from "../verifier.ts";
import { INTEGER_SIZE, MAX_BATCH_SIZE, MAX_MESSAGE_BYTES, SIGNATURE_SIZE, WIDE_DIGIT_BITS } from "./abi.ts";
import type { AffinePoint, CurveParameters } from "./curve.ts";

type AddSignature = (batchIndex: number, tableIndex: number, messageLength: number) => number;
type FinishBatch = (signatureCount: number) => number;

/** The exports of assembly/curves/index.ts. */
type CurveKernels = {
  memory: WebAssembly.Memory;
  INPUT: WebAssembly.Global;
  RESULTS: WebAssembly.Global;
  setCurve(isP256: number, digitBits: number): void;
  buildTable(tableIndex: number): number;
} & Record<`add${CurveParameters["name"]}`, AddSignature> &
  Record<`finish${CurveParameters["name"]}`, FinishBatch>;

/**
 * `isValid` is undefined if the host must decide: the key has no table, the message is too long, or the affine
 * formulas met a doubling or the point at infinity.
 */
export type ResultCallback = (isValid: boolean | undefined) => void;

interface TableEntry {
  index: number;
  lastUse: number;
}

const BASE_TABLE_INDEX = 0;
const MAX_UTF8_BYTES_PER_UNIT = 3;
/** Narrow tables may take about twice the memory of the wide ones. */
const NARROW_TABLES_PER_WIDE = 32;
/** A table is idle after this many signatures under other keys. */
const IDLE_USE_COUNT = 4096;

/** Counts the signatures of all instances. */
let useCount = 0;

export class PrecomputedTables {
  readonly capacity: number;
  private readonly curve: CurveParameters;
  private readonly kernels: CurveKernels;
  private readonly addSignature: AddSignature;
  /** Views of the kernel's input buffer: the signature and key, and the message. Growing the memory detaches them. */
  private input!: Uint8Array;
  private messageInput!: Uint8Array;
  /** Keyed by the identity of the key's array. */
  private readonly tables = new Map<Uint8Array, TableEntry>();
  private batch: ResultCallback[] = [];

  constructor(module: WebAssembly.Module, curve: CurveParameters, digitBits = WIDE_DIGIT_BITS) {
    const { name, field, montgomeryFactor, order, a, constants } = curve;
    this.curve = curve;
    this.capacity = curve.maxTableCount * (digitBits === WIDE_DIGIT_BITS ? 1 : NARROW_TABLES_PER_WIDE);
    this.kernels = new WebAssembly.Instance(module).exports as CurveKernels;
    this.addSignature = this.kernels[`add${name}`];
    const elements = [field.div(-a, 3n), field.div(3n, 2n), ...constants].map(this.toMontgomeryForm);
    this.writeIntegers([field.ORDER, this.toMontgomeryForm(montgomeryFactor), order, ...elements]);
    this.kernels.setCurve(Number(name === "P256"), digitBits);
    if (!this.fillTable(BASE_TABLE_INDEX, curve.base)) throw new RangeError("cannot allocate the base point's table");
  }

  /** Builds the table for `key`. At `capacity`, it evicts the least recently used one. */
  buildTable(key: Uint8Array): void {
    const point = this.tables.has(key) ? undefined : this.curve.decodePoint(key);
    if (!point) return;
    // Pending signatures may refer to the table that is evicted.
    this.finishBatch();
    const evicted = this.findEvictedTable();
    if (evicted) this.tables.delete(evicted[0]);
    const usedIndexes = new Set([...this.tables.values()].map((table) => table.index));
    let index = BASE_TABLE_INDEX + 1;
    while (usedIndexes.has(index)) index++;
    if (this.fillTable(index, point)) this.tables.set(key, { index, lastUse: useCount++ });
  }

  /** Whether another table can be built without evicting one that is in use. */
  hasRoom(): boolean {
    const evicted = this.findEvictedTable();
    return !evicted || useCount - evicted[1].lastUse > IDLE_USE_COUNT;
  }

  hasTable(key: Uint8Array): boolean {
    return this.tables.has(key);
  }

  /** For Ed25519, `signature` must be canonical. For P-256 it is r‖s, and `message` is the SHA-256 digest. */
  verify(key: Uint8Array, message: Message, signature: Uint8Array, onResult: ResultCallback): void {
    const table = this.tables.get(key);
    const isText = typeof message === "string";
    const maxLength = isText ? MAX_UTF8_BYTES_PER_UNIT * message.length : message.length;
    if (!table || maxLength > MAX_MESSAGE_BYTES || signature.length !== SIGNATURE_SIZE) return void onResult(undefined);
    table.lastUse = useCount++;
    if (this.batch.length === MAX_BATCH_SIZE) this.finishBatch();
    this.input.set(signature);
    if (this.curve.name === "Ed25519") this.input.set(key, SIGNATURE_SIZE);
    if (!isText) this.messageInput.set(message);
    const messageLength = isText ? encodeUtf8Into(message, this.messageInput).written : message.length;
    if (!this.addSignature(this.batch.length, table.index, messageLength)) onResult(false);
    else if (this.batch.push(onResult) === 1) queueMicrotask(() => this.finishBatch());
  }

  /** Returns the least recently used table if there is no free one. */
  private findEvictedTable(): [Uint8Array, TableEntry] | undefined {
    if (this.tables.size < this.capacity) return undefined;
    return [...this.tables].reduce((a, b) => (a[1].lastUse < b[1].lastUse ? a : b));
  }

  private finishBatch(): void {
    const { batch, kernels } = this;
    if (batch.length === 0) return;
    this.batch = [];
    const isDecided = kernels[`finish${this.curve.name}`](batch.length);
    const results = new Uint8Array(kernels.memory.buffer, kernels.RESULTS.value, batch.length);
    for (let index = 0; index < batch.length; index++) batch[index](isDecided ? results[index] === 1 : undefined);
  }

  private readonly toMontgomeryForm = (value: bigint): bigint =>
    this.curve.field.mul(value, this.curve.montgomeryFactor);

  private writeIntegers(integers: bigint[]): void {
    const words = integers.flatMap((integer) => [0n, 64n, 128n, 192n].map((shift) => integer >> shift));
    new BigUint64Array(this.kernels.memory.buffer, this.kernels.INPUT.value).set(words);
  }

  private fillTable(index: number, { x, y }: AffinePoint): boolean {
    this.writeIntegers([x, y].map(this.toMontgomeryForm));
    const isBuilt = this.kernels.buildTable(index) !== 0;
    this.input = new Uint8Array(this.kernels.memory.buffer, this.kernels.INPUT.value);
    this.messageInput = this.input.subarray(SIGNATURE_SIZE + INTEGER_SIZE).subarray(0, MAX_MESSAGE_BYTES);
    return isBuilt;
  }
}
