// The matrix. Every row is in the page, so that the browser's Find and printing reach it.

/** @type {{ rows: Row[], hosts: Host[], buttons: (HTMLElement | undefined)[][], tabStop?: HTMLElement }} */
const matrix = { rows: [], hosts: [], buttons: [] };

/** @type {(...states: Mark[]) => (cell: Cell) => boolean} */
const inState = (...states) => (cell) => states.includes(cell.state);
/** @type {(...states: Mark[]) => (cells: Cell[]) => boolean} */
const anyIn = (...states) => (cells) => cells.some((cell) => states.some((it) => it === cell.state || it === cell.aside));

/** @type {(...gaps: string[]) => (cells: Cell[]) => boolean} */
const anyGap = (...gaps) => (cells) => cells.some((cell) => cell.gap && gaps.includes(cell.gap));

/** The filters by verdict. Those for one state have its name. */
const SHOW = new Map(Object.entries({
  unexpected: anyIn("fail", "changed", "error"),
  failed: anyIn("fail", "known"),
  fail: anyIn("fail"),
  known: anyIn("known"),
  changed: anyIn("changed"),
  error: anyIn("error"),
  pass: anyIn("pass", "partial"),
  differ: (/** @type {Cell[]} */ cells) => cells.some(inState("fail", "known")) && cells.some(inState("pass", "partial", "changed")),
  untested: anyIn("untested", "skip", "unselected", "partial"),
  skip: anyIn("skip", "partial"),
  unselected: anyIn("unselected"),
  not_tested: anyGap(...Object.keys(GAPS)),
  not_applicable: anyGap("not_applicable"),
  not_reached: anyGap("not_reached"),
  other_revision: anyGap("other_revision"),
}));

/** @param {Row} row */
const shownCells = (row) => matrix.hosts.flatMap((host) => row.cells.get(host.name) ?? []);

/**
 * The rules that give a row its level. For a case that failed, those are the rules that it broke.
 * @param {Row} row
 * @param {Cell[]} cells
 */
function rulesAtStake(row, cells) {
  const blamed = state.view === "cases" ? cells.flatMap((cell) => cell.runs).flatMap((run) => run.blamed) : [];
  return blamed.length > 0 ? rulesNamed(blamed) : row.rules;
}

/**
 * @param {Row} row
 * @param {Cell[]} cells
 */
function searchText(row, cells) {
  const own = [row.id, row.text, ...row.rules.flatMap((rule) => [rule.id, rule.statement, rule.source])];
  const ofRuns = cells.flatMap((cell) => cell.runs).flatMap((run) => [run.scenario, run.title, run.cause, ...run.texts, ...run.blamed]);
  return [...own, ...ofRuns].join("\n").toLowerCase();
}

/**
 * With a revision, a rule's verdict is the one that the claim gives it there.
 * @param {Row} row
 * @param {Cell[]} cells
 */
function hasVerdict(row, cells) {
  const isWanted = SHOW.get(state.show)?.(cells) ?? true;
  if (!state.revision) return isWanted;
  if (state.view === "cases") return isWanted && cells.some((cell) => cell.runs.some((run) => revisionKey(run) === state.revision));
  const claims = matrix.hosts.flatMap((host) => host.claim.revisions).filter((it) => revisionKey(it) === state.revision);
  return claims.flatMap((it) => it.levels).some(({ passed, failed, not_tested }) => {
    const lists = new Map(Object.entries({ pass: passed, failed, not_tested }));
    return lists.get(state.show)?.includes(row.id) ?? (isWanted && [...lists.values()].flat().includes(row.id));
  });
}

/** @param {Row} row */
function isShown(row) {
  const cells = shownCells(row);
  const words = state.q.toLowerCase().split(/\s+/).filter(Boolean);
  const text = words.length > 0 ? searchText(row, cells) : "";
  return cells.length > 0 &&
    (!state.area || row.area === state.area) &&
    (!state.level || rulesAtStake(row, cells).some((rule) => rule.level === state.level)) &&
    hasVerdict(row, cells) &&
    words.every((word) => text.includes(word));
}

function drawMatrix() {
  const all = views[state.view];
  matrix.hosts = report.hosts.filter((host) => !state.only || host.name === state.only);
  matrix.rows = all.filter(isShown);
  matrix.buttons = matrix.rows.map((row, at) => matrix.hosts.map((host, column) => cellButton(row, host, at, column)));
  setTabStop(matrix.buttons[0]?.find(Boolean));

  const table = byId("matrix");
  table.style.setProperty("--hosts", String(matrix.hosts.length));
  table.replaceChildren(
    el("thead", {}, el("tr", {},
      el("th", {}, state.view === "rules" ? "Rule" : "Case"),
      el("th", {}, "Level"),
      matrix.hosts.map((host) => el("th", {}, host.name, el("small", {}, host.version))))),
    el("tbody", {}, matrix.rows.map(tableRow)));
  byId("count").textContent = `${matrix.rows.length} of ${all.length} ${state.view}`;
  byId("nothing").hidden = matrix.rows.length > 0;
  const ofRulesOnly = ["partial", "untested"];
  const states = /** @type {Mark[]} */ (Object.keys(MARKS)).filter((it) => state.view === "rules" || !ofRulesOnly.includes(it));
  byId("legend").replaceChildren(...states.map((it) => el("li", {}, mark(it), MARKS[it][1])));
}

/**
 * @param {Row} row
 * @param {number} at
 */
function tableRow(row, at) {
  const opensArea = row.area !== matrix.rows[at - 1]?.area;
  const name = link({ ...state, ...CLOSED, open: row.id }, el("code", {}, row.id));
  name.tabIndex = -1;
  return [
    opensArea && el("tr", { class: "group" }, el("th", { colspan: matrix.hosts.length + 2 }, row.area)),
    el("tr", {},
      el("th", { scope: "row", title: row.text }, name, el("span", { class: "soft" }, prose(row.text))),
      el("td", {}, levelBadge(strongest(rulesAtStake(row, shownCells(row))))),
      matrix.buttons[at].map((button) => el("td", {}, button))),
  ];
}

/**
 * @param {Row} row
 * @param {Host} host
 * @param {number} at
 * @param {number} column
 */
function cellButton(row, host, at, column) {
  const cell = row.cells.get(host.name);
  if (!cell) return undefined;
  const marks = cell.aside ? [cell.state, cell.aside] : [cell.state];
  const verdict = [...new Set([...marks.map((it) => MARKS[it][1]), ...(cell.gap ? [GAPS[cell.gap]] : [])])].join("; ");
  return el("button", {
    type: "button",
    tabindex: -1,
    title: [`${host.name}: ${verdict}`, cell.state !== "pass" && cell.runs[0]?.cause].filter(Boolean).join("\n"),
    "aria-label": `${row.id} on ${host.name}: ${verdict}`,
    "data-host": host.name,
    onclick: () => openCell({ open: row.id, host: host.name }),
    onfocus: (event) => setTabStop(event.target),
    onkeydown: (event) => moveFrom(at, column, event),
  }, marks.map(mark));
}

/**
 * The matrix is one stop for the Tab key; the arrow keys move within it.
 * @param {HTMLElement | undefined} button
 */
function setTabStop(button) {
  if (matrix.tabStop) matrix.tabStop.tabIndex = -1;
  matrix.tabStop = button;
  if (button) button.tabIndex = 0;
}

/** @type {Record<string, number>} */
const ROWS_DOWN = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
/** @type {Record<string, number>} */
const HOSTS_RIGHT = { ArrowRight: 1, l: 1, ArrowLeft: -1, h: -1 };

/**
 * Keeps to the row or the column, and steps over the cells that are for another dialect.
 * @param {number} at
 * @param {number} column
 * @param {KeyboardEvent} event
 */
function moveFrom(at, column, event) {
  const step = ROWS_DOWN[event.key] ?? HOSTS_RIGHT[event.key];
  if (!step || isShortcut(event)) return;
  event.preventDefault();
  const line = (event.key in ROWS_DOWN ? matrix.buttons.map((row) => row[column]) : matrix.buttons[at]).filter(Boolean);
  const wanted = line.indexOf(matrix.buttons[at][column]) + step;
  line[Math.max(0, Math.min(line.length - 1, wanted))]?.focus();
}

/**
 * @param {string} id
 * @param {string} host
 */
function focusCell(id, host) {
  const buttons = matrix.buttons[matrix.rows.findIndex((row) => row.id === id)] ?? [];
  (buttons[matrix.hosts.findIndex((it) => it.name === host)] ?? buttons.find(Boolean))?.focus();
}

