import { concatBytes, decodeUtf8 } from "./bytes.ts";

/**
 * One step of a pipeline. It is given the content in chunks, the final one marked `last`, and writes its result to the
 * next step. A chunk is valid only during the call.
 *
 * A step that meets a fault first passes on what came before it, then throws. So the fault reported is the first in
 * the content, regardless of chunk boundaries.
 */
export interface Stage<Chunk = Uint8Array> {
  write(chunk: Chunk, isLast: boolean): void;
}

/** A last stage with backpressure. */
export interface AsyncSink extends Stage {
  /** Settles when it can take more. */
  readonly drained?: Promise<unknown> | undefined;
}

export interface AsyncSha256 extends AsyncSink {
  /** The digest, once the last chunk is written. */
  readonly hex: string | Promise<string>;
}

export type Content = string | Uint8Array;

/** The end of a pipeline whose result is the bytes themselves. */
export class ByteCollector implements Stage {
  private chunks: Uint8Array<ArrayBuffer>[] = [];

  write(chunk: Uint8Array): void {
    this.chunks.push(new Uint8Array(chunk));
  }

  /** Returns the bytes written since the last call. */
  takeBytes(): Uint8Array<ArrayBuffer> {
    const chunks = this.chunks;
    this.chunks = [];
    return chunks.length === 1 ? chunks[0] : concatBytes(chunks);
  }
}

/** The same for a result that is text. */
export class TextCollector implements Stage {
  /** Set by the last chunk. */
  text = "";
  private collector: ByteCollector | undefined;

  write(chunk: Uint8Array, isLast: boolean): void {
    if (!isLast) this.collector ??= new ByteCollector();
    this.collector?.write(chunk);
    if (isLast) this.text = decodeUtf8(this.collector?.takeBytes() ?? chunk);
  }
}
