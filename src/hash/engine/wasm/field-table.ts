// Writes queries into an instance's memory, as the field descriptors that assembly/json/projection.ts reads.
import { encodeUtf8 } from "../../../core/bytes.ts";
import { type FieldSelection, type Query, Selector } from "../../json/query.ts";
import * as abi from "../../json/query-abi.ts";
import type { KernelInstance } from "./instance.ts";

export const FIELD_SIZE = 4 * abi.FIELD_WORDS;

/** A selected member. The first field of a query is the queried object itself. */
export interface Field {
  key: string;
  selector: Selector;
  /** The word index of its descriptor. */
  word: number;
  parentIndex: number;
  /** For an object: its selection, and a projection without values. Cloning that is faster than adding properties. */
  selection: FieldSelection | undefined;
  template: Record<string, unknown>;
  /** For a cached member: the converted value of each cache entry. */
  cache: { serial: number; value: unknown }[];
}

export class FieldTable {
  private readonly instance: KernelInstance;
  private readonly fieldsByQuery = new Map<Query, Field[]>();
  private end: number;

  constructor(instance: KernelInstance, address: number) {
    this.instance = instance;
    this.end = address;
  }

  getFields(query: Query): Field[] {
    return this.fieldsByQuery.get(query) ?? this.writeDescriptors(query);
  }

  /** Lays the fields out breadth first, so that each object's children are contiguous. */
  private writeDescriptors(query: Query): Field[] {
    const { bytes, buffer } = this.instance.views;
    const words = new Uint32Array(buffer);
    const fields: Field[] = [];
    const addField = (key: string, selected: Selector | FieldSelection, parentIndex: number): void => {
      const objectMode = parentIndex < 0 && query.isClosed ? abi.CLOSED_OBJECT : abi.OBJECT;
      const [selector, selection] = selected instanceof Selector ? [selected] : [new Selector(objectMode), selected];
      const template = Object.fromEntries(Object.keys(selection ?? {}).map((name) => [name, undefined]));
      const word = this.end / 4;
      const quotedKey = encodeUtf8(`"${key}"`);
      bytes.set(quotedKey, this.end);
      words[word + abi.KEY_LENGTH] = quotedKey.length;
      words[word + abi.MODE] = selector.mode;
      this.end += FIELD_SIZE;
      fields.push({ key, selector, word, parentIndex, selection, template, cache: [] });
    };
    addField("", query.selection, -1);
    for (const [index, { word, selection = {} }] of fields.entries()) {
      words[word + abi.INNER] = this.end;
      for (const [key, selected] of Object.entries<Selector | FieldSelection>(selection))
        addField(key, selected, index);
      words[word + abi.INNER_END] = this.end;
    }
    for (const { word, selector } of fields) {
      if (selector.mode !== abi.CACHED) continue;
      words[word + abi.INNER] = this.end;
      this.end += abi.CACHE_ENTRY_COUNT * abi.CACHE_ENTRY_SIZE;
    }
    this.fieldsByQuery.set(query, fields);
    return fields;
  }
}
