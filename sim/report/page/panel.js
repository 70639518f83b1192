import { Diagram } from "./diagram.js";
import { createElement, formatCount, queryRequired, scrollToShow } from "./dom.js";
import { Filter, FilterError, getFilterOptions, splitTerms } from "./filter.js";
import { addPointerListeners } from "./gestures.js";
import { Run } from "./run.js";
import { searchRecords } from "./search.js";
import { Sidebar } from "./sidebar.js";

/** @import { KeyEvent, RunData, Step, TraceRecord } from "./types.js" */

/**
 * @typedef {object} PanelListener
 * @property {(panel: Panel) => void} onSelect
 * @property {() => void} onFilterChange
 * @property {() => void} onViewChange Called after a zoom, a pan or a change of tab.
 */

const MAX_PICKER_OPTIONS = 500;

/** One run on the page: its title, filter, diagram and sidebar. */
export class Panel {
  query = "";
  /** The records that match `query`, shown or not. @type {TraceRecord[]} */
  matches = [];

  /** @param {RunData} data @param {PanelListener} listener */
  constructor(data, listener) {
    this.run = new Run(data);
    this.listener = listener;
    const root = document.importNode(queryRequired(document, "#run", HTMLTemplateElement).content, true);
    const getPart = (/** @type {string} */ selector) => queryRequired(root, selector, HTMLElement);
    getPart("h1").append(data.title);
    this.sidebar = new Sidebar(getPart("aside"), this.run, {
      selectRecord: (record) => this.select(record.step, record),
      selectKeyEvent: (keyEvent) => this.selectKeyEvent(keyEvent),
      onTabChange: listener.onViewChange,
    });
    getPart(".pickers").append(
      ...Object.entries(getFilterOptions(this.run)).flatMap(([name, terms]) => this.createPicker(name, terms)),
    );
    getPart(".in").addEventListener("click", () => this.diagram.zoom(2));
    getPart(".out").addEventListener("click", () => this.diagram.zoom(0.5));
    getPart(".fit").addEventListener("click", () => this.diagram.showAll());
    this.notice = getPart(".notice");
    this.filterError = getPart(".filter-error");
    this.filterBox = queryRequired(root, ".filter", HTMLInputElement);
    this.filterBox.value = data.subject;
    this.filterBox.addEventListener("input", () => this.setFilter(this.filterBox.value));
    /** The last valid filter. */
    this.filter = new Filter(this.run, data.subject);
    const [canvas, overview] = root.querySelectorAll("canvas");
    this.container = queryRequired(document, "main", HTMLElement);
    this.container.append(root);
    this.diagram = new Diagram(this.run, this.getOptions(), canvas, overview, listener.onViewChange);
    addPointerListeners(this);
    this.sidebar.showNotes(this.filter);
    this.updateNotice();
  }

  getOptions() {
    const isChecked = (/** @type {string} */ id) => queryRequired(document, id, HTMLInputElement).checked;
    return { filter: this.filter, heartbeats: isChecked("#heartbeats"), linear: isChecked("#linear") };
  }

  /** @param {string} name @param {string[]} terms */
  createPicker(name, terms) {
    const options = terms.slice(0, MAX_PICKER_OPTIONS).map((term) => new Option(term.replace(/^\w+=/, ""), term));
    const select = createElement("select", "", new Option(name, ""), ...options);
    if (terms.length > options.length) {
      const rest = new Option(`${formatCount(terms.length - options.length)} more, up to ${terms.at(-1)}: type one`);
      rest.disabled = true;
      select.append(rest);
    }
    select.ariaLabel = name;
    select.addEventListener("change", () => {
      this.filterBy(select.value);
      select.value = "";
      select.blur();
    });
    return terms.length > 0 ? [select, " "] : [];
  }

  /** Replaces the filter's terms that have the same key. @param {string} term */
  filterBy(term) {
    const key = term.slice(0, term.indexOf("=") + 1);
    this.setFilter([...splitTerms(this.filter.text).filter((other) => !other.startsWith(key)), term].join(" "));
  }

  /** If `text` is malformed, shows the reason and dims the diagram, which keeps the last valid filter. @param {string} text */
  setFilter(text) {
    if (this.filterBox.value !== text) this.filterBox.value = text;
    let message = "";
    try {
      if (text !== this.filter.text) this.filter = new Filter(this.run, text);
    } catch (error) {
      if (!(error instanceof FilterError)) throw error;
      message = `${error.message} The filter is not applied.`;
    }
    this.filterError.replaceChildren(message);
    this.filterBox.ariaInvalid = `${message !== ""}`;
    this.sidebar.showNotes(this.filter);
    this.refresh();
    this.listener.onFilterChange();
  }

  refresh() {
    this.diagram.rebuild(this.getOptions());
    this.updateNotice();
  }

  updateNotice() {
    const { shownCount, folded, foldedTypes, pinned, hiddenLaneCount, hasOverlappingBars } = this.diagram.scene;
    const { truncationNote, only } = this.run.data;
    const types = foldedTypes.size > 4 ? `${foldedTypes.size} types` : [...foldedTypes].join(", ");
    const sentences = [
      this.filter.isEmpty || this.filter.marks.includes(2)
        ? `Showing ${formatCount(shownCount)} of ${formatCount(this.run.steps.length)} events.`
        : "Nothing matches the filter.",
      pinned && "The selected event is shown although it is filtered out or folded.",
      folded.length > 0 && `${formatCount(folded.length)} heartbeat messages (${types}) are folded into ticks.`,
      hiddenLaneCount > 0 && `${formatCount(hiddenLaneCount)} nodes have no lane; filter to see them.`,
      hasOverlappingBars && "Some bars overlap; point at them for a list.",
      only && `The file holds only ${only}.`,
    ];
    this.notice.replaceChildren(sentences.filter(Boolean).join(" "), " ", createElement("strong", "", truncationNote));
  }

  /** Changes the selection without telling the listener. @param {Step | undefined} step @param {TraceRecord} [record] */
  setSelection(step, record) {
    this.diagram.select(step && { step, record, past: this.run.computeCausalPast(step) });
    this.updateNotice();
  }

  /**
   * Selects `step` and scrolls it into view, whether or not it passes the filter.
   * @param {Step | undefined} step @param {TraceRecord} [record] One of the step's records, to be highlighted.
   */
  select(step, record) {
    this.setSelection(step, record);
    // The inspector takes room from the diagram, so the listener shows it before anything scrolls.
    this.listener.onSelect(this);
    this.sidebar.showSelection(this.diagram.selected);
    if (!step) return;
    this.diagram.layOut();
    const y = this.diagram.canvas.getBoundingClientRect().top + (this.diagram.scene.lanes.get(step.node)?.line ?? 0);
    scrollToShow(this.container, { top: y - 30, bottom: y + 30 });
  }

  /** @param {KeyEvent} keyEvent */
  selectKeyEvent({ record, isEndOfRun }) {
    if (record >= 0) return this.select(this.run.records[record].step, this.run.records[record]);
    this.select(undefined);
    if (isEndOfRun) this.diagram.view.moveTo(Infinity);
  }

  /** Selects the next or previous visible event. @param {1 | -1} direction @param {boolean} sameNode */
  step(direction, sameNode) {
    const { scene, selected, foreground } = this.diagram;
    if (!selected) return this.select(foreground.steps.at(direction > 0 ? 0 : -1));
    const follows = (/** @type {Step} */ step) =>
      (step.index - selected.step.index) * direction > 0 && (!sameNode || step.node === selected.step.node);
    this.select((direction > 0 ? scene.steps.find(follows) : scene.steps.findLast(follows)) ?? selected.step);
  }

  /** Highlights the events that match `query`, and returns their records. @param {string} query */
  search(query) {
    if (query !== this.query) {
      this.query = query;
      this.matches = searchRecords(this.run, query);
      this.diagram.found = new Set(this.matches.map(({ step }) => step));
      this.diagram.repaint();
    }
    return this.matches;
  }
}
