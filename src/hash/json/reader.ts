// Strict JSON text (RFC 8259) to canonical text, in any dialect, resumable anywhere. This is the reference for
// assembly/json/.
import * as abi from "../../core/abi.ts";
import { endsWithHighSurrogate } from "../../core/bytes.ts";
import { createStringTooLongError } from "../../core/errors.ts";
import { createFaultError } from "../../core/faults.ts";
import type { Stage } from "../../core/stage.ts";
import { ContainerStack, type OpenObjectSize } from "./container-stack.ts";
import { canonicalizeNumber } from "./numbers.ts";
import { TextCursor } from "./text-cursor.ts";

/** Normalises consecutive strings, one fragment at a time. Returns undefined past MAX_NON_STARTERS. */
export type StringFilter = (fragment: string, isClosed: boolean) => string | undefined;

type ParserState = "value" | "first value" | "in string" | "after value" | "key" | "first key" | "in key" | "after key";

const WHITESPACE = /[ \t\n\r]*/y;
const LITERAL = /true|false|null/y;
/** Matches the longest prefix of a number. The number is complete if the match ends in a digit. */
const NUMBER_START = /-?(?:(?:0|[1-9]\d*)(?:\.(?:\d+(?:[eE][+-]?\d*)?)?|[eE][+-]?\d*)?)?/y;
const UNESCAPED_CHARACTERS = /[^"\\\0-\x1f]*/y;
const ESCAPE = /\\u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|\\u[\da-fA-F]{4}|\\["\\/bfnrt]/y;

export class JsonReader implements Stage<string> {
  private readonly steps: number;
  private readonly filter: StringFilter;
  private readonly sink: Stage;
  private readonly containers: ContainerStack;
  private readonly cursor = new TextCursor();
  private state: ParserState = "value";
  /** Whether the chunk ended in the middle of a token. */
  private needsInput = false;
  private stringOffset = 0;
  /** The part of the current key or string that has not been written yet. */
  private pendingString = "";
  /** Chunks of digits that continue a long number. Reading it again at each one would take quadratic time. */
  private pendingDigits = "";

  constructor(steps: number, filter: StringFilter, sink: Stage) {
    this.steps = steps;
    this.filter = filter;
    this.sink = sink;
    this.containers = new ContainerStack(steps);
  }

  write(chunk: string, isLast: boolean): void {
    try {
      this.readChunk(chunk, isLast);
    } catch (error) {
      // A key or a number is buffered as one string.
      throw error instanceof RangeError ? createStringTooLongError() : error;
    }
  }

  measureOpenObject(): OpenObjectSize {
    const { cursor } = this;
    return this.containers.measureOpenObject(
      cursor.getByteOffset() + cursor.remainingLength + this.pendingDigits.length,
    );
  }

  spillValues(storeSize: number): void {
    this.containers.spillValues(this.sink, storeSize);
  }

  private readChunk(chunk: string, isLast: boolean): void {
    const { cursor, containers } = this;
    if (cursor.remainingLength > abi.MAX_DIGITS && !isLast && !/\D/.test(chunk)) {
      this.pendingDigits += chunk;
      return;
    }
    cursor.appendChunk(this.pendingDigits + chunk, isLast);
    this.pendingDigits = "";
    if (cursor.getByteOffset() === 0) cursor.consumeMatch(/\ufeff/y);
    for (this.needsInput = false; !this.needsInput; ) this.readToken();
    containers.document.drainInto(this.sink, isLast);
  }

  /** Throws with the pointer of the value being read or expected, or else of the enclosing container. */
  throwFaultAt(fault: number, offset: number, foundCharCode?: number): never {
    const isInValue = this.state === "value" || this.state === "first value" || this.state === "in string";
    throw createFaultError(fault, offset, this.containers.getPath(isInValue), foundCharCode);
  }

  private throwFault(fault: number): never {
    this.throwFaultAt(fault, this.cursor.getByteOffset());
  }

  private throwUnexpectedCharacter(fault: number): never {
    this.throwFaultAt(fault, this.cursor.getByteOffset(), this.cursor.text.charCodeAt(this.cursor.index));
  }

  private readToken(): void {
    const { cursor, containers, state } = this;
    if (state === "in string" || state === "in key") {
      this.readString();
      return;
    }
    if (cursor.text.charCodeAt(cursor.index) <= 0x20) cursor.consumeMatch(WHITESPACE);
    if (!cursor.remainingLength) {
      if (cursor.isLast && (state !== "after value" || containers.closingBracket)) this.throwFault(abi.UNEXPECTED_END);
      this.needsInput = true;
      return;
    }

    const nextCharacter = cursor.text[cursor.index];
    if (
      nextCharacter === containers.closingBracket &&
      (state === "after value" || state === "first value" || state === "first key")
    ) {
      cursor.index++;
      containers.closeContainer();
      this.state = "after value";
    } else if (state === "after value") {
      if (!containers.closingBracket) this.throwUnexpectedCharacter(abi.TRAILING_TEXT);
      if (nextCharacter !== ",") this.throwUnexpectedCharacter(abi.EXPECTED_SEPARATOR);
      if (containers.closingBracket === "]") containers.startNextElement();
      this.advance(containers.closingBracket === "]" ? "value" : "key");
    } else if (state === "key" || state === "first key") {
      if (nextCharacter !== '"') this.throwUnexpectedCharacter(abi.EXPECTED_KEY);
      this.stringOffset = cursor.getByteOffset();
      containers.countKey(this.stringOffset);
      this.advance("in key");
    } else if (state === "after key") {
      if (nextCharacter !== ":") this.throwUnexpectedCharacter(abi.EXPECTED_COLON);
      this.advance("value");
    } else {
      this.readValue(nextCharacter);
    }
  }

  private advance(state: ParserState): void {
    this.cursor.index++;
    this.state = state;
  }

  private readValue(nextCharacter: string): void {
    const { cursor, containers } = this;
    if (nextCharacter === '"') {
      this.stringOffset = cursor.getByteOffset();
      containers.text.append('"');
      this.advance("in string");
    } else if (nextCharacter === "{" || nextCharacter === "[") {
      containers.openContainer(nextCharacter, cursor.getByteOffset());
      this.advance(nextCharacter === "{" ? "first key" : "first value");
    } else {
      const text =
        nextCharacter === "-" || (nextCharacter >= "0" && nextCharacter <= "9")
          ? this.readNumber()
          : this.readLiteral();
      this.needsInput = !text;
      containers.text.append(text);
      if (text) this.state = "after value";
    }
  }

  private readLiteral(): string {
    const literal = this.cursor.consumeMatch(LITERAL);
    if (!literal && !this.cursor.needsMoreInput("false".length)) this.throwUnexpectedCharacter(abi.EXPECTED_VALUE);
    return literal;
  }

  private readNumber(): string {
    const { cursor } = this;
    const literal = cursor.peekMatch(NUMBER_START);
    if (literal.length === cursor.remainingLength && !cursor.isLast) return "";
    const end = cursor.index + literal.length;
    if (!/^\d\D?$/.test(cursor.text.slice(end - 1, end + 1))) this.throwFault(abi.BAD_NUMBER);
    const text = canonicalizeNumber(literal, this.steps);
    if (typeof text === "number") this.throwFault(text);
    cursor.index = end;
    return text;
  }

  private readString(): void {
    const { cursor, containers } = this;
    const [characters, fault] = this.readCharacters();
    const isClosed = fault === undefined && cursor.text[cursor.index] === '"';
    this.pendingString +=
      this.filter(characters, isClosed) ?? this.throwFaultAt(abi.TOO_MANY_NON_STARTERS, this.stringOffset);
    if (fault !== undefined) this.throwFault(fault);
    this.needsInput = !isClosed;

    if (this.state === "in string") {
      // Removing a carriage return can make two lone surrogates adjacent, so a high surrogate stays pending.
      const readyLength = this.pendingString.length - Number(!isClosed && endsWithHighSurrogate(this.pendingString));
      containers.text.append(
        JSON.stringify(this.pendingString.slice(0, readyLength)).slice(1, isClosed ? undefined : -1),
      );
      this.pendingString = this.pendingString.slice(readyLength);
      if (isClosed) this.advance("after value");
    } else if (isClosed) {
      containers.startMember(this.pendingString, this.stringOffset);
      this.pendingString = "";
      this.advance("after key");
    }
  }

  /** Unescapes as far as the closing quote, the end of the chunk, or a fault. */
  private readCharacters(): [string, number?] {
    const { cursor } = this;
    let characters = cursor.consumeMatch(UNESCAPED_CHARACTERS);
    while (cursor.text[cursor.index] === "\\") {
      const escapeSequence = cursor.peekMatch(ESCAPE);
      const character: string = JSON.parse(`"${escapeSequence}"`);
      if (!escapeSequence || !character.isWellFormed()) {
        // The rest of the escape, or the other half of the pair, may be in the next chunk.
        if (cursor.needsMoreInput(abi.MAX_ESCAPE_LENGTH)) return [characters];
        if (!escapeSequence) return [characters, abi.BAD_ESCAPE];
        if (!(this.steps & abi.KEEP_LONE_SURROGATES)) return [characters, abi.LONE_SURROGATE];
      }
      cursor.index += escapeSequence.length;
      characters += character + cursor.consumeMatch(UNESCAPED_CHARACTERS);
    }
    if (!cursor.remainingLength) return cursor.isLast ? [characters, abi.UNEXPECTED_END] : [characters];
    return cursor.text[cursor.index] === '"' ? [characters] : [characters, abi.CONTROL_CHARACTER];
  }
}
