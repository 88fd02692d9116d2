// Builds elements. A string only ever becomes a text node, and the page's policy forbids markup from scripts.

/** @typedef {Node | string | null | undefined | false} Child */

const SVG = "http://www.w3.org/2000/svg";
const NOTICE_MILLISECONDS = 7000;
let noticeTimer = 0;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>> | string} properties or its class
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const own = typeof properties === "string" ? { className: properties } : properties;
  return fill(Object.assign(document.createElement(tag), own), ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function drawing(tag, attributes, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, ...children);
}

/** @param {string} name */
export const icon = (name) =>
  drawing("svg", { class: "icon" }, drawing("use", { href: `#icon-${name}` }));

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const section = (title, ...children) =>
  element("section", {}, element("h3", {}, title), ...children);

/** @param {string} id */
export const byId = (id) => typedById(id, HTMLElement);

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function typedById(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`The page lacks #${id}.`);
}

/**
 * Makes a list one stop for the Tab key. Up and Down go from row to row, and Left and Right within one.
 * @param {HTMLElement} list
 */
export function walkWithArrows(list) {
  list.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    for (const other of list.querySelectorAll("[tabindex='0']"))
      other.setAttribute("tabindex", "-1");
    for (const own of target.closest("li")?.querySelectorAll("button") ?? []) own.tabIndex = 0;
  });
  list.addEventListener("keydown", (event) => {
    const focused = document.activeElement;
    const row = focused?.closest("li");
    if (!focused || !row) return;
    const column = [...row.children].indexOf(focused);
    const next = {
      ArrowUp: row.previousElementSibling?.children[column],
      ArrowDown: row.nextElementSibling?.children[column],
      ArrowLeft: focused.previousElementSibling,
      ArrowRight: focused.nextElementSibling,
      Home: list.firstElementChild?.children[column],
      End: list.lastElementChild?.children[column],
    }[event.key];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  });
}

export const isTyping = () =>
  Boolean(document.querySelector("dialog[open], input:not([type=range]):focus"));

/** @param {string} text */
export function notify(text) {
  byId("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(byId("notice")), NOTICE_MILLISECONDS);
}
