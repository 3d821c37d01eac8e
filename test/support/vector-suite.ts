// The suite that every runtime runs: the vectors, and the stream cases. It uses nothing but web standards.
import hasherStates from "../../vectors/hasher-states.json" with { type: "json" };
import json from "../../vectors/json.json" with { type: "json" };
import legacy from "../../vectors/legacy.json" with { type: "json" };
import profiles from "../../vectors/profiles.json" with { type: "json" };
import receipts from "../../vectors/receipts.json" with { type: "json" };
import statements from "../../vectors/statements.json" with { type: "json" };
import text from "../../vectors/text.json" with { type: "json" };

export const HASHING_VECTORS = [...text.cases, ...json.cases, ...profiles.cases];

const encodeUtf8 = (string) => new TextEncoder().encode(string);
const decodeHex = (hex) =>
  hex === undefined ? undefined : Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
export const decodeContent = ({ text, hex }) => text ?? decodeHex(hex);
const decodeSecrets = ({ salt, key, ...rest }) => ({ ...rest, salt: decodeHex(salt), key: decodeHex(key) });

function createChunkedStream(content, chunkSize) {
  let offset = 0;
  return new ReadableStream({
    pull(controller) {
      if (offset >= content.length) return controller.close();
      controller.enqueue(content.slice(offset, offset + chunkSize));
      offset += chunkSize;
    },
  });
}

/** A call's result, or those parts of its error that `expected` names. */
async function captureOutcome(call, expected) {
  try {
    return await call();
  } catch (error) {
    return expected ? Object.fromEntries(Object.keys(expected).map((name) => [name, error[name]])) : String(error);
  }
}

function createHashingCases(library, engine) {
  return HASHING_VECTORS.map(
    ({ name, profile, content: encodedContent, digest, error, salt, key, receiptId, roundIntegers }) => {
      const content = decodeContent(encodedContent);
      const options = decodeSecrets({ salt, key, receiptId, roundIntegers, engine });
      const calls = [
        () => library.hash(content, profile, options),
        () => library.hashStream(createChunkedStream(content, 1), profile, options),
      ];
      return {
        name,
        run: () => Promise.all(calls.map((call) => captureOutcome(call, error))),
        expected: calls.map(() => digest ?? error),
      };
    },
  );
}

function createHasherStateCases(library, engine) {
  return hasherStates.cases.map(({ name, profile, state, rest, digest }) => ({
    name: `a saved state ${name}`,
    run() {
      const resavedState = library.restoreHasher(decodeHex(state), profile, { engine }).saveState();
      return library.restoreHasher(resavedState, profile, { engine }).update(decodeContent(rest)).digest();
    },
    expected: digest,
  }));
}

function createLegacyCases(library, engine) {
  return legacy.cases.map(({ name, text, canonical, error }) => ({
    name: `legacy: ${name}`,
    run: () =>
      captureOutcome(
        () => new TextDecoder().decode(library.canonicalizeText(text, "legacy-sortkeys-json-v0", { engine })),
        error,
      ),
    expected: canonical ?? error,
  }));
}

function summarizeResult({ verdict, checks, root, contentRootAlg, limitations }, limitation) {
  const problems = Object.entries(checks).filter(([, { status }]) => status === "failed" || status === "incomplete");
  const codes = Object.fromEntries(problems.map(([name, { code }]) => [name, code]));
  return [verdict, codes, root, contentRootAlg ?? null, limitation && limitations[0]];
}

function createRecordCases(kind, cases, verify) {
  return cases.map(({ name, record, options, verdict, problems, root, contentRootAlg, limitation }) => ({
    name: `${kind}: ${name}`,
    run: async () => summarizeResult(await verify(record, options), limitation),
    expected: [verdict, problems, root, contentRootAlg ?? null, limitation],
  }));
}

async function computeHostDigest(string) {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", encodeUtf8(string)));
  return `sha256:${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

function createStreamCases(library, engine) {
  const options = { engine };
  const [decomposed, composed] = ["n\u0303€\u1102\u1161😀", "ñ€나😀"].map((piece) => piece.repeat(20_000));
  const euros = `["${"€".repeat(100_000)}"]`;
  const matchesHostDigest = async (digest, hashed) => (await digest) === (await computeHostDigest(hashed));
  const getRejection = (promise) =>
    promise.then(
      () => "resolved",
      (error) => error?.code ?? error,
    );
  const cases = {
    "bytes cut inside characters": () =>
      matchesHostDigest(
        library.hashStream(createChunkedStream(encodeUtf8(decomposed), 4099), "text", options),
        composed,
      ),
    "strings cut inside pairs": () =>
      matchesHostDigest(library.hashStream(createChunkedStream(decomposed, 8195), "text", options), composed),
    "a Blob": () => matchesHostDigest(library.hashStream(new Blob([euros]), "json", options), euros),
    "a large one-shot string": () => matchesHostDigest(library.hash(decomposed, "text", options), composed),
    "a value": () =>
      matchesHostDigest(
        library.hashValue({ b: [0.1, 1e21], a: composed }, "json", options),
        `{"a":"${composed}","b":[0.1,1e+21]}`,
      ),
    async "streams at once"() {
      const digests = [1000, 777, 5001].map((chunkSize) =>
        library.hashStream(createChunkedStream(encodeUtf8(euros), chunkSize), "json", options),
      );
      return (await Promise.all(digests.map((digest) => matchesHostDigest(digest, euros)))).every(Boolean);
    },
    async "HashingStream passes bytes through"() {
      const hashing = new library.HashingStream("text", options);
      const passed = await new Response(createChunkedStream(encodeUtf8(decomposed), 5000).pipeThrough(hashing)).text();
      return passed === decomposed && matchesHostDigest(hashing.digest, composed);
    },
    async "HashingStream refuses bad content on both sides"() {
      const hashing = new library.HashingStream("json", options);
      const piping = createChunkedStream(encodeUtf8("[1,]"), 1).pipeThrough(hashing).pipeTo(new WritableStream());
      return (await getRejection(piping)) !== "resolved" && (await getRejection(hashing.digest)) === "invalid-json";
    },
    async "HashingStream rejects when its source fails"() {
      const hashing = new library.HashingStream("binary", options);
      const source = new ReadableStream({ pull: (controller) => controller.error(new Error("gone")) });
      await getRejection(source.pipeThrough(hashing).pipeTo(new WritableStream()));
      return (await getRejection(hashing.digest)).message === "gone";
    },
    async "HashingStream rejects when its reader cancels"() {
      const hashing = new library.HashingStream("binary", options);
      await hashing.readable.cancel(new Error("enough"));
      return (await getRejection(hashing.digest)).message === "enough";
    },
    async "CanonicalizingStream emits an object that was spilled"() {
      const filler = "x".repeat(5_000_000);
      const source = createChunkedStream(encodeUtf8(`{"b":"${filler}","a":1.0}`), 1_000_000);
      const output = source.pipeThrough(new library.CanonicalizingStream("json", options));
      return (await new Response(output).text()) === `{"a":1,"b":"${filler}"}`;
    },
    async "CanonicalizingStream passes a cancellation to its writer"() {
      const { readable, writable } = new library.CanonicalizingStream("text", options);
      const { closed } = writable.getWriter();
      await readable.cancel(new Error("enough"));
      return (await getRejection(closed)).message === "enough";
    },
    async "a timer aborts an endless stream"() {
      const source = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(100_000)) });
      const controller = new AbortController();
      setTimeout(() => controller.abort("stop"), 1);
      return (
        (await getRejection(library.hashStream(source, "binary", { engine, signal: controller.signal }))) === "stop"
      );
    },
    async "an abort ends a stalled stream"() {
      const controller = new AbortController();
      const digest = library.hashStream(new ReadableStream(), "text", { engine, signal: controller.signal });
      controller.abort("stop");
      return (await getRejection(digest)) === "stop";
    },
    async "each algorithm signs and verifies, from keys in DER"() {
      const rsa = { modulusLength: 2048, publicExponent: Uint8Array.of(1, 0, 1), hash: "SHA-256" };
      const curves = ["P-256", "P-384"].map((namedCurve) => ({ name: "ECDSA", namedCurve }));
      const claim = { subject: [{ digest: { sha256: (await computeHostDigest("a")).slice(7) } }], predicate: {} };
      const verdicts = [];
      for (const algorithm of [...curves, { ...rsa, name: "RSASSA-PKCS1-v1_5" }, { ...rsa, name: "RSA-PSS" }]) {
        const { privateKey, publicKey } = await crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
        const exportDer = async (format, key) => new Uint8Array(await crypto.subtle.exportKey(format, key));
        const isPss = algorithm.name === "RSA-PSS";
        const signer = isPss ? privateKey : await library.importPrivateKey(await exportDer("pkcs8", privateKey));
        const { envelope } = await library.signSvr(claim, { signer });
        const publicKeys = [isPss ? publicKey : await exportDer("spki", publicKey)];
        verdicts.push((await library.verifyRecord(envelope, { publicKeys, subjects: [new Blob(["a"])] })).verdict);
      }
      return verdicts.every((verdict) => verdict === "verified");
    },
    async "sealed and signed records verify, before and after a key has a table"() {
      const { privateKey: signer, publicKey } = await crypto.subtle.generateKey("Ed25519", true, ["sign", "verify"]);
      const draft = { agent: { id: "a" }, model: {}, decision: { type: "t" }, input: decomposed, output: { ok: true } };
      const receipt = await library.sealReceipt(draft, { signer, engine });
      const { envelope } = await library.signSvr(
        { subject: [{ digest: { sha256: "ab".repeat(32) } }], predicate: {} },
        { signer },
      );
      const results = [];
      for (let count = 0; count < 150; count++)
        results.push(await library.verifyStatement(envelope, { publicKeys: [publicKey] }));
      results.push(await library.verifyReceipt(receipt, { publicKeys: [publicKey], input: composed, engine }));
      return results.every(({ verdict }) => verdict === "verified");
    },
    async "a P-256 key accepts its own envelopes and no altered one, before and after it has a table"() {
      const keys = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign", "verify"]);
      const sign = async (sha256) =>
        (await library.signSvr({ subject: [{ digest: { sha256 } }], predicate: {} }, { signer: keys.privateKey }))
          .envelope;
      const [envelope, { payload }] = [await sign("ab".repeat(32)), await sign("cd".repeat(32))];
      const getVerdict = async (record) =>
        (await library.verifyStatement(record, { publicKeys: [keys.publicKey] })).verdict;
      const verdicts = new Set();
      for (let count = 0; count < 150; count++)
        verdicts.add(`${await getVerdict(envelope)}, ${await getVerdict({ ...envelope, payload })}`);
      return [...verdicts].join() === "verified, failed";
    },
  };
  return Object.entries(cases).map(([name, run]) => ({ name: `streams: ${name}`, run, expected: true }));
}

/** Each case passes if `await run()` has the same JSON as `expected`. */
export function createSuiteCases(library, engine) {
  return [
    ...createHashingCases(library, engine),
    ...createHasherStateCases(library, engine),
    ...createLegacyCases(library, engine),
    ...createRecordCases("receipt", receipts.cases, (record, options) =>
      library.verifyReceipt(record, { ...decodeSecrets(options), engine }),
    ),
    ...createRecordCases("Statement", statements.cases, library.verifyStatement),
    ...createStreamCases(library, engine),
  ];
}

/** For a runtime with no test runner. `wasm` is "available", or the code that asking for that engine gave. */
export async function runSuite(library) {
  const wasm = await captureOutcome(() => library.hash("", "text", { engine: "wasm" }) && "available", { code: true });
  const report = { wasm: wasm.code ?? wasm, passed: 0, failures: [] };
  for (const engine of wasm === "available" ? ["auto", "wasm", "js"] : ["auto", "js"]) {
    for (const { name, run, expected } of createSuiteCases(library, engine)) {
      let timer: ReturnType<typeof setTimeout>;
      const timeout = new Promise((resolve) => {
        timer = setTimeout(resolve, 5000, "timed out");
      });
      const actual = JSON.stringify(await Promise.race([captureOutcome(run), timeout]));
      clearTimeout(timer);
      if (actual === JSON.stringify(expected)) report.passed++;
      else report.failures.push(`${name} on ${engine}: ${actual}`);
    }
  }
  return report;
}
