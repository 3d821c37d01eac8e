// The SQL of the Postgres store.
//
// One table holds everything, so that one grant covers it and one dump is consistent. A pruned row has no `receipt`.
// Rows with an empty `agent` hold the archive state.
import { encodeUtf8 } from "../../core/bytes.ts";
import { hash } from "../../hash/hash.ts";
import { MAX_PAGE_BYTES, MAX_PAGE_RECEIPTS, STORE_FORMAT } from "../store.ts";

/** A btree key may have about 2,700 bytes. */
const MAX_KEY_LENGTH = 500;

/** Applies JSON's escapes, since Postgres text cannot hold NUL. */
export function escapeKey(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

export function encodeAgentKey(agent: string): string {
  const escaped = escapeKey(agent);
  // No JSON escape starts with "\s", so a digest is never another agent's key.
  return escaped.length <= MAX_KEY_LENGTH ? escaped : `\\${hash(encodeUtf8(agent), "binary")}`;
}

/** Returns undefined for a key that is a digest. */
export function decodeAgentKey(key: string): string | undefined {
  return key.startsWith("\\s") ? undefined : JSON.parse(`"${key}"`);
}

/** The SQL for the key of an escaped id. The migration needs it in SQL, so every statement derives it there. */
function formatIdKey(escapedId: string): string {
  const digest = `chr(92) || 'sha256:' || encode(sha256(convert_to(${escapedId}, 'UTF8')), 'hex')`;
  return `CASE WHEN octet_length(${escapedId}) <= ${MAX_KEY_LENGTH} THEN ${escapedId} ELSE ${digest} END`;
}

/** Cuts off the rows of `query` after about MAX_PAGE_BYTES. `octet_length` does not decompress a value. */
function limitPageBytes(query: string, order: string): string {
  return `SELECT * FROM (
      SELECT *, sum(octet_length(receipt)) OVER (ORDER BY ${order}) - octet_length(receipt) AS byte_offset
      FROM (${query} ORDER BY ${order} LIMIT ${MAX_PAGE_RECEIPTS}) AS candidates
    ) AS page WHERE byte_offset < ${MAX_PAGE_BYTES} ORDER BY ${order}`;
}

/**
 * The one statement that takes a table from format 1 to 2, on one line. Of a repeated id, the first receipt keeps it.
 * Existing rows get positions up to 0, in chain order and otherwise in physical order.
 */
function formatMigration(table: string): string {
  // `json` refuses \u0000 and lone surrogates, so every escape is escaped once more before parsing.
  const escapedId = String.raw`regexp_replace(receipt, $r$(\\["\\])|\\$r$, $r$\\\\\1$r$, 'g')::json->>'id'`;
  return `DO $$ BEGIN
    ALTER TABLE ${table} ADD id text COLLATE "C", ADD position bigint, ADD receipt_hash text, ADD archive_state text,
      ALTER receipt DROP NOT NULL;
    WITH parsed AS MATERIALIZED (SELECT agent, sequence, ${escapedId} AS id,
        max(ctid) OVER (PARTITION BY agent ORDER BY sequence) AS rank FROM ${table}),
      numbered AS (SELECT agent, sequence, id,
        row_number() OVER (ORDER BY rank, sequence) - count(*) OVER () AS position,
        row_number() OVER (PARTITION BY id ORDER BY rank, sequence) AS occurrence FROM parsed)
    UPDATE ${table} AS t SET format = CASE t.format WHEN 1 THEN 2 ELSE t.format END, position = n.position,
      id = CASE WHEN n.occurrence = 1 THEN ${formatIdKey("n.id")} END
      FROM numbered AS n WHERE (t.agent, t.sequence) = (n.agent, n.sequence);
    ALTER TABLE ${table} ALTER position SET NOT NULL, ADD UNIQUE (id), ADD CHECK (format >= 2);
    ALTER TABLE ${table} ALTER position ADD GENERATED ALWAYS AS IDENTITY;
    CREATE INDEX ON ${table} (position) WHERE receipt IS NOT NULL;
    END $$`.replace(/\s+/g, " ");
}

/** `table` is quoted, with its schema. */
export function createStatements(table: string) {
  const selectNewest = (agent: string): string => `LATERAL (SELECT agent, format, receipt FROM ${table}
    WHERE agent = ${agent} ORDER BY sequence DESC LIMIT 1) AS newest`;
  return {
    // `receipt` is text, since jsonb refuses \u0000 and would reserialize the rest. A new table is migrated at once.
    createFormat1: `CREATE TABLE ${table} (
      agent text COLLATE "C" NOT NULL, sequence bigint NOT NULL, format smallint NOT NULL, receipt text NOT NULL,
      PRIMARY KEY (agent, sequence))`,
    migrate: formatMigration(table),
    // One long parameter is much faster to send than an array, in which every quote would be escaped.
    insert: `INSERT INTO ${table} (agent, sequence, format, id, receipt)
      SELECT agent, sequence, ${STORE_FORMAT}, ${formatIdKey("id")}, receipt
      FROM unnest($1::text[], $2::bigint[], $3::text[], string_to_array($4, chr(10))) AS batch (agent, sequence, id, receipt)`,
    selectNewest: `SELECT newest.* FROM unnest($1::text[]) AS requested (agent), ${selectNewest("requested.agent")}`,
    // A loose index scan, so its time does not grow with the length of the chains.
    selectNewestPage: limitPageBytes(
      `WITH RECURSIVE agents (name, depth) AS (
        SELECT min(agent), 1 FROM ${table} WHERE agent > $1
        UNION ALL SELECT (SELECT min(agent) FROM ${table} WHERE agent > name), depth + 1 FROM agents
          WHERE name IS NOT NULL AND depth < ${MAX_PAGE_RECEIPTS})
      SELECT newest.* FROM agents, ${selectNewest("agents.name")}`,
      "agent",
    ),
    selectByIds: `SELECT requested.id, agent, format, receipt, receipt_hash FROM unnest($1::text[]) AS requested (id),
      LATERAL (SELECT * FROM ${table} WHERE id = ${formatIdKey("requested.id")} LIMIT 1) AS found`,
    // Valid in format 1 too, so that a role that cannot migrate can export.
    selectPageByChain: limitPageBytes(
      `SELECT agent, sequence, format, receipt FROM ${table} WHERE (agent, sequence) > ($1, $2) AND receipt IS NOT NULL`,
      "agent, sequence",
    ),
    selectPageByPosition: limitPageBytes(
      `SELECT position, format, receipt FROM ${table} WHERE position > $1 AND position <= $2 AND receipt IS NOT NULL`,
      "position",
    ),
    selectLastPosition: `SELECT max(position) AS position FROM ${table} WHERE receipt IS NOT NULL`,
    prune: `UPDATE ${table} AS t SET receipt = NULL, receipt_hash = pruned.hash
      FROM unnest($1::bigint[], $2::text[]) AS pruned (position, hash)
      WHERE t.position = pruned.position AND receipt IS NOT NULL
        AND sequence < (SELECT max(sequence) FROM ${table} WHERE agent = t.agent) RETURNING format`,
    selectArchiveState: `SELECT format, archive_state FROM ${table} WHERE agent = '' ORDER BY sequence DESC LIMIT 1`,
    insertArchiveState: `INSERT INTO ${table} (agent, sequence, format, archive_state)
      SELECT '', coalesce(max(sequence), 0) + 1, ${STORE_FORMAT}, $1 FROM ${table} WHERE agent = ''`,
  };
}

/**
 * Resolves the quoted name $1. `role_schema` is set if a table named $2 is in another schema, and either that one or
 * the current one is named after a role.
 */
export const DESCRIBE_TABLE = `SELECT current_setting('server_encoding') AS encoding,
  (SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass($1)) AS schema,
  quote_ident(current_schema()) AS default_schema,
  EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = 'archive_state') AS is_migrated,
  (SELECT min(nspname::text) FROM pg_class JOIN pg_namespace AS n ON n.oid = relnamespace WHERE relname = $2
    AND EXISTS (SELECT FROM pg_roles WHERE rolname IN (nspname, current_schema()))) AS role_schema`;

export interface TableDescription {
  encoding: string;
  /** Quoted if need be. Null if the table does not exist. */
  schema: string | null;
  default_schema: string | null;
  is_migrated: boolean;
  role_schema: string | null;
}
