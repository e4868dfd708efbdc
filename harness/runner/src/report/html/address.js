// What the reader has chosen. It lives in the address, so that a view can be shared and Back works.
// It names rows, hosts and cases by their ids, so that a link still holds when the report is made again.

const DEFAULTS = {
  view: /** @type {keyof typeof views} */ ("rules"),
  q: "",
  show: "",
  level: "",
  revision: "",
  area: "",
  only: "",
  /** The row that is open, and its host. */
  open: "",
  host: "",
  /** Within an open rule, the case. */
  case: "",
  /** Which run of a repeated case, counted from 1. */
  repetition: "",
};
/** @typedef {Partial<typeof DEFAULTS>} Choice */

const CLOSED = { open: "", host: "", case: "", repetition: "" };
const state = { ...DEFAULTS };

/** @param {Choice} choice */
function addressOf(choice) {
  const chosen = Object.entries(choice).filter(([key, value]) => value !== DEFAULTS[/** @type {keyof Choice} */ (key)]);
  return `#${new URLSearchParams(chosen)}`;
}

function readAddress() {
  const given = Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([key]) => key in DEFAULTS));
  Object.assign(state, DEFAULTS, given, { view: given.view === "cases" ? "cases" : "rules" });
}

/**
 * A link to another view of this report.
 * @param {Choice} choice
 * @param {Children} children
 */
const link = (choice, ...children) => el("a", { href: addressOf(choice) }, children);

/**
 * Changes the view in place, so that Back does not retrace every key press.
 * @param {Choice} changes
 */
function update(changes) {
  history.replaceState(history.state, "", addressOf(Object.assign(state, changes)));
  dispatchEvent(new Event("choice"));
}

/**
 * Opens a cell as a step of its own in the history, so that Back closes it.
 * @param {Choice} changes
 */
function openCell(changes) {
  history.pushState({ isOpenedHere: true }, "");
  update({ ...CLOSED, ...changes });
}

function closeCell() {
  if (history.state?.isOpenedHere) history.back();
  else update(CLOSED);
}

