import { WINDOW_SIZE } from "../../../core/abi.ts";
import { decodeUtf8, EMPTY_BYTES } from "../../../core/bytes.ts";
import { SHA256_BLOCK_SIZE as BLOCK_SIZE, type PortableSha256, type Sha256State } from "../sha256.ts";
import { getSharedInstance } from "./session.ts";

/** The eight state words, which lie just before the kernel's input. */
const STATE_SIZE = 32;

export class WasmSha256 implements PortableSha256 {
  hex = "";
  /** The state and the unfinished block, between writes. */
  private savedState: Uint8Array | undefined;
  private totalBytes = 0;

  write(chunk: Uint8Array, isLast: boolean): void {
    const { kernels, shaInput, views } = getSharedInstance();
    if (this.savedState) views.bytes.set(this.savedState, shaInput - STATE_SIZE);
    else kernels.startSha256();

    let bufferedLength = this.totalBytes % BLOCK_SIZE;
    this.totalBytes += chunk.length;
    for (let offset = 0; offset < chunk.length; offset += WINDOW_SIZE) {
      const window = chunk.length > WINDOW_SIZE ? chunk.subarray(offset, offset + WINDOW_SIZE) : chunk;
      views.bytes.set(window, shaInput + bufferedLength);
      bufferedLength = kernels.updateSha256(bufferedLength + window.length);
    }

    if (isLast) {
      kernels.finishSha256(bufferedLength, this.totalBytes);
      this.hex = decodeUtf8(views.hex);
    } else {
      this.savedState ??= new Uint8Array(STATE_SIZE + BLOCK_SIZE);
      this.savedState.set(views.bytes.subarray(shaInput - STATE_SIZE, shaInput + BLOCK_SIZE));
    }
  }

  exportState(): Sha256State {
    if (!this.savedState) this.write(EMPTY_BYTES, false);
    const { buffer } = this.savedState as Uint8Array;
    const { totalBytes } = this;
    const partialBlock = new Uint8Array(buffer, STATE_SIZE, totalBytes % BLOCK_SIZE).slice();
    return { words: new Int32Array(buffer.slice(0, STATE_SIZE)), totalBytes, partialBlock };
  }

  importState({ words, totalBytes, partialBlock }: Sha256State): void {
    this.savedState = new Uint8Array(STATE_SIZE + BLOCK_SIZE);
    new Int32Array(this.savedState.buffer).set(words);
    this.savedState.set(partialBlock, STATE_SIZE);
    this.totalBytes = totalBytes;
  }
}
