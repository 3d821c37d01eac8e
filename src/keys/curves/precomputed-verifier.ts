// Verifies with the host until a key has been seen often enough, and from then on with that key's precomputed table.
import { compile } from "#curves";
import type { Message, SignatureVerifier, VerifierOptions } from "../verifier.ts";
import { NARROW_DIGIT_BITS, WIDE_DIGIT_BITS } from "./abi.ts";
import type { CurveParameters } from "./curve.ts";
import { PrecomputedTables } from "./tables.ts";

/** The host takes about twice as long for this many signatures as building a table does. */
export const SIGNATURES_BEFORE_TABLE = 64;

type Bytes = Uint8Array<ArrayBuffer>;

/** The state that all keys of one curve share. */
export class CurveContext {
  /** The wide tables, and then the narrow ones, once they are loaded. */
  private readonly tableSets: PrecomputedTables[] = [];
  private isWasmForbidden = false;
  /** Converts a message to the kernel's input: for ECDSA, its digest. */
  readonly prepareMessage: (message: Message) => Message;
  private readonly createCurve: () => CurveParameters;

  constructor(createCurve: () => CurveParameters, prepareMessage: CurveContext["prepareMessage"]) {
    this.createCurve = createCurve;
    this.prepareMessage = prepareMessage;
  }

  /**
   * Keys beyond the wide tables get narrow ones, which makes an audit under 60 keys 1.6 times as fast. The module is compiled
   * on demand, so that a program that verifies few signatures never pays for it.
   */
  buildTable(key: Bytes): void {
    const { tableSets } = this;
    const setIndex = tableSets[0]?.hasRoom() === false ? 1 : 0;
    try {
      const digitBits = setIndex === 0 ? WIDE_DIGIT_BITS : NARROW_DIGIT_BITS;
      if (!this.isWasmForbidden)
        tableSets[setIndex] ??= new PrecomputedTables(compile(), this.createCurve(), digitBits);
    } catch {
      this.isWasmForbidden = true;
    }
    tableSets[setIndex]?.buildTable(key);
  }

  findTables(key: Bytes): PrecomputedTables | undefined {
    return this.tableSets.find((tables) => tables.hasTable(key));
  }
}

export class PrecomputedKeyVerifier implements SignatureVerifier {
  private readonly context: CurveContext;
  private readonly key: Bytes;
  private readonly host: SignatureVerifier;
  /** Valid signatures that the host has verified since the last table was built. Forged records cause no builds. */
  private validCount = 0;

  constructor(context: CurveContext, key: Bytes, host: SignatureVerifier) {
    this.context = context;
    this.key = key;
    this.host = host;
  }

  verify(message: Message, signature: Bytes, options?: VerifierOptions): boolean | Promise<boolean> {
    if (options?.engine === "js") return this.host.verify(message, signature);
    const { context, key } = this;
    if (this.validCount >= SIGNATURES_BEFORE_TABLE) {
      context.buildTable(key);
      this.validCount = 0;
    }
    const tables = context.findTables(key);
    if (!tables) return this.verifyAndCount(message, signature);
    return new Promise((resolve) => {
      tables.verify(key, context.prepareMessage(message), signature, (isValid) => {
        // The host confirms each rejection, so a bug in the kernel could cost time but never fail a good record.
        if (isValid || (isValid === false && options?.isSpeculative)) resolve(isValid);
        else resolve(Promise.resolve().then(() => this.host.verify(message, signature)));
      });
    });
  }

  private verifyAndCount(message: Message, signature: Bytes): boolean | Promise<boolean> {
    const countResult = (isValid: boolean): boolean => {
      if (isValid) this.validCount++;
      return isValid;
    };
    const result = this.host.verify(message, signature);
    return result instanceof Promise ? result.then(countResult) : countResult(result);
  }
}
