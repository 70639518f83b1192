/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
export function createElement(tag, className, ...children) {
  const created = document.createElement(tag);
  created.className = className;
  created.append(...children);
  return created;
}

/** @param {string} className @param {() => void} action @param {(Node | string)[]} children */
export function createButton(className, action, ...children) {
  const created = createElement("button", className, ...children);
  created.addEventListener("click", action);
  return created;
}

/**
 * @template {Element} Type
 * @param {ParentNode} parent @param {string} selector @param {new () => Type} type
 */
export function queryRequired(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`viewer.html has no ${selector}`);
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/** @param {string} text @param {number} maxLength */
export function truncateText(text, maxLength) {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).toWellFormed()}…`;
}

/** Scrolls only `container`, by the least that shows the viewport's rows from `top` to `bottom`. @param {Element} container @param {{top: number, bottom: number}} rows */
export function scrollToShow(container, { top, bottom }) {
  const box = container.getBoundingClientRect();
  if (top < box.top) container.scrollTop -= box.top - top;
  else if (bottom > box.bottom) container.scrollTop += Math.min(bottom - box.bottom, top - box.top);
}
