// The messages between the page and its workers. A worker keeps no state, so each request carries all of the input.
import type { Preset } from "../../hash/profile/presets.ts";
import type { RequiredCheck } from "../../records/options.ts";
import type { SignedMessage } from "../../records/receipt/format.ts";
import type { RoleValue } from "./roles.ts";

/** By path, relative to the directory and with "/" separators. */
export type DirectoryFiles = Map<string, File>;

/** A file or a directory that the user gave. */
export interface InputItem {
  /** Unique among the items. */
  name: string;
  data: File | DirectoryFiles;
  /** Set if it was listed through an API that omits the names that the browser considers unsafe. */
  mayBeIncomplete?: boolean;
}

/** The user's decisions about an item, or about a file inside one. */
export interface UserChoice {
  role?: RoleValue | undefined;
  isTrusted?: boolean;
}

/** The form's fields by name. An empty string is an unset option. */
export interface FormOptions
  extends Record<`require-${RequiredCheck}` | "chain" | "roundIntegers" | "plainDsse" | "allowLegacy", boolean>,
    Record<"heads" | "since" | "exclude" | "recordAt" | "predicateType" | "jobs", string> {
  signedMessage: SignedMessage;
  assumeProfile: Preset | "";
}

export interface AuditJobRequest {
  items: InputItem[];
  /** By the name of a row. */
  choices: Map<string, UserChoice>;
  options: FormOptions;
}

/** The fields of the form for computing a digest. If `file` is set, it is hashed in place of `text`. */
export interface HashJobRequest
  extends Record<"text" | "preset" | "customProfile" | "secretHex" | "receiptId" | "expectedDigest", string> {
  roundsIntegers: boolean;
  file: File | undefined;
}

/** One row of the list of files. */
export interface FileRow {
  name: string;
  isInsideItem?: boolean;
  description?: string;
  /** Undefined until the role is determined. */
  role?: RoleValue | undefined;
  allowedRoles: RoleValue[];
  /** Values to compare by eye, such as a key's fingerprint. */
  details?: string[];
  /** Why the file cannot be used in its role. */
  problem?: string | undefined;
  /** Set if the file is used only once the user ticks a checkbox with this label. */
  trustLabel?: string | undefined;
}

/** A button, and what it changes. */
export interface Offer {
  label: string;
  options?: Partial<FormOptions>;
  roles?: [rowName: string, role: RoleValue][];
  /** Replaces the item of the same name. */
  replacement?: InputItem;
  /** Moves the focus to this row's checkbox, and changes nothing. */
  focusedRow?: string;
}

/** A question, a likely mistake, or a way to get further. */
export interface Advice {
  text: string;
  offers: Offer[];
}

export interface JobResult {
  /** HTML, in which all text from the files is escaped. */
  body?: string;
  error?: string;
  advice?: Advice[];
  /** Set if there is no verdict until the user answers `advice`. */
  isQuestion?: boolean;
  /** By the label of the link that saves it. */
  downloads?: Record<string, File | undefined>;
  /** Why there is no heads file to save, if the run had chains. */
  headsWithheld?: string | undefined;
}

export type JobMessage =
  /** `fraction` is from 0 to 1, if the total is known. */
  | { kind: "progress"; text: string; fraction?: number | undefined }
  | { kind: "rows"; rows: FileRow[] }
  /** Requests another worker, which serves verification tasks on `port`. */
  | { kind: "thread"; port: MessagePort }
  | { kind: "end"; result: JobResult };

export function postToPage(message: JobMessage): void {
  postMessage(message, { transfer: message.kind === "thread" ? [message.port] : [] });
}

export function reportProgress(text: string, fraction?: number): void {
  postToPage({ kind: "progress", text, fraction });
}
