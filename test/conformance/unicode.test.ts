import { describe, expect, test } from "vitest";
import { hash } from "../../src/index.ts";
import { buildProfile, computeSha256, ENGINES, FORMS, splitIntoChunks, toUtf8 } from "../support/common.ts";
import { hashThroughEngine } from "../support/pipelines.ts";
import { gzippedLines } from "./data.ts";

const rows = gzippedLines("unicode", "NormalizationTest-17.0.0.txt.gz")
  .filter((line) => /^[0-9A-F]/.test(line))
  .map((line) =>
    line.split(";", 5).map((field) => String.fromCodePoint(...field.split(" ").map((hex) => Number.parseInt(hex, 16)))),
  );

/** For each form, the column that each of the five columns must turn into. */
const EXPECTED = { NFC: [1, 1, 1, 3, 3], NFD: [2, 2, 2, 4, 4], NFKC: [3, 3, 3, 3, 3], NFKD: [4, 4, 4, 4, 4] };

test("the file has all its rows", () => expect(rows).toHaveLength(20034));

describe.each(ENGINES.flatMap((engine) => FORMS.map((form) => [form, engine])))("%s on %s", (form, engine) => {
  const profile = buildProfile("utf-8", form);

  test("passes every row", () => {
    const failingRows = rows.filter((row) =>
      EXPECTED[form].some(
        (expectedColumn, inputColumn) =>
          hash(row[inputColumn], profile, { engine }) !== computeSha256(row[expectedColumn]),
      ),
    );
    expect(failingRows).toEqual([]);
  });

  test("passes all rows as one text, cut anywhere", () => {
    const content = toUtf8(rows.map((row) => row.join("\n")).join("\n"));
    const expected = computeSha256(
      rows.map((row) => EXPECTED[form].map((expectedColumn) => row[expectedColumn]).join("\n")).join("\n"),
    );
    expect(hash(content, profile, { engine })).toBe(expected);
    expect(hashThroughEngine(splitIntoChunks(content, [1, 7, 130, 2, 61]), profile, { engine })).toBe(expected);
  });

  test("leaves unlisted code points unchanged", () => {
    const listed = new Set(rows.map(([source]) => source));
    const unlisted = Array.from({ length: 0x110000 }, (_, codePoint) => String.fromCodePoint(codePoint))
      .filter((character) => character.isWellFormed() && !listed.has(character))
      .join("\n");
    expect(hash(unlisted, profile, { engine })).toBe(computeSha256(unlisted));
  });
});
