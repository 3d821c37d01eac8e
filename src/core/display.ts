// Receipts and file names are untrusted, so their text is escaped wherever it is displayed.
import { escapeCodeUnit } from "./bytes.ts";

/** Control characters, those that reorder text, line separators and lone surrogates. */
const UNSAFE_CHARACTERS = /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]/gu;
const MAX_DISPLAY_LENGTH = 1000;

/** Escapes the characters that a terminal would interpret. JSON text stays JSON text with the same meaning. */
export function escapeControls(text: string): string {
  return text.replace(UNSAFE_CHARACTERS, escapeCodeUnit);
}

export function formatJsonLine(value: unknown): string {
  return `${escapeControls(JSON.stringify(value))}\n`;
}

export function formatForDisplay(text: string): string {
  return escapeControls(text.length > MAX_DISPLAY_LENGTH ? `${text.slice(0, MAX_DISPLAY_LENGTH)}…` : text);
}

/** With thousands separators. Intl would take longer to load than a small run takes. */
export function formatNumber(value: number): string {
  return String(value).replace(/\B(?=(?:\d{3})+$)/g, ",");
}

export function formatCount(value: number, noun: string): string {
  return `${formatNumber(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** Joins the first `maxCount` of `names`, and counts the rest of `totalCount`. */
export function formatList(names: readonly string[], maxCount: number, totalCount = names.length): string {
  const shown = names.slice(0, maxCount);
  return shown.join(", ") + (totalCount > shown.length ? ` and ${formatNumber(totalCount - shown.length)} more` : "");
}
