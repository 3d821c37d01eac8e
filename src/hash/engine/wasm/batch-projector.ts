// Projects many short texts with one call to JSON.parse, through assembly/json/batch-projection.ts. Against one
// projection for each text, that saves a tenth of an audit of receipts.
import { WINDOW_SIZE } from "../../../core/abi.ts";
import { decodeUtf8 } from "../../../core/bytes.ts";
import { expectReceiptHashError } from "../../../core/errors.ts";
import { createQuery, type FieldSelection, RawSlice, type Selector } from "../../json/query.ts";
import * as abi from "../../json/query-abi.ts";
import type { JsonValue } from "../../json/values.ts";
import { getKernelModule } from "./compile.ts";
import { FIELD_SIZE, type Field, FieldTable } from "./field-table.ts";
import { KernelInstance } from "./instance.ts";

/** The word indexes of the kernel's `Batch`. */
const [STEPS, FIELDS, FIELDS_END, FIRST_OMITTED, SECOND_OMITTED, ROWS_END, BYTES_END, BATCH_WORDS] = Array(8).keys();
/** The size of each region above the heap's start. It exceeds what one window needs, on the heap or as output. */
const REGION_BYTES = 4 * 1024 * 1024;
/** A batch ends once either output has this size, so that it stays in its region and in the processor's cache. */
const MAX_BATCH_BYTES = 256 * 1024;

/** The index in a row of each selected member. */
export type Columns<Selection> = {
  [Key in keyof Selection]: Selection[Key] extends Selector ? number : Columns<Selection[Key]>;
};

/** A value for each column, as in a `Projection`, but 0 for an object. The last is the canonical text without the omitted members. */
export type ProjectedRow = unknown[];

export class BatchProjector<Selection extends FieldSelection> {
  readonly columns: Columns<Selection>;
  private readonly instance = new KernelInstance(getKernelModule());
  private readonly batch: Uint32Array;
  private readonly rowsStart: number;
  private readonly bytesStart: number;
  /** The fields whose values the kernel encodes, with the converted value of each cache slot. */
  private readonly encodedFields: { column: number; word: number; selector: Selector; slots: unknown[] }[];

  /** `selection` has at most 26 members, none of them raw or an array. `omittedKeys` are in sorted order. */
  constructor(selection: Selection, omittedKeys: [keyof Selection, keyof Selection]) {
    const { kernels } = this.instance;
    const address = kernels.HEAP.value + REGION_BYTES;
    this.rowsStart = address + REGION_BYTES;
    this.bytesStart = this.rowsStart + REGION_BYTES;
    kernels.growMemory(BigInt(this.bytesStart + REGION_BYTES));
    const fields = new FieldTable(this.instance, address + 4 * BATCH_WORDS).getFields(createQuery(selection));
    const [first, second] = omittedKeys.map((key) => fields.find((field) => field.key === key) as Field);
    this.batch = new Uint32Array(this.instance.views.buffer, address, BATCH_WORDS);
    this.batch[FIELDS] = 4 * fields[0].word;
    this.batch[FIELDS_END] = this.batch[FIELDS] + FIELD_SIZE * fields.length;
    this.batch[FIRST_OMITTED] = 4 * first.word;
    this.batch[SECOND_OMITTED] = 4 * second.word;

    const columns = fields.map(({ selection }, index) => (selection ? {} : index - 1));
    for (const [index, { key, parentIndex }] of fields.entries())
      if (index > 0) Object.assign(columns[parentIndex], { [key]: columns[index] });
    this.columns = columns[0] as Columns<Selection>;
    this.encodedFields = fields
      .map(({ selector, word }, index) => ({ column: index - 1, word, selector, slots: [] }))
      .filter(({ selector: { mode } }) => mode === abi.CACHED || mode === abi.BASE64);
  }

  /**
   * Returns a row for each of the first texts. It stops at one that is long, is invalid, or lacks a selected object or an omitted member.
   * The rows' canonical texts are valid until the next call.
   */
  project(getNextText: () => Uint8Array | undefined, steps: number): ProjectedRow[] {
    const { batch } = this;
    const { kernels, views } = this.instance;
    batch[STEPS] = steps;
    batch[ROWS_END] = this.rowsStart;
    batch[BYTES_END] = this.bytesStart;
    const words = new Uint32Array(views.buffer);
    for (const { word } of this.encodedFields) words[word + abi.WRITTEN_SLOTS] = 0;
    try {
      for (let text = getNextText(); text; text = getNextText()) {
        const outputBytes = Math.max(batch[ROWS_END] - this.rowsStart, batch[BYTES_END] - this.bytesStart);
        if (text.length > WINDOW_SIZE || outputBytes > MAX_BATCH_BYTES) break;
        views.window.set(text);
        if (!kernels.appendRow(batch.byteOffset, text.length)) break;
      }
    } catch (error) {
      expectReceiptHashError(error);
    }
    const rows: ProjectedRow[] = JSON.parse(`[${decodeUtf8(views.bytes.subarray(this.rowsStart, batch[ROWS_END]))}0]`);
    rows.pop();
    let offset = this.bytesStart;
    for (let index = 0; index < rows.length; index++) offset = this.decodeRow(rows[index], views.bytes, offset);
    return rows;
  }

  /** The row's bytes start at `offset`. Returns their end. */
  private decodeRow(row: ProjectedRow, bytes: Uint8Array, offset: number): number {
    const end = row.pop() as number;
    for (let mask = row[row.length - 1] as number; mask !== 0; mask &= mask - 1)
      row[31 - Math.clz32(mask & -mask)] = undefined;
    for (let index = 0; index < this.encodedFields.length; index++) {
      const { column, selector, slots } = this.encodedFields[index];
      const value = row[column] as number | [slot: number, value: JsonValue] | undefined;
      if (value === undefined) continue;
      if (typeof value !== "number") row[column] = slots[value[0]] = selector.convert?.(value[1]) ?? value[1];
      else if (selector.mode === abi.CACHED) row[column] = slots[value];
      else {
        row[column] = new RawSlice(bytes.slice(offset, value), "base64");
        offset = value;
      }
    }
    row[row.length - 1] = bytes.subarray(offset, end);
    return end;
  }
}
