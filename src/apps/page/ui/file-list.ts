// The list of the user's files, with the role of each.
import { html, type Markup } from "../../../audit/report/html.ts";
import { formatNumber } from "../../../core/display.ts";
import type { FileRow, UserChoice } from "../messages.ts";
import { getRoleLabel, PASSIVE_ROLES } from "../roles.ts";
import { queryElement } from "./dom.ts";

export interface RowActions {
  updateChoice(name: string, choice: UserChoice): void;
  removeItem(name: string): void;
}

/** Past this many rows, records and content are shown only on request. */
const MAX_VISIBLE_ROW_COUNT = 50;
const list = queryElement("#items");
let isExpanded = false;
/** The list is rebuilt only if this changes, because rebuilding would lose a click that is in progress. */
let renderedHtml = "";

function renderRow(row: FileRow, choice: UserChoice = {}): Markup {
  const { name, isInsideItem, description, allowedRoles, details, problem, trustLabel } = row;
  const role = allowedRoles.find((value) => value === choice.role) ?? row.role;
  const options = allowedRoles.map(
    (value) => html`<option value="${value}" ${value === role && "selected"}>${getRoleLabel(value)}</option>`,
  );
  const checkbox = html`<input id="trust ${name}" type="checkbox" ${choice.isTrusted && "checked"}>`;
  return html`<li data-name="${name}"><div><b>${name}</b><small>${description}</small>
${details?.map((detail) => html`<small><code>${detail}</code></small>`)}${problem && html`<p class="failed">${problem}</p>`}
${role === row.role && trustLabel && html`<label class="trust ${!choice.isTrusted && "incomplete"}">${checkbox}${trustLabel}</label>`}</div>
<select id="role ${name}" aria-label="What ${name} is">${!role && html`<option value="" disabled selected>Choose…</option>`}${options}</select>
${!isInsideItem && html`<button id="remove ${name}" aria-label="Remove ${name}">Remove</button>`}</li>`;
}

export function showRows(rows: FileRow[], choices: ReadonlyMap<string, UserChoice>, actions: RowActions): void {
  const visibleRows = rows.filter(
    ({ role, allowedRoles }, index) =>
      isExpanded || index < MAX_VISIBLE_ROW_COUNT || (allowedRoles.length > 0 && !PASSIVE_ROLES.includes(role)),
  );
  const findRowIndex = (control: EventTarget | null): number =>
    [...list.children].findIndex((row) => row.contains(control as Node));
  const { text } = html`${visibleRows.map((row) => renderRow(row, choices.get(row.name)))}`;
  queryElement("#given").hidden = rows.length === 0;
  if (text !== renderedHtml) {
    const [focusedId, focusedIndex] = [document.activeElement?.id ?? "", findRowIndex(document.activeElement)];
    list.innerHTML = renderedHtml = text;
    // After a removal, the focus moves to the row that took its position.
    const nextRow = list.children[Math.min(focusedIndex, visibleRows.length - 1)];
    const nextControl = (nextRow?.lastElementChild as HTMLElement) ?? queryElement("#files");
    if (focusedIndex >= 0) (document.getElementById(focusedId) ?? nextControl).focus({ preventScroll: true });
  }
  list.onchange = ({ target }) => {
    const { name, role, allowedRoles } = visibleRows[findRowIndex(target)];
    // Consent is for the role that was displayed, so it fixes that role.
    if (target instanceof HTMLInputElement) actions.updateChoice(name, { role, isTrusted: target.checked });
    else if (target instanceof HTMLSelectElement)
      actions.updateChoice(name, { role: allowedRoles.at(target.selectedIndex - target.length) });
  };
  list.onclick = ({ target }) => {
    if (target instanceof HTMLButtonElement) actions.removeItem(visibleRows[findRowIndex(target)].name);
  };
  Object.assign(queryElement("#more"), {
    hidden: visibleRows.length === rows.length,
    textContent: `Show all ${formatNumber(rows.length)}`,
    onclick() {
      isExpanded = true;
      showRows(rows, choices, actions);
      list.children[MAX_VISIBLE_ROW_COUNT].querySelector("select")?.focus();
    },
  });
}
