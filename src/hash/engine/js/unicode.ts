// The character properties of Unicode 17.0 that normalisation needs, unpacked at first use.
import { PRIMARY_COMPOSITE } from "../../../core/abi.ts";
import { unpackNumbers } from "./packed-numbers.ts";
import { PARTS, RUNS } from "./unicode.generated.ts";

export interface CharacterProperties {
  combiningClass: number;
  flags: number;
  /** One step of decomposition. The flags say in which forms it applies. */
  mapping: number[];
}

export interface UnicodeData {
  /** Only the characters that normalisation can affect, except Hangul syllables. */
  characters: Map<number, CharacterProperties>;
  /** Keyed by `getPairKey`. */
  composites: Map<number, number>;
}

export function getPairKey(first: number, second: number): number {
  return first * 0x200000 + second;
}

/** scripts/unicode-tables.ts describes the format. */
function unpackUnicodeData(): UnicodeData {
  const [runs, deltas] = [unpackNumbers(RUNS), unpackNumbers(PARTS)];
  const data: UnicodeData = { characters: new Map(), composites: new Map() };
  const parts: number[] = [];
  let codePoint = 0;
  for (let run = 0, deltaIndex = 0; run < runs.length; ) {
    const count = runs[run++];
    const distance = runs[run++];
    const combiningClass = runs[run++];
    const flags = runs[run++];
    const length = runs[run++];
    for (let index = 0; index < count; index++) {
      codePoint += distance;
      for (let partIndex = 0; partIndex < length; partIndex++, deltaIndex++) {
        parts[partIndex] = (parts[partIndex] ?? 0) + ((deltas[deltaIndex] >> 1) ^ -(deltas[deltaIndex] & 1));
      }
      data.characters.set(codePoint, { combiningClass, flags, mapping: parts.slice(0, length) });
      if (flags & PRIMARY_COMPOSITE) data.composites.set(getPairKey(parts[0], parts[1]), codePoint);
    }
  }
  return data;
}

let cachedData: UnicodeData | undefined;

export function getUnicodeData(): UnicodeData {
  cachedData ??= unpackUnicodeData();
  return cachedData;
}
