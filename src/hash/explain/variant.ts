import type { Stage } from "../../core/stage.ts";

/** An accidental change to content before it is hashed. */
export interface Transformation {
  /** Stable, and listed in the manual. */
  code: string;
  description: string;
}

/** Content after some transformations. It is written on demand, since it can be far larger than the original. */
export interface ContentVariant {
  transformations: Transformation[];
  /** May throw a ReceiptHashError. */
  writeTo(stage: Stage): void;
}
