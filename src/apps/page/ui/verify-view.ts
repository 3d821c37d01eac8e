// The verifier's state: the user's items and choices. Every change to them starts a new run.
import { formatForDisplay } from "../../../core/display.ts";
import type { FileRow, FormOptions, InputItem, Offer, UserChoice } from "../messages.ts";
import { queryElement, readForm, setContent, showProgress, updateForm } from "./dom.ts";
import { type RowActions, showRows } from "./file-list.ts";
import { startJob } from "./jobs.ts";
import { clearResult, resultSection, revealResult, showResult } from "./result.ts";

const optionsForm = queryElement<HTMLFormElement>("#options form");
const DEFAULT_OPTIONS = readForm<Record<string, unknown>>(optionsForm);

let items: InputItem[] = [];
/** From the last run. They stay in place during the next one. */
let rows: FileRow[] = [];
const choices = new Map<string, UserChoice>();
/** No run starts while a directory is being listed. */
const pendingListings = new Set<unknown>();
let cancelJob = (): void => {};

const rowActions: RowActions = {
  updateChoice(name, choice) {
    choices.set(name, choice);
    restartAudit({ revealsResult: choice.isTrusted });
  },
  removeItem(name) {
    removeItems(new Set([name]), { keepsRoles: false });
    restartAudit();
  },
};

/** Consent never outlives the bytes that it was given for. */
function removeItems(names: Set<string>, { keepsRoles }: { keepsRoles: boolean }): void {
  const isRemoved = (rowName: string): boolean =>
    [...rowName.matchAll(/[/:]|$/g)].some(({ index }) => names.has(rowName.slice(0, index)));
  for (const [name, { isTrusted }] of choices)
    if (isRemoved(name) && !(keepsRoles && isTrusted === undefined)) choices.delete(name);
  items = items.filter(({ name }) => !names.has(name));
  rows = rows.filter(({ name }) => !isRemoved(name));
}

/** An item replaces an earlier one of the same name. */
function addItems(added: InputItem[]): void {
  const names = new Set<string>();
  for (const item of added) {
    const baseName = item.name;
    for (let copyNumber = 2; names.has(item.name); copyNumber++) item.name = `${baseName} (${copyNumber})`;
    names.add(item.name);
  }
  removeItems(names, { keepsRoles: true });
  items = items.concat(added);
  rows = rows.concat(added.map(({ name }) => ({ name, allowedRoles: [] })));
}

function acceptOffer({ options = {}, roles = [], replacement, focusedRow }: Offer): void {
  if (focusedRow) {
    document.getElementById(`trust ${formatForDisplay(focusedRow)}`)?.focus();
    return;
  }
  updateForm(optionsForm, options);
  for (const [name, role] of roles) choices.set(name, { role });
  if (replacement) addItems([replacement]);
  restartAudit({ revealsResult: true });
}

function restartAudit({ revealsResult, event }: { revealsResult?: boolean; event?: Event } = {}): void {
  cancelJob();
  clearResult();
  showRows(rows, choices, rowActions);
  const options = readForm<FormOptions>(optionsForm);
  // The form may be collapsed, so its summary counts the options that differ from their defaults.
  const changedCount = Object.entries(options).filter(([name, value]) => value !== DEFAULT_OPTIONS[name]).length;
  setContent("#options summary", ["Options", changedCount > 0 && ` (${changedCount} set)`]);
  if (pendingListings.size > 0) showProgress(resultSection, "Listing the folder");
  if (pendingListings.size > 0 || items.length === 0) return;
  const request = { items, choices, options };
  cancelJob = startJob(request, {
    section: resultSection,
    event,
    onRows(newRows) {
      rows = newRows;
      showRows(rows, choices, rowActions);
    },
    onResult(result) {
      showResult(result, acceptOffer);
      // Until a key is trusted, the user's next step is in the list of files.
      const hasTrustedKey = rows.some(({ name, role }) => role === "key" && choices.get(name)?.isTrusted);
      if (revealsResult && (hasTrustedKey || !result.body)) revealResult();
    },
  });
}

/** Call it as soon as a listing starts, since a directory may take a long time. */
export async function addPendingItems(pendingItems: InputItem[] | Promise<InputItem[]>): Promise<void> {
  pendingListings.add(pendingItems);
  restartAudit();
  try {
    const added = await pendingItems;
    // "Start again" discards a listing that is in progress.
    if (!pendingListings.delete(pendingItems)) return;
    addItems(added);
    setContent("#notice", added.length === 0 && "Nothing was added: no folder was chosen, or it has no files.");
    restartAudit({ revealsResult: added.length > 0 });
  } catch (error) {
    if (pendingListings.delete(pendingItems)) showResult({ error: (error as Error).message }, acceptOffer);
  }
}

export function startVerifyView(): void {
  optionsForm.oninput = (event) => restartAudit({ event });
  queryElement("#clear").onclick = () => {
    [items, rows] = [[], []];
    choices.clear();
    pendingListings.clear();
    optionsForm.reset();
    queryElement("#files").focus();
    restartAudit();
  };
}
