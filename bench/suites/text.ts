import { createProfile, type HashingProfile, hash, type ProfileLike } from "receipt-hash";
import type { BenchmarkGroup, Comparison } from "../compare.ts";
import type { BenchmarkInputs } from "../inputs.ts";
import { computeHostDigest, decodeText } from "../peers.ts";
import { generateProse, type LanguageName, separateToneMarks } from "../prose.ts";
import { generateText, type Script } from "../texts.ts";

export function createHashComparison(
  name: string,
  content: string | Uint8Array,
  profile: ProfileLike,
  peers: Comparison["peers"],
): Comparison {
  const expected = hash(content, profile, { engine: "js" });
  return { name, bytes: Buffer.byteLength(content), expected, ours: () => hash(content, profile), peers };
}

function createNormalizationComparison(
  name: string,
  bytes: Uint8Array,
  normalization: HashingProfile["normalization"],
): Comparison {
  const transform = (text: string): string =>
    normalization === "strip-cr" ? text.replaceAll("\r", "") : text.normalize(normalization);
  return createHashComparison(name, bytes, createProfile("text", { normalization }), {
    "decode, string method, node:crypto": () => computeHostDigest(transform(decodeText(bytes))),
  });
}

function createStringComparison(name: string, text: string): Comparison {
  return createHashComparison(name, text, "text", {
    "normalize, crypto.hash": () => computeHostDigest(text.normalize("NFC")),
  });
}

function createStringComparisons(bytes: number): Comparison[] {
  const bytesPerUnit: Partial<Record<Script, number>> = { english: 1, french: 1.04, cyrillic: 1.85, japanese: 2.9 };
  return Object.entries(bytesPerUnit).map(([script, size]) => {
    // Decoded, as a string from the network would be.
    const text = decodeText(Buffer.from(generateText(script as Script, Math.round(bytes / size))));
    return createStringComparison(script, text);
  });
}

function createProseComparison(language: LanguageName, transform = (text: string): string => text): Comparison {
  return createNormalizationComparison(language, Buffer.from(transform(generateProse(language, 300_000))), "NFC");
}

function createProseStringComparison(language: LanguageName): Comparison {
  const bytes = Buffer.from(generateProse(language, 1e6)).subarray(0, 1e6);
  return createStringComparison(language, decodeText(bytes.subarray(0, bytes.lastIndexOf("\n"))));
}

const RUNNING_PROSE = ["Spanish", "Polish", "Ukrainian", "Japanese", "Arabic", "Thai", "Hindi"] as const;
const DECOMPOSED_PROSE = ["Czech", "Greek", "Korean"] as const;

export function createTextGroups({ texts }: BenchmarkInputs): BenchmarkGroup[] {
  const transformTexts = (transform: (text: string) => string): [string, Uint8Array][] =>
    texts.map(([name, bytes]) => [name, Buffer.from(transform(decodeText(bytes)))]);
  return [
    {
      title: "NFC of UTF-8 bytes",
      target: "6× mean, none under 3×",
      createComparisons: () => texts.map(([name, bytes]) => createNormalizationComparison(name, bytes, "NFC")),
    },
    {
      title: "NFC of running prose",
      target: "7× mean, none under 5.5×",
      createComparisons: () => RUNNING_PROSE.map((language) => createProseComparison(language)),
    },
    {
      title: "NFC of prose that needs composing",
      target: "5× mean, none under 3.5×",
      createComparisons: () => [
        ...DECOMPOSED_PROSE.map((language) => createProseComparison(language, (text) => text.normalize("NFD"))),
        createProseComparison("Vietnamese", separateToneMarks),
      ],
    },
    {
      title: "NFC of decomposed input",
      target: "2×",
      createComparisons: () =>
        transformTexts((text) => text.normalize("NFD")).map(([name, bytes]) =>
          createNormalizationComparison(name, bytes, "NFC"),
        ),
    },
    ...(["NFD", "NFKC", "NFKD"] as const).map((form) => ({
      title: `${form} of UTF-8 bytes`,
      target: "3×",
      createComparisons: () => texts.map(([name, bytes]) => createNormalizationComparison(name, bytes, form)),
    })),
    {
      title: "strip-cr",
      target: "4×",
      createComparisons: () =>
        transformTexts((text) => text.replaceAll("\n", "\r\n")).map(([name, bytes]) =>
          createNormalizationComparison(name, bytes, "strip-cr"),
        ),
    },
    {
      title: "the same texts as strings",
      target: "1.2×",
      createComparisons: () => texts.map(([name, bytes]) => createStringComparison(name, decodeText(bytes))),
    },
    {
      title: "1 MB string of prose",
      target: "2× mean, none under 1.4×",
      createComparisons: () => RUNNING_PROSE.map(createProseStringComparison),
    },
    { title: "64-byte string", target: "0.8×", createComparisons: () => createStringComparisons(64) },
    { title: "1 kB string", target: "none", createComparisons: () => createStringComparisons(1000) },
    { title: "1 MB string", target: "1.2×", createComparisons: () => createStringComparisons(1e6) },
  ];
}
