// Canonical JSON on either engine, and strict parsing.
import { CHECK_UTF8, ROUND_INTEGERS } from "../core/abi.ts";
import { checkPropertyNames } from "../core/options.ts";
import { ByteCollector, type Content, type Stage } from "../core/stage.ts";
import type { HashOptions } from "./config.ts";
import { type ContentInput, resolveContent } from "./content.ts";
import { createPipeline, stringifyValue, writeValue } from "./engine/dispatch.ts";
import { checkEngine, type Engine } from "./engine/engines.ts";
import { type Dialect, getDialectSteps } from "./json/dialects.ts";
import { parseValidatedJson } from "./json/parse.ts";
import type { JsonValue } from "./json/values.ts";

export type CanonicalOptions = Pick<HashOptions, "engine" | "roundIntegers">;

const CANONICAL_OPTION_NAMES = ["engine", "roundIntegers"];

export function getCanonicalSteps(dialect: Dialect, options: CanonicalOptions): number {
  return getDialectSteps(dialect) | CHECK_UTF8 | (options.roundIntegers === true ? ROUND_INTEGERS : 0);
}

export function createCanonicalPipeline(dialect: Dialect, options: CanonicalOptions, sink: Stage): Stage<Content> {
  return createPipeline(getCanonicalSteps(dialect, options), checkEngine(options.engine), sink);
}

export function canonicalizeToBytes(
  value: unknown,
  dialect: Dialect,
  engine: Engine = "auto",
): Uint8Array<ArrayBuffer> {
  const collector = new ByteCollector();
  writeValue(value, getDialectSteps(dialect), engine, collector);
  return collector.takeBytes();
}

export function canonicalizeToString(value: unknown, dialect: Dialect, engine: Engine = "auto"): string {
  return stringifyValue(value, getDialectSteps(dialect), engine);
}

/** The canonical bytes of JSON text. */
export function canonicalizeText(
  text: ContentInput,
  dialect: Dialect = "rfc-8785-jcs",
  options: CanonicalOptions = {},
): Uint8Array<ArrayBuffer> {
  checkPropertyNames(options, CANONICAL_OPTION_NAMES, "the options");
  const collector = new ByteCollector();
  createCanonicalPipeline(dialect, options, collector).write(resolveContent(text), true);
  return collector.takeBytes();
}

/** Validates JSON text strictly, and writes its canonical form to `sink`. */
export function validateJson(text: Content, options: CanonicalOptions, sink: Stage = { write() {} }): void {
  createCanonicalPipeline("signatrust-deterministic-json-v1", options, sink).write(resolveContent(text), true);
}

/** Like JSON.parse, but it refuses duplicate keys and integers that would be rounded, with the error's location. */
export function parseJson(text: ContentInput, options: CanonicalOptions = {}): JsonValue {
  checkPropertyNames(options, CANONICAL_OPTION_NAMES, "the options");
  const content = resolveContent(text);
  validateJson(content, options);
  return parseValidatedJson(content);
}
