// The URL fragment, which holds all that is needed to show the same view again.

import { queryRequired } from "./dom.js";

/** @import { Panel } from "./panel.js" */

// Browsers refuse more than 200 changes of the address in 10 seconds.
const MIN_UPDATE_INTERVAL_MS = 100;

export class Address {
  /** True while a change waits for MIN_UPDATE_INTERVAL_MS to pass. */
  isStale = false;
  isThrottled = false;

  /** @param {Panel[]} panels */
  constructor(panels) {
    this.panels = panels;
    this.container = queryRequired(document, "main", HTMLElement);
    this.searchBox = queryRequired(document, "#search", HTMLInputElement);
    this.checkboxes = ["#heartbeats", "#linear"].map((id) => queryRequired(document, id, HTMLInputElement));
  }

  formatFragment() {
    const parameters = new URLSearchParams();
    this.panels.forEach(({ run, diagram: { selected, view }, filterBox, sidebar }, index) => {
      if (selected) {
        parameters.set("run", `${index}`);
        parameters.set("event", `${selected.step.event}`);
        parameters.set("node", run.getName(selected.step.node));
        // A node can have several steps in one event.
        parameters.set(selected.record ? "record" : "step", `${selected.record?.index ?? selected.step.index}`);
      }
      parameters.set(`only${index}`, filterBox.value);
      parameters.set(`view${index}`, `${view.left.toFixed(3)}_${view.right.toFixed(3)}`);
      parameters.set(`tab${index}`, sidebar.activeTab);
    });
    for (const { id, checked } of this.checkboxes) if (checked) parameters.set(id, "1");
    if (this.searchBox.value !== "") parameters.set("search", this.searchBox.value);
    if (this.container.scrollTop > 0) parameters.set("scroll", `${Math.round(this.container.scrollTop)}`);
    return `#${parameters}`;
  }

  update() {
    this.isStale = this.isThrottled;
    if (this.isThrottled) return;
    const fragment = this.formatFragment();
    if (fragment === location.hash) return;
    history.replaceState(null, "", fragment);
    this.isThrottled = true;
    setTimeout(() => {
      this.isThrottled = false;
      if (this.isStale) this.update();
    }, MIN_UPDATE_INTERVAL_MS);
  }

  /** A missing or malformed parameter leaves its part of the view as it is. @param {string} fragment */
  restore(fragment) {
    const parameters = new URLSearchParams(fragment.slice(1));
    const getNumber = (/** @type {string} */ name) => Number(parameters.get(name) ?? Number.NaN);
    for (const box of this.checkboxes) box.checked = parameters.has(box.id);
    this.searchBox.value = parameters.get("search") ?? "";
    this.panels.forEach((panel, index) => {
      panel.setFilter(parameters.get(`only${index}`) ?? panel.filterBox.value);
      panel.sidebar.showTab(parameters.get(`tab${index}`) ?? "");
    });
    const panel = this.panels[getNumber("run")] ?? this.panels[0];
    const { records, steps } = panel.run;
    const candidates = steps.filter(({ event }) => event === getNumber("event"));
    const record = records[getNumber("record")];
    const step =
      candidates.find((each) => each === record?.step || each.index === getNumber("step")) ??
      candidates.find(({ node }) => panel.run.getName(node) === parameters.get("node")) ??
      candidates[0];
    panel.select(step, record?.step === step ? record : undefined);
    this.panels.forEach(({ diagram }, index) => {
      const [left, right] = (parameters.get(`view${index}`) ?? "").split("_").map(Number);
      diagram.layOut();
      if (left < right && Number.isFinite(right - left)) diagram.view.show(left, right);
    });
    if (parameters.has("view0")) this.container.scrollTop = getNumber("scroll") || 0;
  }
}
