// Parses a Statement's bytes strictly, and checks that they are canonical.
import { COMMA } from "../../core/characters.ts";
import { expectReceiptHashError, ReceiptHashError } from "../../core/errors.ts";
import { type Check, createFailedCheck, PASSED } from "../../core/verdict.ts";
import { createCanonicalPipeline } from "../../hash/canonical.ts";
import { withCanonicalText } from "../../hash/engine/canonical-text.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { parseValidatedJson } from "../../hash/json/parse.ts";
import { type CanonicalText, createQuery, selectCached, selectParsed } from "../../hash/json/query.ts";
import { type ContentRootAlg, getRootDialect, JCS, LEGACY, type Statement, validateStatement } from "./format.ts";

const BOM_FIRST_BYTE = 0xef;
const NO_DIFFERENCE = -1;

/** The members that verification reads. A predicate can be megabytes, so only its `evidenceRefs` is parsed. */
const STATEMENT_QUERY = /* @__PURE__ */ (() =>
  createQuery({
    _type: selectCached(),
    contentRootAlg: selectCached(),
    predicate: { evidenceRefs: selectParsed() },
    predicateType: selectCached(),
    subject: selectParsed(),
  }))();

function projectStatement(text: CanonicalText): unknown {
  const statement = text.project(STATEMENT_QUERY);
  return statement?.predicate && statement;
}

export class StatementPayload {
  private readonly bytes: Uint8Array;
  private readonly engine: Engine;
  /** For each algorithm tried: the offset of the first non-canonical byte, NO_DIFFERENCE, or the parse error. */
  private readonly differences: Partial<Record<ContentRootAlg, number | ReceiptHashError>> = {};

  constructor(bytes: Uint8Array, engine: Engine = "auto") {
    this.bytes = bytes;
    this.engine = engine;
  }

  /** Returns all members, or only those that verification reads. Large integers are rounded. */
  parseStatement(members: "all" | "projected"): Statement {
    // JSON.parse has no depth limit and hides duplicate keys, so a canonicalising pass validates the text first. If
    // that pass uses the Statement's own algorithm, `checkCanonical` reuses its result.
    const isValidated = members === "all" && this.isLikelyLegacy() && typeof this.getDifference(LEGACY) === "number";
    const projection = isValidated
      ? undefined
      : this.canonicalize(JCS, members === "all" ? undefined : projectStatement);
    const jcsResult = this.differences[JCS];
    if (jcsResult instanceof ReceiptHashError) {
      // The legacy form can represent any integer, and a lone surrogate.
      const mayBeLegacy = jcsResult.code === "number-overflow" || jcsResult.code === "lone-surrogate";
      const error = mayBeLegacy ? this.getDifference(LEGACY) : jcsResult;
      if (error instanceof ReceiptHashError) throw error;
    }
    const value = projection ?? parseValidatedJson(this.bytes);
    validateStatement(value);
    return value;
  }

  checkCanonical(algorithm: ContentRootAlg): Check {
    const difference = this.getDifference(algorithm);
    if (difference === NO_DIFFERENCE) return PASSED;
    if (typeof difference !== "number")
      return createFailedCheck(difference.code, `the payload has no canonical form: ${difference.message}`);
    const message = `the payload is not canonical under ${algorithm}, from byte ${difference} on`;
    return createFailedCheck("not-canonical", message);
  }

  assertNoByteOrderMark(): void {
    if (this.bytes[0] === BOM_FIRST_BYTE)
      throw new ReceiptHashError("invalid-json", "signed JSON cannot start with a byte order mark");
  }

  /** In both canonical forms, `contentRootAlg` directly follows `_type`. A wrong guess only costs a second pass. */
  private isLikelyLegacy(): boolean {
    return this.bytes[this.bytes.indexOf(COMMA) + ',"contentRootAlg":"'.length] !== JCS.charCodeAt(0);
  }

  private getDifference(algorithm: ContentRootAlg): number | ReceiptHashError {
    if (this.differences[algorithm] === undefined) this.canonicalize(algorithm);
    return this.differences[algorithm] as number | ReceiptHashError;
  }

  /** Records where the bytes differ from their canonical form, and returns the result of `project` on that form. */
  private canonicalize(algorithm: ContentRootAlg, project?: (text: CanonicalText) => unknown): unknown {
    const { engine } = this;
    return withCanonicalText(engine, (text) => {
      try {
        createCanonicalPipeline(getRootDialect(algorithm), { engine, roundIntegers: true }, text).write(
          this.bytes,
          true,
        );
      } catch (error) {
        this.differences[algorithm] = expectReceiptHashError(error);
        return undefined;
      }
      this.differences[algorithm] = text.findFirstDifference(this.bytes) ?? NO_DIFFERENCE;
      return project?.(text);
    });
  }
}
