// The read errors that an audit must distinguish. Any other affects only its own file.
import { ReceiptHashError } from "./errors.ts";

/** The file is truncated, corrupt or over a limit. As evidence, it fails. */
export class CorruptFileError extends ReceiptHashError {
  constructor(reason: string, options?: ErrorOptions) {
    super("unreadable", reason, {}, options);
  }
}

/** A system resource failed, such as a full disk. No verdict may depend on that, so it ends the run. */
export class SystemResourceError extends ReceiptHashError {
  constructor(reason: string, options?: ErrorOptions) {
    super("unreadable", reason, {}, options);
  }
}
