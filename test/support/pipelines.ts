import { TextCollector } from "../../src/core/stage.ts";
import { createCanonicalPipeline } from "../../src/hash/canonical.ts";
import { resolveHashConfig, startPipeline } from "../../src/hash/config.ts";
import { createSha256 } from "../../src/hash/engine/dispatch.ts";
import { captureOutcome } from "./common.ts";

function writeChunks(pipeline, chunks, afterChunk = () => {}) {
  for (const chunk of chunks) {
    pipeline.write(chunk, false);
    afterChunk();
  }
  pipeline.write(new Uint8Array(0), true);
}

/** Hashes chunks without the hasher's batching, so that each chunk boundary reaches the engine. */
export function hashThroughEngine(chunks, profile, options, afterChunk = undefined) {
  return captureOutcome(() => {
    const config = resolveHashConfig(profile, options);
    const sha256 = createSha256(config.engine);
    writeChunks(startPipeline(config, sha256), chunks, afterChunk);
    return `sha256:${sha256.hex}`;
  });
}

/** The same for canonical text, since no profile names the legacy dialect. */
export function canonicalizeChunks(chunks, dialect, engine) {
  return captureOutcome(() => {
    const collector = new TextCollector();
    writeChunks(createCanonicalPipeline(dialect, { engine }, collector), chunks);
    return collector.text;
  });
}
