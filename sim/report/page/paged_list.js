import { createButton, createElement, formatCount } from "./dom.js";

const PAGE_SIZE = 100;

/** A list of any length. It renders a window of its items, with buttons that say how many lie outside and extend it. */
export class PagedList {
  element = createElement("div", "paged-list");
  first = 0;
  /** The elements of the items from `first` on. @type {HTMLElement[]} */
  items = [];

  /** @param {number} count @param {(index: number) => HTMLElement} renderItem */
  constructor(count, renderItem) {
    this.count = count;
    this.renderItem = renderItem;
    this.showRange(0, PAGE_SIZE);
  }

  /** Shows the items from `from` up to `to`, and keeps the elements of those that are shown already. @param {number} from @param {number} to */
  showRange(from, to) {
    const [first, end] = [Math.max(from, 0), Math.min(to, this.count)];
    this.items = Array.from(
      { length: end - first },
      (_, offset) => this.items[first + offset - this.first] ?? this.renderItem(first + offset),
    );
    this.first = first;
    const showEarlier = () => {
      const [anchor] = this.items;
      this.showRange(first - PAGE_SIZE, end);
      anchor.scrollIntoView({ block: "nearest" });
    };
    const showLater = () => this.showRange(first, end + PAGE_SIZE);
    this.element.replaceChildren(
      first > 0 ? createButton("more", showEarlier, `${formatCount(first)} earlier: show more`) : "",
      ...this.items,
      end < this.count ? createButton("more", showLater, `${formatCount(this.count - end)} later: show more`) : "",
    );
  }

  /** Moves the window to item `index` unless it is in it, and returns the item's element. @param {number} index */
  reveal(index) {
    if (!this.items[index - this.first]) this.showRange(index - PAGE_SIZE / 2, index + PAGE_SIZE / 2);
    return this.items[index - this.first];
  }
}
