// `hash --check`: hashes the files that checksum lists name, and compares.
import { existsSync, lstatSync } from "node:fs";
import type { Digest } from "../../core/digest.ts";
import { formatCount, formatJsonLine, formatNumber } from "../../core/display.ts";
import { createInvalidArgumentError, expectReceiptHashError, type ReceiptHashError } from "../../core/errors.ts";
import type { HashConfig } from "../../hash/config.ts";
import type { HashingProfile } from "../../hash/profile/schema.ts";
import { toFileSystemPath } from "../../node/file-names.ts";
import { readInputChunks, STANDARD_INPUT, tryGetStats } from "../../node/files.ts";
import {
  type CheckStatus,
  type ChecksumEntry,
  formatCheckLine,
  parseChecksumLine,
  splitChecksumLines,
} from "../../node/hash/checksum-format.ts";
import { createInput, type HashInput, InputHasher } from "./hash-inputs.ts";
import { EXIT, printWarning, readAllBytes } from "./io.ts";

export interface CheckFlags {
  jobs?: number;
  json?: boolean;
  quiet?: boolean;
  ignoreMissing?: boolean;
}

/** Is given the profile that a line names, if any. */
type ConfigResolver = (profile: HashingProfile | undefined) => HashConfig;

/** A file that is not a list would otherwise fill the screen. */
const MAX_REPORTED_LINE_COUNT = 10;
const TYPICAL_LINE_BYTES = 100;

/** False for a path that exists but cannot be read, which must not be skipped. */
function isMissing(name: string): boolean {
  try {
    const path = toFileSystemPath(name);
    return name !== STANDARD_INPUT && !existsSync(path) && !lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return false;
  }
}

function parseListLine(line: string, listName: string): ChecksumEntry | undefined {
  const entry = parseChecksumLine(line);
  if (!entry) return undefined;
  if (entry.name.includes("\0")) throw createInvalidArgumentError("a file name cannot contain a zero byte");
  // Spaces around a name are part of it, unless no such file exists.
  if (entry.name !== entry.name.trim() && isMissing(entry.name)) entry.name = entry.name.trim();
  if (entry.name === STANDARD_INPUT && listName === STANDARD_INPUT)
    throw createInvalidArgumentError("standard input is the list itself");
  return entry;
}

function getCheckStatus({ expected }: HashInput, result: Digest | ReceiptHashError): CheckStatus {
  if (typeof result === "string") return result === expected ? "ok" : "differs";
  // Content that its profile refuses cannot be the content that was listed.
  return result.code === "unreadable" || result.code === "out-of-memory" ? "unreadable" : "differs";
}

/** If a closed pipe ends the command early, its status must not be 0. */
export function startCheck(): void {
  process.exitCode ||= EXIT.incomplete;
}

/** Prints the totals, and sets the exit status. `listStatus` is the status that the lists themselves call for. */
export function finishCheck(counts: Record<CheckStatus, number>, noun: string, listStatus: number): void {
  const total = formatCount(counts.ok + counts.differs + counts.unreadable, noun);
  if (counts.unreadable) printWarning(`${formatNumber(counts.unreadable)} of ${total} could not be read`);
  if (counts.differs) printWarning(`${formatNumber(counts.differs)} of ${total} did not match`);
  process.exitCode = counts.differs ? EXIT.failed : counts.unreadable ? EXIT.usageError : listStatus;
}

export async function checkLists(listNames: string[], resolveConfig: ConfigResolver, flags: CheckFlags): Promise<void> {
  const counts: Record<CheckStatus, number> = { ok: 0, differs: 0, unreadable: 0 };
  const listBytes = listNames.reduce((total, name) => total + (tryGetStats(name)?.size ?? 0), 0);
  const hasher = new InputHasher(flags.jobs, listBytes / TYPICAL_LINE_BYTES, (input, result) => {
    const status = getCheckStatus(input, result);
    counts[status]++;
    if (status === "ok" && flags.quiet) return "";
    if (!flags.json) return formatCheckLine(input.name, status);
    const digest = typeof result === "string" ? result : null;
    return formatJsonLine({ source: input.name, status, expected: input.expected, digest });
  });
  let listStatus: number = EXIT.verified;
  const reportListError = (location: string, error: unknown): void => {
    const { code, message } = expectReceiptHashError(error);
    printWarning(`${code === "unreadable" ? "" : `${location}: `}${message} [${code}]`);
    listStatus = EXIT.usageError;
  };

  const lists: [name: string, lines: string[]][] = [];
  for (const name of listNames) {
    try {
      const lines = splitChecksumLines(await readAllBytes(readInputChunks(name)));
      lists.push([name, lines]);
    } catch (error) {
      reportListError(name, error);
    }
  }

  const lineCount = lists.reduce((count, [, lines]) => count + lines.length, 0);

  function* generateInputs(): Generator<HashInput> {
    for (const [name, lines] of lists) {
      let [checkedCount, skippedCount, invalidCount] = [0, 0, 0];
      for (let index = 0; index < lines.length; index++) {
        try {
          const entry = parseListLine(lines[index], name);
          if (!entry) continue;
          const input = createInput(entry.name, resolveConfig(entry.profile), lineCount, entry.digest);
          const isSkipped = flags.ignoreMissing && isMissing(input.name);
          if (isSkipped) skippedCount++;
          else checkedCount++;
          if (!isSkipped) yield input;
        } catch (error) {
          if (++invalidCount <= MAX_REPORTED_LINE_COUNT) reportListError(`${name}: line ${index + 1}`, error);
        }
      }
      if (invalidCount > MAX_REPORTED_LINE_COUNT)
        printWarning(`${name}: ${formatNumber(invalidCount)} lines in all are invalid`);
      if (checkedCount > 0) continue;
      if (skippedCount === 0) reportListError(name, createInvalidArgumentError("the list has no checksum"));
      else {
        printWarning(`${name}: none of the listed files exists, so no file was verified`);
        listStatus ||= EXIT.failed;
      }
    }
  }

  startCheck();
  await hasher.hashAll(generateInputs());
  const hasCheckedNothing = counts.ok + counts.differs + counts.unreadable === 0;
  finishCheck(counts, "file", hasCheckedNothing ? EXIT.usageError : listStatus);
}
