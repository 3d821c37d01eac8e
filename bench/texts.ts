// Generated text. Letters are drawn at random, with marks about as often as each script has them, and no markup.
// That is harder than real prose: it is denser, and its branches cannot be predicted.
import { Random } from "./random.ts";

const pickLetter = (random: Random, first: number, last: number): string =>
  String.fromCodePoint(random.nextInteger(first, last));
const pickWithProbability = (random: Random, probability: number, choices: string): string =>
  random.nextBoolean(probability) ? random.pick([...choices]) : "";

const SYLLABLES = {
  english: (random) => pickLetter(random, 0x61, 0x7a),
  french: (random) => pickWithProbability(random, 0.04, "éèàçêô") || pickLetter(random, 0x61, 0x7a),
  vietnamese: (random) => pickWithProbability(random, 0.25, "ạảấầệếịọộớờụứữđàá") || pickLetter(random, 0x61, 0x7a),
  cyrillic: (random) => pickLetter(random, 0x430, 0x44f),
  arabic: (random) =>
    pickLetter(random, 0x627, 0x63a) +
    pickLetter(random, 0x641, 0x64a) +
    pickWithProbability(random, 0.15, "\u064e\u064f\u0650\u0651"),
  hindi: (random) =>
    pickLetter(random, 0x915, 0x928) + pickWithProbability(random, 0.6, "\u093e\u093f\u0940\u0947\u094b\u094d"),
  thai: (random) =>
    pickLetter(random, 0xe01, 0xe2e) +
    pickWithProbability(random, 0.4, "\u0e31\u0e34\u0e35\u0e38\u0e39") +
    pickWithProbability(random, 0.2, "\u0e48\u0e49"),
  japanese: (random) =>
    (random.nextBoolean(0.4) ? pickLetter(random, 0x4e00, 0x9fa5) : pickLetter(random, 0x3042, 0x3093)) +
    pickWithProbability(random, 0.05, "、。"),
  korean: (random) => pickLetter(random, 0xac00, 0xd7a3),
  emoji: (random) => (random.nextBoolean(0.1) ? pickLetter(random, 0x1f600, 0x1f64f) : pickLetter(random, 0x61, 0x7a)),
} satisfies Record<string, (random: Random) => string>;

export type Script = keyof typeof SYLLABLES;
export const SCRIPTS = Object.keys(SYLLABLES) as Script[];

/** `length` code units of text in NFC, in words and lines. */
export function generateText(script: Script, length: number, random = new Random()): string {
  const maxWordLength = script === "thai" || script === "japanese" ? 30 : 8;
  const words: string[] = [];
  for (let size = 0; size < length; size += words[words.length - 1].length) {
    const word = Array.from({ length: random.nextInteger(2, maxWordLength) }, () => SYLLABLES[script](random));
    words.push(word.join("") + (random.nextBoolean(0.08) ? ".\n" : " "));
  }
  return words.join("").slice(0, length).toWellFormed().normalize("NFC");
}
