// The `wasm` engine.
import type { Content, Stage } from "../../../core/stage.ts";
import type { OpenObjectSize } from "../../json/container-stack.ts";
import { type EncodedLengths, type PipelineCarry, WindowedPipeline } from "../windows.ts";
import type { KernelInstance } from "./instance.ts";
import { KernelSession } from "./session.ts";

export class WasmPipeline extends WindowedPipeline {
  private readonly session: KernelSession;
  /** Set only during a write. */
  private instance: KernelInstance | undefined;

  constructor(steps: number, sink: Stage) {
    super(steps);
    this.session = new KernelSession(steps, sink);
  }

  override write(chunk: Content, isLast: boolean): void {
    this.instance = this.session.acquireInstance(chunk.length);
    let hasEnded = true;
    try {
      super.write(chunk, isLast);
      hasEnded = isLast;
    } finally {
      this.instance = undefined;
      this.session.releaseInstance(hasEnded);
    }
  }

  exportCarry(): PipelineCarry {
    const instance = this.session.acquireInstance(0);
    const pendingText = instance.getByteRange(instance.input, instance.kernels.exportCarry()).slice();
    const [decodedBytes, base64Bits, sextetCount, paddingCount] = new Float64Array(
      instance.views.buffer,
      instance.scratch,
      4,
    );
    return { inputBytes: this.offset, decodedBytes, base64Bits, sextetCount, paddingCount, pendingText };
  }

  importCarry({ inputBytes, decodedBytes, base64Bits, sextetCount, paddingCount, pendingText }: PipelineCarry): void {
    const { kernels, views } = this.session.acquireInstance(0);
    this.offset = inputBytes;
    views.window.set(pendingText);
    kernels.importCarry(inputBytes, decodedBytes, base64Bits, sextetCount, paddingCount, pendingText.length);
  }

  measureOpenObject(): OpenObjectSize {
    const { kernels } = this.session.acquireInstance(0);
    const offset = kernels.getOpenObjectOffset();
    return { offset, inputBytes: kernels.getOpenObjectBytes(), keyCount: kernels.getOpenKeyCount() };
  }

  spillValues(storeSize: number): void {
    this.session.acquireInstance(0).kernels.spillValues(storeSize);
  }

  protected getWindow(): Uint8Array {
    return (this.instance as KernelInstance).views.window;
  }

  protected processWindow(length: number, isWellFormed: boolean, isLast: boolean): void {
    (this.instance as KernelInstance).kernels.processWindow(length, Number(isWellFormed), Number(isLast));
  }

  protected override encodeText(text: string): EncodedLengths | undefined {
    return (this.instance as KernelInstance).encodeText(text);
  }
}
