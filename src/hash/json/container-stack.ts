// The open arrays and objects of a document being read, and the canonical text made from them so far.
import { DUPLICATE_KEY, MAX_DEPTH, MAX_OPEN_KEYS, TOO_DEEP, TOO_MANY_KEYS } from "../../core/abi.ts";
import { createFaultError, type JsonPath } from "../../core/faults.ts";
import type { Stage } from "../../core/stage.ts";
import { sortKeys } from "./dialects.ts";
import { TextBuilder } from "./text-builder.ts";

interface OpenContainer {
  /** The builder that receives the container's text. */
  parent: TextBuilder;
  /** The current index or key. */
  currentKey: number | string;
  /** The text of each value. An array has none: it writes straight into `parent`. */
  members?: Map<string, TextBuilder>;
  keyCount: number;
  firstDuplicate?: { key: string; offset: number };
}

/** The outermost open object. If none is open, `inputBytes` and `keyCount` are 0. */
export interface OpenObjectSize {
  offset: number;
  inputBytes: number;
  /** In it, and in the open objects within it. */
  keyCount: number;
}

export class ContainerStack {
  /** The text outside every open object, which is final. */
  readonly document = new TextBuilder();
  /** The builder that receives the current value. */
  text = this.document;
  /** The bracket that would close the innermost container, or "" outside them all. */
  closingBracket = "";
  private readonly stack: OpenContainer[] = [];
  private readonly steps: number;
  private openKeyCount = 0;
  private outermostObject: { container: OpenContainer; offset: number } | undefined;

  constructor(steps: number) {
    this.steps = steps;
  }

  /** The path of the current value, or else of the innermost container. */
  getPath(includeCurrentValue: boolean): JsonPath {
    return this.stack.slice(0, includeCurrentValue ? undefined : -1).map((container) => container.currentKey);
  }

  openContainer(bracket: string, offset: number): void {
    if (this.stack.length === MAX_DEPTH) throw createFaultError(TOO_DEEP, offset, this.getPath(true));
    const members = bracket === "{" ? new Map() : undefined;
    const container = { parent: this.text, currentKey: 0, members, keyCount: 0 };
    this.stack.push(container);
    this.closingBracket = members ? "}" : "]";
    if (members) this.outermostObject ??= { container, offset };
    else this.text.append("[");
  }

  startNextElement(): void {
    (this.getInnermost().currentKey as number)++;
    this.text.append(",");
  }

  countKey(offset: number): void {
    if (this.openKeyCount++ === MAX_OPEN_KEYS) throw createFaultError(TOO_MANY_KEYS, offset, this.getPath(false));
    this.getInnermost().keyCount++;
  }

  startMember(key: string, offset: number): void {
    const object = this.getInnermost();
    // The error is thrown when the object closes, as in the kernel, so that both engines report the same fault first.
    if (object.members?.has(key)) object.firstDuplicate ??= { key, offset };
    object.currentKey = key;
    this.text = new TextBuilder();
    object.members?.set(key, this.text);
  }

  closeContainer(): void {
    const container = this.getInnermost();
    const { parent, members, firstDuplicate } = container;
    if (container === this.outermostObject?.container) this.outermostObject = undefined;
    if (firstDuplicate)
      throw createFaultError(DUPLICATE_KEY, firstDuplicate.offset, [...this.getPath(false), firstDuplicate.key]);
    if (members) {
      parent.append("{");
      sortKeys([...members.keys()], this.steps).forEach((key, index) => {
        parent.append(`${index ? "," : ""}${JSON.stringify(key)}:`);
        parent.appendBuilder(members.get(key) as TextBuilder);
      });
    }
    parent.append(this.closingBracket);
    this.text = parent;
    this.openKeyCount -= container.keyCount;
    this.stack.pop();
    this.closingBracket = this.stack.length ? (this.getInnermost().members ? "}" : "]") : "";
  }

  /** `end` is the offset up to which the input has been read. */
  measureOpenObject(end: number): OpenObjectSize {
    const offset = this.outermostObject?.offset ?? end;
    return { offset, inputBytes: end - offset, keyCount: this.openKeyCount };
  }

  spillValues(sink: Stage, storeSize: number): void {
    for (const { members } of this.stack)
      for (const value of members?.values() ?? []) storeSize += value.spill(sink, storeSize);
  }

  private getInnermost(): OpenContainer {
    return this.stack[this.stack.length - 1];
  }
}
