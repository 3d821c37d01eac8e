// The report's style sheet, which the offline page extends. Print always uses the light colours.
import { Markup } from "./html.ts";

export const STYLE = /* @__PURE__ */ new Markup(`
:root { --ink: #1c2430; --soft: #55616f; --line: #d9dfe7; --card: #f4f6f9; --page: #fff;
  --verified: #14734b; --partial: #235fb0; --incomplete: #955800; --failed: #bf2929 }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --ink: #e4e9f0; --soft: #9fabba; --line: #303a47; --card: #1a212b; --page: #11161d;
    --verified: #4cc390; --partial: #7db3f7; --incomplete: #e5a942; --failed: #f67c7c }
}
* { box-sizing: border-box }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page); max-width: 66rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { font-size: 1.15rem; margin: 2rem 0 .6rem; break-after: avoid }
code { font: 12.5px/1.5 ui-monospace, monospace }
.digest { word-break: break-all }
small { color: var(--soft); display: block; font-size: 13px }
.note { color: var(--soft); font-size: 14px; margin: .4rem 0 }
.verified, .passed { color: var(--verified) }
.partial { color: var(--partial) }
.incomplete { color: var(--incomplete) }
.failed { color: var(--failed) }
.skipped { color: var(--soft) }

.headline { background: var(--card); border-left: 6px solid; border-radius: 6px; padding: .9rem 1.2rem }
.headline h1 { font-size: 1.9rem; line-height: 1.25; margin: 0 }
.headline h1 span { color: var(--ink); display: block; font-size: 1.05rem; font-weight: 600; margin-top: .2rem }
.headline p, .headline ul { color: var(--ink); margin: .4rem 0 0 }
.headline ul { padding-left: 1.2rem }
a { color: var(--partial) }
.headline a { color: inherit }
nav { display: flex; flex-wrap: wrap; font-size: 14px; gap: 0 1.1rem; margin-top: .6rem }
nav a { padding: .2rem 0 }
.totals { display: grid; grid-template-columns: repeat(4, 1fr); gap: .7rem; margin-top: .8rem }
.totals div { border: 1px solid var(--line); border-radius: 6px; padding: .5rem 1rem }
.totals b { display: block; font-size: 1.5rem; font-variant-numeric: tabular-nums }

figure { margin: 0; break-inside: avoid }
svg { display: block; overflow: visible }
svg rect { fill: currentColor }
svg text { fill: var(--soft); font-size: 12px; paint-order: stroke; stroke: var(--page); stroke-width: 3px }
svg line { stroke: var(--line) }
.mark line { stroke: var(--ink); stroke-dasharray: 3 3 }
.mark text { fill: var(--ink); font-size: 14px }
.legend { display: flex; flex-wrap: wrap; font-size: 14px; gap: 0 1.1rem; margin: .3rem 0 0 }

.group { border: 1px solid var(--line); border-radius: 6px; margin: .7rem 0 }
.group h3 { background: var(--card); border-radius: 6px 6px 0 0; font-size: 1em; font-weight: 600; margin: 0;
  padding: .55rem .7rem; break-after: avoid }
.group h3 b { margin-right: .4rem }
.group h3 code, .checks div > code { color: var(--soft); margin-left: .3rem; white-space: nowrap }
pre { font: inherit; margin: 0; padding: .55rem .7rem; white-space: pre-wrap }
.rest { margin: .4rem .7rem }
table { border-collapse: collapse; table-layout: fixed; width: 100%; font-size: 14px }
th { color: var(--soft); font-size: 13px; font-weight: 600; text-align: left }
th, td { padding: .35rem .7rem; vertical-align: top }
td { border-top: 1px solid var(--line) }
tr { break-inside: avoid }
td p, dd p { margin: 0 }
td p + p, dd p + p { margin-top: .3rem }
.faults th:nth-child(1) { width: 25% }
.faults th:nth-child(2) { width: 24% }
.chains th:nth-child(2) { width: 13% }
.sources th:nth-child(2) { width: 18% }
.chains th:nth-child(1) { width: 16% }
.sources th:nth-child(1) { width: 26% }
.rows + .rows { margin-top: .6rem }
summary { color: var(--partial); cursor: pointer }
.rows summary { border-top: 1px solid var(--line); font-size: 14px; padding: .4rem .7rem }
dl { display: grid; grid-template-columns: 11rem 1fr; font-size: 14px; margin: .6rem 0 }
dt { color: var(--soft) }
dt, dd { border-top: 1px solid var(--line); margin: 0; padding: .35rem .7rem }
dd td { border: 0; padding: 0 0 .3rem }
.fields dl { grid-template-columns: minmax(11rem, 1fr) 2fr }
.checks { font-size: 14px; list-style: none; margin: 0; padding: 0 }
.checks li { border-top: 1px solid var(--line); display: grid; grid-template-columns: 11rem 8rem 1fr;
  padding: .4rem .7rem; break-inside: avoid }

@media screen and (max-width: 900px) { svg .wide { display: none } }
@media screen and (max-width: 640px) {
  body { margin: 1rem auto }
  .totals, .checks li { grid-template-columns: 1fr 1fr }
  .checks li div { grid-column: 1 / 3 }
  table:not(.plain) thead, td:has(> div:empty) { display: none !important }
  table:not(.plain) :is(tbody, tr) { display: block }
  table:not(.plain) tr { border-top: 1px solid var(--line); padding: .4rem 0 }
  table:not(.plain) td { border: 0; display: grid; grid-template-columns: 4.6rem 1fr; gap: .4rem; padding: .1rem .7rem }
  table:not(.plain) td::before { color: var(--soft); content: attr(data-label); font-size: 13px }
  dl { display: block }
  dt { padding-bottom: 0 }
  dd { border: 0; padding-top: 0 }
}
@page { margin: 15mm }
@media print {
  body { font-size: 13px; margin: 0; max-width: none; padding: 0 }
  table, dl, .checks, .note { font-size: 12px }
  code, small, th { font-size: 11px }
  .rows details::details-content { content-visibility: visible }
  .rows summary, nav, svg .wide { display: none }
}
`);
