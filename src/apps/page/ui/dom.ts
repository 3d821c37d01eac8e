import { type HtmlContent, html } from "../../../audit/report/html.ts";

export const queryElement = <ElementType extends HTMLElement>(selector: string): ElementType =>
  document.querySelector(selector) as ElementType;

/** A string in `content` becomes text, never markup. */
export function setContent(selector: string, content?: HtmlContent): void {
  queryElement(selector).innerHTML = html`${content}`.text;
}

const listFields = (form: HTMLElement): HTMLInputElement[] => [...form.querySelectorAll<HTMLInputElement>("[name]")];
const getValueProperty = ({ type }: HTMLInputElement): "checked" | "value" =>
  type === "checkbox" ? "checked" : "value";

/** The fields are the only copy of their values, so what is displayed is what is used. */
export function readForm<Values>(form: HTMLElement): Values {
  return Object.fromEntries(listFields(form).map((field) => [field.name, field[getValueProperty(field)]])) as Values;
}

export function updateForm(form: HTMLElement, changes: Record<string, unknown>): void {
  for (const field of listFields(form))
    if (field.name in changes) Object.assign(field, { [getValueProperty(field)]: changes[field.name] });
}

/** Updates the progress bar and status line in `section`. Without `text`, the section is no longer busy. */
export function showProgress(section: HTMLElement, text?: string, fraction?: number): void {
  const bar = section.querySelector("progress") as HTMLProgressElement;
  bar.hidden = !text;
  if (fraction === undefined) bar.removeAttribute("value");
  else bar.value = fraction;
  setContent(`#${section.id} .status`, text && [text, "…"]);
  section.ariaBusy = String(!bar.hidden);
}
