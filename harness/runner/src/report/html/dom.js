// The one way in which anything gets into the page, and the small parts that all views share.

/** @typedef {Node | string | number | boolean | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Strings among the children become text nodes, and empty children are left out.
 * @param {string} tag
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} attributes
 * @param {Children} children
 */
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  /** @param {Child} child */
  const append = (child) => {
    if (Array.isArray(child)) child.forEach(append);
    else if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  };
  append(children);
  return element;
}

/** Each state's sign and words. No two signs are alike, so that none depends on its colour. */
const MARKS = {
  pass: ["✓", "passed"],
  partial: ["(✓)", "passed, with some cases skipped"],
  fail: ["✕", "failed"],
  known: ["(✕)", "failed as known"],
  changed: ["Δ", "output changed"],
  error: ["!", "harness error"],
  skip: ["»", "skipped"],
  unselected: ["·", "not selected"],
  untested: ["–", "not tested"],
};
/** @typedef {keyof typeof MARKS} Mark */

/** @param {Mark} state */
const mark = (state) => el("span", { class: `mark ${state}`, role: "img", "aria-label": MARKS[state][1] }, MARKS[state][0]);

/** Statements and titles set names in backticks. */
const prose = (text = "") => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", { class: "term" }, part) : part));

/** @param {Rule | undefined} rule */
const levelBadge = (rule) => rule && el("span", { class: `level ${rule.level}` }, rule.label);

/** @param {KeyboardEvent} event */
const isShortcut = (event) => event.ctrlKey || event.metaKey || event.altKey;

