import { formatForDisplay } from "../../core/display.ts";

/** Trusted HTML, which `html` inserts without escaping. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type HtmlContent = Markup | string | number | false | undefined | HtmlContent[];

function renderContent(part: HtmlContent): string {
  if (part instanceof Markup) return part.text;
  if (Array.isArray(part)) return part.map(renderContent).join("");
  if (part === false || part === undefined) return "";
  return formatForDisplay(String(part)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template tag that escapes every interpolated string. */
export function html(literals: TemplateStringsArray, ...parts: HtmlContent[]): Markup {
  return new Markup(literals.reduce((text, literal, index) => text + renderContent(parts[index - 1]) + literal));
}
