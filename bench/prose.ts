// Generated running prose with no markup. Each language has a vocabulary built from its own letters, in roughly their
// real proportions, and words are drawn from it by Zipf's law. No sentence recurs, so no branch is learned by heart.
import { Random } from "./random.ts";

/** Groups of choices, each after the weight of one choice in it. A lone "_" is the choice of nothing. */
type Weights = string;

interface Language {
  /** The parts of a syllable, in order. */
  parts: Weights[];
  maxSyllables: number;
  /** Replaces one vowel of most words, as the stress accent of Greek does. */
  accent?: [RegExp, string];
  /** What follows a word. */
  separators?: Weights;
}

const LATIN_SEPARATORS = "85:␣ 8:,␣ 5:.␣ 1:.\n 0.3:␣–␣ ”␣ ␣“";

const LANGUAGES = {
  Spanish: {
    parts: ["8:_ d l s c r n t 3:m p b g v 1:qu h f j z y ñ", "12:a e 8:o 5:i u 0.6:á é í ó ú", "25:_ 4:s n r 2:l"],
    maxSyllables: 4,
  },
  Polish: {
    parts: ["5:n r w s t k z d p m 3:_ j l ł cz rz sz 1:b g ż ś ch", "9:a i o e 4:y u 2:ą ę ó", "20:_ 1:ć ń ł m j w z"],
    maxSyllables: 4,
  },
  Czech: {
    parts: [
      "6:n t s v l k d r p m 2:_ z j h b c č ř ž š",
      "9:o e a 4:i u í 3:á ě y 2:é ý 0.7:ů ú",
      "20:_ 2:m l t 0.5:ň ť ch",
    ],
    maxSyllables: 4,
  },
  Ukrainian: {
    parts: ["6:н в т р с к 3:_ л д м п з 1:б г ч х ж ш ц щ", "9:о а 6:и і е 3:у я 1:ю є ї", "20:_ 2:й в ть м"],
    maxSyllables: 4,
    separators: "85:␣ 8:,␣ 5:.␣ 1:.\n 0.5:␣—␣ »␣ ␣«",
  },
  Greek: {
    parts: ["8:τ _ 4:ν σ κ π ρ μ λ 1.5:γ δ θ χ φ 0.5:β ξ ζ ψ", "11:α ο 8:ι ε 5:η υ 2:ω", "12:_ 2:ς ν"],
    maxSyllables: 4,
    accent: [/[αοιεηυω](?=.{1,3}$)(?<=...)/u, "$&\u0301"],
  },
  Arabic: {
    parts: [
      "12:ا ل 6:ي م و ن ر ت 3:ب ة ع د ف ه ق س ك 2:أ ح ج 1:إ ى ط ص خ ش ض ز ث ذ غ 0.4:ء ئ ظ آ ؤ",
      "200:_ 1:\u064b \u064e \u064f \u0650 \u0651",
    ],
    maxSyllables: 8,
    separators: "88:␣ 7:،␣ 4:.␣ 1:.\n",
  },
  Hindi: {
    parts: [
      "9:क र 5:ह स न त म 3:य ल प व द 1.5:ज ब ग श अ थ भ ए च ट 0.6:ध ख औ इ उ आ ण ष फ ड़ ज़ ढ़",
      "30:_ 16:ा 11:े 8:् 6:ि ी 4:ो ं 2:ु ै ों 1:ू ें 0.3:ौ ृ ाँ",
    ],
    maxSyllables: 5,
    separators: "88:␣ 6:,␣ 5:।␣ 1:।\n",
  },
  Thai: {
    parts: [
      "20:_ 4:เ 1.5:แ ไ ใ โ",
      "6:น ร ก 4:อ ม ท ว ล ส ต ห ค 2:ด ป ย บ จ ข พ ช 0.5:ถ ผ ศ ซ ณ ธ ภ ษ ญ ฟ",
      "40:_ 9:ั 6:ี ิ 2:ื ุ ู ึ ็",
      "40:_ 9:่ ้ 1:์",
      "12:_ 8:า 4:น ง 2:ะ ย ม ก อ ำ",
    ],
    maxSyllables: 2,
    separators: "88:_ 11:␣ 1:\n",
  },
  Japanese: {
    parts: [
      "14:漢 3:カ 4:_",
      "6:_ の い 4:に た は を と る し て が で な 2:か っ れ ら も す り こ だ ま さ き く う ん 0.5:あ け ど そ つ よ わ ば じ",
    ],
    maxSyllables: 3,
    separators: "82:_ 11:、 5:。 1:。\n 0.7:「 」 （ ） ・",
  },
  Korean: {
    parts: [
      "22:ᄋ 12:ᄀ 8:ᄃ ᄉ ᄌ ᄒ 6:ᄂ ᄅ 4:ᄆ ᄇ 1.5:ᄎ ᄐ ᄑ ᄏ 0.4:ᄁ ᄄ ᄊ",
      "21:ᅡ 14:ᅵ ᅳ 10:ᅥ ᅩ 6:ᅮ 4:ᅢ ᅦ ᅧ 1.5:ᅪ ᅴ ᅬ ᅭ ᅯ ᅲ ᅣ",
      "55:_ 14:ᆫ 8:ᆯ ᆼ 5:ᆨ 3:ᆷ 1.5:ᆸ ᆻ ᆺ",
    ],
    maxSyllables: 5,
  },
  Vietnamese: {
    parts: [
      "8:c t đ 5:v th l h n m nh ch tr 3:b s ng kh d 1.5:_ ph gi qu r x",
      "20:a 8:o ô i ư ê 5:u â ơ iê ươ 2:e ă uô",
      "30:_ 20:\u0301 \u0300 \u0323 10:\u0309 4:\u0303",
      "25:_ 15:n ng 8:i c 5:t m nh 3:u y o p",
    ],
    maxSyllables: 1,
  },
} satisfies Record<string, Language>;

export type LanguageName = keyof typeof LANGUAGES;

function createWeightedPicker(weights: Weights, random: Random): () => string {
  const choices: string[] = [];
  let weight = 0;
  for (const entry of weights.split(" ")) {
    const [, weightText, choice] = /^(?:([\d.]+):)?(.+)$/su.exec(entry) as string[];
    weight = weightText ? Number(weightText) : weight;
    choices.push(...Array(Math.round(10 * weight)).fill(choice.replace("_", "").replaceAll("␣", " ")));
  }
  return () => random.pick(choices);
}

/** In Japanese, 漢 stands for any kanji and カ for a run of katakana. */
function expandJapanesePlaceholders(word: string, random: Random): string {
  const generateLetters = (count: number, first: number, last: number): string =>
    String.fromCharCode(...Array.from({ length: count }, () => random.nextInteger(first, last)));
  return word
    .replaceAll("漢", () => generateLetters(random.nextInteger(1, 2), 0x4e00, 0x9fa5))
    .replaceAll("カ", () => `${generateLetters(random.nextInteger(1, 3), 0x30a2, 0x30f3)}${random.pick(["", "ー"])}`);
}

const VOCABULARY_SIZE = 20_000;

/** About `length` code units of prose, in NFC. */
export function generateProse(name: LanguageName, length: number, random = new Random()): string {
  const { parts, maxSyllables, accent, separators = LATIN_SEPARATORS }: Language = LANGUAGES[name];
  const [pickSeparator, ...partPickers] = [separators, ...parts].map((weights) =>
    createWeightedPicker(weights, random),
  );
  const generateSyllable = (): string => partPickers.map((pickPart) => pickPart()).join("");
  const words = Array.from({ length: VOCABULARY_SIZE }, () => {
    const word = Array.from({ length: random.nextInteger(1, maxSyllables) }, generateSyllable).join("");
    return expandJapanesePlaceholders(accent ? word.replace(...accent) : word, random).normalize("NFC");
  });
  const tokens: string[] = [];
  for (let size = 0; size < length; size += tokens[tokens.length - 1].length) {
    // The word of rank r comes up in proportion to 1 / r. The commonest are left out, so that no few words set the mix.
    const rank = Math.floor(20 * (VOCABULARY_SIZE / 20) ** random.nextFraction());
    tokens.push(words[rank] + pickSeparator());
  }
  return tokens.join("");
}

/** Vietnamese as Windows' keyboard and code page 1258 write it: whole vowels, each followed by its tone mark. */
export function separateToneMarks(text: string): string {
  const tone = /[\u0300\u0301\u0303\u0309\u0323]/;
  return text.replace(/\P{ASCII}/gu, (letter) => {
    const parts = letter.normalize("NFD");
    return parts.replace(tone, "").normalize("NFC") + (tone.exec(parts)?.[0] ?? "");
  });
}
