// npm run bench:verify -- [--only PATTERN]
// Times the whole `verify` command against a script for the same job. It needs about 6 GB of temporary space.
import { generateKeyPairSync } from "node:crypto";
import { linkSync, mkdirSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { createProfile, hash } from "receipt-hash";
import { generateMultilingualText, generateRepeated, writeChunks } from "../commands/files.ts";
import {
  CLI,
  formatRatio,
  measureTimeAndMemory,
  resolveBenchPath,
  runCommand,
  runMeasurements,
  timeInterleaved,
} from "../commands/processes.ts";
import { exportPem, generateEnvelopes, generateExchanges, generateReceiptChain, KEYS, SALT_KEY } from "./archives.ts";
import { benchmarkWorkerd } from "./workerd.ts";

const RECORDS = 60_000;
const ROUNDS = 5;

const [key, p256Key] = Object.entries(KEYS).map(([name, { publicKey }]) =>
  writeChunks(resolveBenchPath(`${name}.pub`), [exportPem(publicKey)]),
);
const script = resolveBenchPath("obvious-script.cjs");
buildSync({ entryPoints: ["bench/verify/obvious-script.ts"], outfile: script, bundle: true, platform: "node" });

function writeLines<Item>(name: string, items: Iterable<Item>, getRecord: (item: Item) => object = Object): string {
  function* generateLines(): Generator<string> {
    for (const item of items) yield `${JSON.stringify(getRecord(item))}\n`;
  }
  return writeChunks(resolveBenchPath(name), generateLines());
}

const createVerifyCommand = (file: string, ...flags: string[]): string[] => [
  CLI,
  "verify",
  file,
  "--public-key",
  key,
  ...flags,
];

function compareWithPeer(peer: string[], ours: string[]): string {
  const [peerMs, oursMs] = timeInterleaved(ROUNDS, peer, ours);
  return formatRatio(peerMs, oursMs);
}

function createDirectory(name: string): string {
  mkdirSync(resolveBenchPath(name));
  return resolveBenchPath(name);
}

await runMeasurements({
  "100,000 receipts alone (target: 10× the script)": () => {
    const file = writeLines("alone.jsonl", generateReceiptChain(1e5));
    const [peer, two, one] = timeInterleaved(
      ROUNDS,
      [script, file, key],
      createVerifyCommand(file, "--jobs", "2"),
      createVerifyCommand(file, "--jobs", "1"),
    );
    return `${formatRatio(peer, two)}; against one job ${formatRatio(one, two)}`;
  },
  "with content inline (target: 7×)": () => {
    const file = writeLines("inline.jsonl", generateExchanges(RECORDS));
    return compareWithPeer([script, file, key], createVerifyCommand(file));
  },
  "with content in files (target: 6×)": () => {
    const directory = createDirectory("files");
    const file = writeLines("files.jsonl", generateExchanges(RECORDS), ({ receipt, input, output }) => {
      writeFileSync(`${directory}/${receipt.id}.input.txt`, input);
      writeFileSync(`${directory}/${receipt.id}.output.json`, JSON.stringify(output));
      return receipt;
    });
    return compareWithPeer([script, file, key, directory], createVerifyCommand(file, "--content", directory));
  },
  "inline and salted with hkdf (target: 6×)": () => {
    const [file, saltKey] = [
      writeLines("salted.jsonl", generateExchanges(RECORDS, SALT_KEY)),
      writeChunks(resolveBenchPath("salt.key"), [SALT_KEY]),
    ];
    return compareWithPeer([script, file, key, "", saltKey], createVerifyCommand(file, "--key-file", saltKey));
  },
  "envelopes under Ed25519 (targets: 7×; with 21 trusted keys, 1× the same with one)": () => {
    const file = writeLines("ed25519.jsonl", generateEnvelopes(RECORDS, "ed25519"));
    const others = writeChunks(
      resolveBenchPath("others.pub"),
      Array.from({ length: 20 }, () => exportPem(generateKeyPairSync("ed25519").publicKey)),
    );
    const [peer, one, many] = timeInterleaved(
      ROUNDS,
      [script, file, key],
      createVerifyCommand(file),
      createVerifyCommand(file, "--public-key", others),
    );
    return `${formatRatio(peer, one)}; with 21 keys ${formatRatio(one, many)}`;
  },
  "envelopes under P-256 (target: 1.8×)": () => {
    const file = writeLines("p256.jsonl", generateEnvelopes(RECORDS, "p256"));
    return compareWithPeer([script, file, p256Key], [CLI, "verify", file, "--public-key", p256Key]);
  },
  "every output wrong (target: 0.5× the same archive, all right)": () => {
    const wrong = writeLines("wrong.jsonl", generateExchanges(RECORDS), (each) => ({
      ...each,
      output: { ...each.output, verdict: "refuse" },
    }));
    const [rightMs, wrongMs] = timeInterleaved(
      ROUNDS,
      createVerifyCommand(writeLines("inline.jsonl", generateExchanges(RECORDS))),
      {
        args: createVerifyCommand(wrong),
        status: 1,
      },
    );
    return formatRatio(rightMs, wrongMs);
  },
  "5,000 receipts with content, by verifyRecord in plain workerd": () => benchmarkWorkerd([...generateExchanges(5000)]),
  "a million receipts, with a report (target: 512 MiB)": () => {
    const file = writeLines("million.jsonl", generateReceiptChain(1e6));
    return `${measureTimeAndMemory(createVerifyCommand(file, "--report", resolveBenchPath("report.html")))}; one job ${measureTimeAndMemory(createVerifyCommand(file, "--jobs", "1"))}`;
  },
  "a million content files (target: 512 MiB, for any number of jobs)": () => {
    const directory = createDirectory("million");
    const file = writeLines(
      "half.jsonl",
      generateReceiptChain(5e5, (id) => {
        for (const side of ["input", "output"]) writeFileSync(`${directory}/${id}.${side}`, "{}");
        return { input_hash: hash("{}", "text"), output_hash: hash("{}", "text") };
      }),
    );
    return measureTimeAndMemory(createVerifyCommand(file, "--content", directory, "--jobs", "64"));
  },
  "2 GB of content, against hash with one job (target: 0.9×)": () => {
    const [file, directory] = [
      writeChunks(resolveBenchPath("large"), generateRepeated("", generateMultilingualText(), 5e8, "")),
      createDirectory("large-content"),
    ];
    const hashCommand = [CLI, "hash", "--profile", "text", "--jobs", "1", file];
    const digest = runCommand(hashCommand).output.split(" ")[0];
    const getDecision = (id: string): object => {
      for (const side of ["input", "output"]) linkSync(file, `${directory}/${id}.${side}`);
      return { input_hash: digest, output_hash: digest, output_profile: createProfile("text") };
    };
    const receipts = writeLines("two.jsonl", generateReceiptChain(2, getDecision));
    const createCommand = (jobs: string): string[] =>
      createVerifyCommand(receipts, "--content", directory, "--jobs", jobs);
    const [hashMs, one, two] = timeInterleaved(
      3,
      [...hashCommand, file, file, file],
      createCommand("1"),
      createCommand("2"),
    );
    return `one job ${formatRatio(hashMs, one)}, two jobs ${formatRatio(hashMs, two)}`;
  },
});
