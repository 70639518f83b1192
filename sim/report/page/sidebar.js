// The sidebar of a diagram: the verdict and replay command, and tabs for key events, causal slice, notes and settings.

import { findPartitionPoint, formatTime } from "./axis.js";
import { createButton, createElement, formatCount, scrollToShow, truncateText } from "./dom.js";
import { PagedList } from "./paged_list.js";

/** @import { SelectedStep } from "./events.js" */
/** @import { Filter } from "./filter.js" */
/** @import { Run } from "./run.js" */
/** @import { KeyEvent, RunData, TraceRecord, Witness } from "./types.js" */

/**
 * @typedef {object} SidebarActions
 * @property {(record: TraceRecord) => void} selectRecord
 * @property {(keyEvent: KeyEvent) => void} selectKeyEvent
 * @property {() => void} onTabChange
 */

const MAX_NOTE_LENGTH = 240;

/** @param {RunData} data */
function renderOutcome({ verdict, invariant, detail, headline, witnesses }) {
  if (verdict === "ok" && headline)
    return createElement("p", "outcome blocked", createElement("strong", "", headline), "No invariant fails.");
  const heading = { ok: "Every invariant held", violation: `${invariant} fails`, unknown: `No verdict: ${invariant}` }[
    verdict
  ];
  return createElement(
    "p",
    `outcome ${verdict}`,
    createElement("strong", "", heading),
    witnesses.length > 0 ? "" : detail,
  );
}

/** @param {string} heading @param {string[]} texts */
function renderParagraphs(heading, texts) {
  if (texts.length === 0) return [];
  return [createElement("h2", "", heading), ...texts.map((text) => createElement("p", "finding", text))];
}

export class Sidebar {
  /** @type {Map<string, {button: HTMLElement, content: HTMLElement}>} */
  tabs = new Map();
  activeTab = "";
  /** The notes that match the filter. @type {TraceRecord[]} */
  notes = [];
  /** @type {PagedList | undefined} */
  noteList;
  /** @type {SelectedStep | undefined} */
  selected;

  /** @param {HTMLElement} element @param {Run} run @param {SidebarActions} actions */
  constructor(element, run, actions) {
    const { data } = run;
    this.element = element;
    this.run = run;
    this.actions = actions;
    this.allNotes = run.records.filter(({ kind }) => kind === "note");
    this.addTab("events", "Key events", [
      ...data.witnesses.flatMap((witness) => this.renderWitness(witness)),
      ...data.keyEvents.map((keyEvent, index) => this.renderKeyEvent(keyEvent, `${index + 1}`)),
      ...this.renderOmittedEvents(),
    ]);
    this.addTab(
      "slice",
      "Causal slice",
      data.slice.map(({ event, node, record, text }) =>
        this.renderEntry("slice-line", record, createElement("span", "faint", `#${event} ${run.getName(node)} `), text),
      ),
    );
    this.addTab("notes", "Notes", this.allNotes.length > 0 ? [""] : []);
    this.addTab("details", "Details", [
      ...renderParagraphs("Findings", data.findings),
      ...renderParagraphs("Drawn for this seed", data.configuration.length > 0 ? [data.configuration.join(", ")] : []),
    ]);
    const tabs = [...this.tabs.values()];
    const tabList = createElement("nav", "", ...tabs.map(({ button }) => button));
    tabList.role = "tablist";
    const command = createElement("code", "replay-command", data.replayCommand);
    command.title = "The command that repeats this run";
    element.append(renderOutcome(data), command, tabList, ...tabs.map(({ content }) => content));
    this.showTab("");
  }

  /** Does nothing if there are no `parts`. @param {string} name @param {string} label @param {(Node | string)[]} parts */
  addTab(name, label, parts) {
    if (parts.length === 0) return;
    const onClick = () => {
      this.showTab(name);
      this.actions.onTabChange();
    };
    const button = createButton("", onClick, label);
    const content = createElement("div", `tab-content ${name}`, ...parts);
    button.role = "tab";
    content.role = "tabpanel";
    this.tabs.set(name, { button, content });
  }

  /** Shows the first tab if there is none called `name`. @param {string} name */
  showTab(name) {
    this.activeTab = this.tabs.has(name) ? name : (this.tabs.keys().next().value ?? "");
    for (const [other, { button, content }] of this.tabs) {
      button.ariaSelected = `${other === this.activeTab}`;
      content.hidden = other !== this.activeTab;
    }
    this.showSelection(this.selected);
  }

  /**
   * A button that selects record `index`. It is disabled if `index` is -1, which means that the page lacks the record.
   * @param {string} className @param {number} index @param {(Node | string)[]} children
   */
  renderEntry(className, index, ...children) {
    const button = createButton(className, () => this.actions.selectRecord(this.run.records[index]), ...children);
    button.dataset.record = `${index}`;
    button.disabled = index < 0;
    if (index < 0) button.append(createElement("em", "", " Its event is not in this file."));
    return button;
  }

  /** @param {KeyEvent} keyEvent @param {string} number Empty for an event that has no marker. */
  renderKeyEvent(keyEvent, number) {
    const { time, kind, text, record, isEndOfRun } = keyEvent;
    const parts = [
      createElement("b", "", number),
      createElement("span", "faint", formatTime(time)),
      createElement("span", "", text),
    ];
    if (!isEndOfRun) return this.renderEntry(`key-event ${kind}`, record, ...parts);
    return createButton(`key-event ${kind}`, () => this.actions.selectKeyEvent(keyEvent), ...parts);
  }

  renderOmittedEvents() {
    const groups = this.run.data.omitted.map(({ description, events }) => {
      const list = new PagedList(events.length, (index) => this.renderKeyEvent(events[index], ""));
      return createElement("details", "omitted", createElement("summary", "", description), list.element);
    });
    return groups.length > 0 ? [createElement("h2", "", "Not listed above"), ...groups] : [];
  }

  /** @param {Witness} witness */
  renderWitness({ name, explanation, operations, cycle }) {
    // Only the order of the times matters to a history.
    const times = [...new Set(operations.flatMap(({ start, end }) => [start, end]))].sort((one, other) => one - other);
    const getPercent = (/** @type {number} */ time) => (100 * times.indexOf(time)) / Math.max(times.length - 1, 1);
    const renderOperation = (/** @type {number} */ index) => {
      const { number, text, start, end, record } = operations[index];
      const bar = createElement("i", "");
      Object.assign(bar.style, {
        marginLeft: `${getPercent(start)}%`,
        width: `${getPercent(end) - getPercent(start)}%`,
      });
      const period = createElement("span", "faint", `${formatTime(start)} to ${formatTime(end)}`);
      const title = createElement("strong", "", `Operation ${number}: `);
      const tone = index === 0 && cycle.length === 0 ? "fault" : "step";
      return this.renderEntry(`operation ${tone}`, record, title, text, bar, period);
    };
    if (cycle.length === 0) {
      const inOrder = [...operations.keys()].sort((one, other) => operations[one].start - operations[other].start);
      const list = new PagedList(inOrder.length, (index) => renderOperation(inOrder[index]));
      if (inOrder.length > 0) list.reveal(inOrder.indexOf(0));
      return [createElement("h2", "", name), list.element, createElement("p", "finding", explanation)];
    }
    const links = cycle.flatMap(({ from, kind, reason }) => [
      renderOperation(from),
      createElement("p", "edge", createElement("strong", "", `↓ ${kind} `), reason),
    ]);
    return [
      createElement("h2", "", `${name}: each must come before the next`),
      createElement("div", "cycle", ...links),
    ];
  }

  /** Lists the notes that `filter` matches. @param {Filter} filter */
  showNotes(filter) {
    const notes = this.allNotes.filter(({ index }) => filter.marks[index] === 2);
    this.notes = notes;
    this.noteList = new PagedList(notes.length, (index) => {
      const { step, text } = notes[index];
      const prefix = createElement("span", "faint", `${formatTime(step.time)} ${this.run.getName(step.node)} `);
      const line = createElement("bdi", "", truncateText(text, MAX_NOTE_LENGTH));
      return this.renderEntry("note-line", notes[index].index, prefix, line);
    });
    const summary = `${formatCount(notes.length)} of ${formatCount(this.allNotes.length)} notes match the filter.`;
    this.tabs
      .get("notes")
      ?.content.replaceChildren(
        filter.isEmpty ? "" : createElement("p", "finding faint", summary),
        this.noteList.element,
      );
    this.showSelection(this.selected);
  }

  /**
   * Marks the entries of the selected step, and scrolls to them. The notes scroll to the last one up to that step, or
   * without a selection, up to the end of the period that the page opens at.
   * @param {SelectedStep | undefined} selected
   */
  showSelection(selected) {
    const { notes, run } = this;
    this.selected = selected;
    let target;
    if (this.activeTab === "notes" && notes.length > 0) {
      const last = selected && (selected.record?.index ?? selected.step.first + selected.step.count - 1);
      const isLater = (/** @type {number} */ index) =>
        last === undefined ? notes[index].step.time > run.data.focusEnd : notes[index].index > last;
      target = this.noteList?.reveal(Math.max(findPartitionPoint(notes.length, isLater) - 1, 0));
    }
    for (const entry of this.element.querySelectorAll("[data-record]")) {
      const record = run.records[Number(entry.getAttribute("data-record"))];
      const isCurrent = record && (selected?.record ? selected.record === record : selected?.step === record.step);
      entry.ariaCurrent = isCurrent ? "true" : null;
    }
    const content = this.tabs.get(this.activeTab)?.content;
    target ??= content?.querySelector("[aria-current]:focus") ?? content?.querySelector("[aria-current]");
    if (content && target?.checkVisibility()) scrollToShow(content, target.getBoundingClientRect());
  }
}
