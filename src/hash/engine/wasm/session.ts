// All hashers share one WebAssembly instance, since instantiation takes far longer than hashing a short text.
//
// A session is the processing of one content. Between chunks its state is usually small: a truncated character, pending
// marks, the open JSON containers. It stays in the instance until another session needs the instance. Then it is copied
// out, and restored at its next chunk. A state that is too large to copy keeps its instance, and the other sessions get
// a new one.
//
// WebAssembly memory never shrinks, so a large instance stops being shared, and is collected with its session.
import type { Stage } from "../../../core/stage.ts";
import { getKernelModule } from "./compile.ts";
import { type ActiveSession, KernelInstance } from "./instance.ts";

export const MAX_SHARED_MEMORY_BYTES = 8 * 1024 * 1024;
const MAX_SPARE_MEMORY_BYTES = 32 * 1024 * 1024;

let shared: KernelInstance | undefined;
/** A grown instance, for the next large chunk: fresh memory would add 60% to the time of a 9 MB object. */
let spare: WeakRef<KernelInstance> | undefined;

/** Stateless kernels, such as SHA-256, may be called on this instance while a session is active in it. */
export function getSharedInstance(): KernelInstance {
  shared ??= new KernelInstance(getKernelModule());
  return shared;
}

/** Returns an instance without an active session. */
function acquireIdleInstance(chunkLength: number): KernelInstance {
  const grown = chunkLength > MAX_SHARED_MEMORY_BYTES / 2 ? spare?.deref() : undefined;
  if (grown) {
    spare = undefined;
    return grown;
  }
  const activeSession = shared?.session;
  if (activeSession && !activeSession.suspend()) shared = undefined;
  return getSharedInstance();
}

export class KernelSession implements ActiveSession {
  readonly sink: Stage;
  private readonly steps: number;
  /** The state is in `instance`, or else in `savedState`, or else not yet initialised. */
  private instance: KernelInstance | undefined;
  private savedState: Uint8Array | undefined;

  constructor(steps: number, sink: Stage) {
    this.steps = steps;
    this.sink = sink;
  }

  /** Returns an instance that holds this session's state. Must be called before each chunk. */
  acquireInstance(chunkLength: number): KernelInstance {
    if (this.instance) return this.instance;
    const instance = acquireIdleInstance(chunkLength);
    instance.session = this;
    this.instance = instance;
    if (this.savedState) {
      instance.views.bytes.set(this.savedState, instance.scratch);
      instance.kernels.restoreSession();
    } else {
      instance.kernels.resetSession(this.steps);
    }
    return instance;
  }

  /** Must be called after each chunk. `hasEnded` means that the chunk was the last, or caused an error. */
  releaseInstance(hasEnded: boolean): void {
    const instance = this.instance as KernelInstance;
    if (hasEnded) instance.session = this.instance = undefined;
    const size = instance.views.bytes.length;
    if (size <= MAX_SHARED_MEMORY_BYTES) return;
    if (shared === instance) shared = undefined;
    // On Workers, WeakRef depends on a compatibility flag.
    if (hasEnded && size <= MAX_SPARE_MEMORY_BYTES && globalThis.WeakRef) spare = new WeakRef(instance);
  }

  suspend(): boolean {
    const instance = this.instance as KernelInstance;
    const size = instance.kernels.saveSession();
    if (size === 0) return false;
    this.savedState = instance.getByteRange(instance.scratch, size).slice();
    instance.session = this.instance = undefined;
    return true;
  }
}
