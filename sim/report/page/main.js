// Builds the page, and connects its panels to the search box, the keyboard, the inspector and the URL fragment.

import { Address } from "./address.js";
import { formatCount, queryRequired } from "./dom.js";
import { renderInspector } from "./inspector.js";
import { Panel } from "./panel.js";

/** @import { RunData } from "./types.js" */

/** @type {RunData[]} */
const runs = JSON.parse(queryRequired(document, "#runs", HTMLScriptElement).text);
const searchBox = queryRequired(document, "#search", HTMLInputElement);
const panels = runs.map(
  (data) => new Panel(data, { onSelect: activate, onFilterChange: updateStatus, onViewChange: () => address.update() }),
);
const address = new Address(panels);
let active = panels[0];

/** Shows the selected event of `panel`, and clears the selection of the others. @param {Panel} panel */
function activate(panel) {
  if (panel !== active) {
    active.setSelection(undefined);
    active.sidebar.showSelection(undefined);
  }
  active = panel;
  const inspector = queryRequired(document, "#inspector", HTMLElement);
  const { selected } = panel.diagram;
  if (selected) renderInspector(inspector, panel.run, selected, (term) => panel.filterBy(term));
  else inspector.replaceChildren();
  updateStatus();
}

/** `matches` are those that Enter visits: the shown ones, or else the hidden ones. `current` is -1 if none is selected. */
function getSearchResult() {
  const all = panels.flatMap((panel) => panel.search(searchBox.value.trim()).map((record) => ({ panel, record })));
  const shown = all.filter(({ panel, record }) => panel.diagram.scene.isShown[record.step.index]);
  const matches = shown.length > 0 ? shown : all;
  const current = matches.findIndex(({ record }) => record.step === active.diagram.selected?.step);
  return { matches, current, hiddenCount: all.length - shown.length, shownCount: shown.length };
}

/** Brings the search count and the address up to date. */
function updateStatus() {
  const { matches, current, hiddenCount, shownCount } = getSearchResult();
  const total = formatCount(matches.length);
  const count = current < 0 ? `${total} found` : `${formatCount(current + 1)} of ${total}`;
  const hidden =
    hiddenCount === 0 ? "" : shownCount === 0 ? ", all hidden" : `, and ${formatCount(hiddenCount)} hidden`;
  queryRequired(document, "#found", HTMLOutputElement).value = searchBox.value.trim() === "" ? "" : count + hidden;
  address.update();
}

/** Selects the next or previous match after the selected event, wrapping around. @param {1 | -1} direction */
function selectMatch(direction) {
  const { matches } = getSearchResult();
  const step = active.diagram.selected?.step;
  const isBeyond = (/** @type {(typeof matches)[0]} */ { panel, record }) =>
    !step || (panels.indexOf(panel) - panels.indexOf(active) || record.step.index - step.index) * direction > 0;
  const match = direction > 0 ? (matches.find(isBeyond) ?? matches[0]) : (matches.findLast(isBeyond) ?? matches.at(-1));
  match?.panel.select(match.record.step, match.record);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { target, key, shiftKey } = event;
  if (target === searchBox && key === "Enter") return selectMatch(shiftKey ? -1 : 1);
  if (target instanceof HTMLInputElement && target.type === "search")
    return key === "Escape" || key === "Enter" ? target.blur() : undefined;
  if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement) return;
  const { run, diagram } = active;
  const step = diagram.selected?.step;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    ArrowRight: () => active.step(1, shiftKey),
    ArrowLeft: () => active.step(-1, shiftKey),
    ArrowUp: step && (() => active.select(run.findCause(step) ?? step)),
    ArrowDown: step && (() => active.select(run.findEffect(step) ?? step)),
    Escape: () => active.select(undefined),
    "+": () => diagram.zoom(2),
    "=": () => diagram.zoom(2),
    "-": () => diagram.zoom(0.5),
    0: () => diagram.showAll(),
    "/": () => searchBox.focus(),
  };
  if (actions[key]) event.preventDefault();
  actions[key]?.();
}

for (const box of address.checkboxes) {
  box.addEventListener("change", () => {
    for (const panel of panels) panel.refresh();
    updateStatus();
  });
}
searchBox.addEventListener("input", updateStatus);
address.container.addEventListener("scroll", () => address.update());
document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", (event) => address.restore(new URL(event.newURL).hash));
if (location.hash !== "") address.restore(location.hash);
// For the console, and for tests that need to know where on a canvas an event is.
Object.assign(window, { panels, address });
