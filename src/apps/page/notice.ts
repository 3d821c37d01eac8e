import { html, type Markup } from "../../audit/report/html.ts";

/** A headline like that of a report, for any other outcome. */
export function renderNotice(className: string, heading: string, text?: string): Markup {
  return html`<header class="headline ${className}"><h1>${heading}</h1>${text && html`<p>${text}</p>`}</header>`;
}
