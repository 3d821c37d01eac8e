import { ReceiptHashError } from "../../core/errors.ts";
import { formatJsonPointer, type JsonPath } from "../../core/faults.ts";

/**
 * Propagates an error up through the containers, each of which prepends its key, so that the writer tracks no path. An
 * exception from a getter is not wrapped.
 */
export class SerializationError {
  readonly error: ReceiptHashError;
  readonly path: JsonPath = [];
  readonly containers: object[];

  /** `container` is the offending value, if it may close a cycle. */
  constructor(error: ReceiptHashError, container?: object) {
    this.error = error;
    this.containers = container ? [container] : [];
  }

  toError(): ReceiptHashError {
    const { path, containers } = this;
    const cycleDepth = containers.findIndex((container, depth) => containers.indexOf(container) < depth);
    const { code, reason } = cycleDepth < 0 ? this.error : createUnsupportedValueError("a circular reference").error;
    return new ReceiptHashError(code, reason, {
      pointer: formatJsonPointer(cycleDepth < 0 ? path : path.slice(0, cycleDepth)),
    });
  }
}

export function createUnsupportedValueError(description: string): SerializationError {
  return new SerializationError(
    new ReceiptHashError("unsupported-value", `${description} cannot be written as JSON without loss`),
  );
}

/** Prepends a container and key to the path of a propagating SerializationError. */
export function prependContainer(error: unknown, container: object, key: string | number): unknown {
  if (error instanceof SerializationError) {
    error.path.unshift(key);
    error.containers.unshift(container);
  }
  return error;
}
