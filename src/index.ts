// The entry `receipt-hash`: everything that runs on every runtime.

export type * from "./buckets/bucket.ts";
export { createR2Bucket, type R2Binding } from "./buckets/r2.ts";
export type { Remedy } from "./core/remedy.ts";
export type { Check, CheckCode, Verdict, Verification } from "./core/verdict.ts";
export { type ExplainOptions, type Explanation, explainMismatch } from "./hash/explain.ts";
export * from "./hash.ts";
export { importPrivateKey, type PublicKeyInput } from "./keys/import-key.ts";
export type { Signer } from "./keys/signer.ts";
export type { ArchiveReceiptsOptions, ArchiveResult } from "./ledger/archive/archiver.ts";
export { createInclusionProof, type ProofOptions } from "./ledger/archive/prove.ts";
export { restoreLedger } from "./ledger/archive/restore.ts";
export type { CallMetadata, CreateFetchOptions, ModelCall } from "./ledger/calls/fetch.ts";
export type { StreamDraft } from "./ledger/calls/pending-receipt.ts";
export type { SealingStream, SealStreamOptions } from "./ledger/calls/sealing-stream.ts";
export { storeContent } from "./ledger/content.ts";
export type { EraseOptions } from "./ledger/erasure.ts";
export { type AppendOptions, type Ledger, type LedgerOptions, openLedger } from "./ledger/ledger.ts";
export type { LedgerStore, PrunedReceipt, ReadableStore, ReceiptPage, StoredReceipt } from "./ledger/store.ts";
export { type DurableStorage, durableObjectStore } from "./ledger/stores/durable-object.ts";
export { type PostgresStoreOptions, postgresStore } from "./ledger/stores/postgres.ts";
export type { PostgresPool } from "./ledger/stores/postgres-connection.ts";
export {
  type RecordVerification,
  type VerifyReceiptOptions,
  type VerifyRecordOptions,
  type VerifyStatementOptions,
  verifyAnyRecord as verifyRecord,
  verifyReceipt,
  verifyStatement,
} from "./records/library.ts";
export { createReceiptId, type LedgerDraft } from "./records/receipt/draft.ts";
export type { Agent, Decision, Model, Receipt, SignedMessage } from "./records/receipt/format.ts";
export { type ReceiptDraft, type SealOptions, sealReceipt } from "./records/receipt/seal.ts";
export type { ReceiptVerification } from "./records/receipt/verify.ts";
export type { Envelope } from "./records/statement/dsse.ts";
export {
  citeStatement,
  type Evidence,
  type EvidenceRef,
  matchesAnchor,
  matchesEvidenceRef,
} from "./records/statement/evidence.ts";
export type { ContentRootAlg, ResourceDescriptor, Statement } from "./records/statement/format.ts";
export {
  type Claim,
  type EvalResultPredicate,
  type SvrPredicate,
  signEvalResult,
  signSvr,
  signTestResult,
  type TestResultPredicate,
} from "./records/statement/predicates.ts";
export { canonicalizeStatement, statementContentRoot } from "./records/statement/root.ts";
export {
  addSignature,
  type EnvelopeSigningOptions,
  type SignedStatement,
  type SignStatementOptions,
  signStatement,
} from "./records/statement/sign.ts";
export type { Subject } from "./records/statement/subject-files.ts";
export type { StatementVerification } from "./records/statement/verify.ts";
