// The panel that opens on a cell: one row, one host, and the runs behind the verdict.
// It shows what the address names or says that this is not there, and never something else in its place.

const panel = /** @type {HTMLDialogElement} */ (byId("panel"));
/** The cell that the panel last showed, which gets the focus when it closes. */
let lastOpen = { id: "", host: "" };

const openRow = () => views[state.view].find((row) => row.id === state.open);

/** @param {Run} run */
const repetitionsOf = (run) => report.cases.filter((it) => it.host === run.host && it.scenario === run.scenario);

function drawPanel() {
  if (!state.open) {
    if (!panel.open) return;
    panel.close();
    return focusCell(lastOpen.id, lastOpen.host);
  }
  const row = openRow();
  // What the address leaves open is settled in it, so that a copy of the link shows the same.
  const host = state.host || (row && worstHost(row)) || "";
  const cell = row?.cells.get(host);
  const scenario = state.view === "rules" ? state.case || (cell?.runs[0]?.scenario ?? "") : "";
  if (host !== state.host || scenario !== state.case) return update({ host, case: scenario });

  const runs = cell?.runs.filter((it) => it.scenario === (state.case || state.open)) ?? [];
  const run = state.repetition ? runs[0] && repetitionsOf(runs[0])[Number(state.repetition) - 1] : runs[0];
  const body = el("div", { class: "body", tabindex: -1 },
    cell && cell.runs.length > (run ? 1 : 0) && runList(cell.runs, run),
    run ? runDetails(run) : el("p", { class: "notice untested", role: "status" }, whyAbsent(row, runs)));

  const focused = panel.open && document.activeElement?.id;
  panel.replaceChildren(panelHeader(row, run), body);
  if (!panel.open) panel.showModal();
  panel.querySelector(".cases [aria-current='true']")?.scrollIntoView({ block: "nearest" });
  const again = focused && byId(focused);
  (again && !again.hasAttribute("disabled") ? again : body).focus();
  lastOpen = { id: state.open, host };
}

/** @param {Row} row */
function worstHost(row) {
  if (state.only) return state.only;
  const hosts = [...row.cells];
  return (BY_ALARM.map((alarm) => hosts.find(([, cell]) => cell.state === alarm)).find(Boolean) ?? hosts[0])[0];
}

/**
 * @param {Row | undefined} row
 * @param {Run[]} runs Those of the case that the address names.
 */
function whyAbsent(row, runs) {
  const { open, host, repetition } = state;
  if (!row) return `This report has no ${state.view === "rules" ? "rule" : "case"} ${open}.`;
  if (!report.hosts.some((it) => it.name === host)) return `This report has no host ${host}.`;
  if (runs.length > 0) return `This report has no run ${repetition} of ${runs[0].scenario} on ${host}.`;
  if (state.view === "cases") return `${host} did not run ${open}.`;
  if (!row.cells.has(host)) return `${open} does not apply to ${host}.`;
  return state.case ? `${host} did not run ${state.case} for this rule.` : `No case that tests this rule was selected for ${host}.`;
}

/**
 * @param {Row | undefined} row
 * @param {Run | undefined} run
 */
function panelHeader(row, run) {
  const rule = state.view === "rules" ? row?.rules[0] : undefined;
  /** @type {(id: string, label: string, key: string, onclick: () => void, enabled: unknown) => HTMLElement} */
  const action = (id, label, key, onclick, enabled) =>
    el("button", { type: "button", id, onclick, disabled: enabled ? undefined : "" }, label, el("kbd", {}, key));
  /** @type {(tab: [string, Cell], at: number) => HTMLElement} */
  const hostTab = ([host, cell], at) => el("button", {
    type: "button",
    id: `tab-${at}`,
    "aria-current": host === state.host,
    onclick: () => update({ host, repetition: "" }),
  }, mark(cell.state), host);
  return el("header", {},
    el("div", { class: "title" },
      el("h2", { id: "panel-title" }, state.open),
      levelBadge(rule ?? strongest(rulesNamed(run?.blamed ?? []))),
      el("nav", { "aria-label": "Rows" },
        action("previous", "Previous", "k", () => stepRow(-1), neighbour(-1)),
        action("next", "Next", "j", () => stepRow(1), neighbour(1)),
        action("close", "Close", "Esc", closeCell, true))),
    rule && statement(rule),
    row && el("nav", { class: "tabs", "aria-label": "Hosts" }, [...row.cells].map(hostTab)));
}

/**
 * @param {Run[]} runs
 * @param {Run | undefined} current
 */
function runList(runs, current) {
  return el("nav", { class: "cases", "aria-label": "Cases" }, runs.map((run) => {
    const repetitions = repetitionsOf(run);
    const repetition = repetitions.length > 1 ? String(repetitions.indexOf(run) + 1) : "";
    const isOfRule = state.view === "rules";
    return el("button", {
      type: "button",
      id: `run-${run.at}`,
      "aria-current": run === current,
      onclick: () => update({ case: isOfRule ? run.scenario : "", repetition }),
    }, mark(run.status), el("code", {}, run.scenario),
    repetition && el("small", { class: "soft" }, `run ${repetition}`),
    isOfRule && blamesAnother(run, state.open) && el("small", { class: "soft" }, "blames another rule"));
  }));
}

/**
 * The nearest row of the matrix that applies to the open host.
 * @param {number} step
 */
function neighbour(step) {
  const rows = matrix.rows.filter((row) => row.id === state.open || row.cells.has(state.host));
  const at = rows.findIndex((row) => row.id === state.open);
  return at < 0 ? undefined : rows[at + step];
}

/** @param {number} step */
function stepRow(step) {
  const row = neighbour(step);
  if (row) update({ open: row.id, case: "", repetition: "" });
}

/**
 * Stays on the case, so that hosts can be compared by flipping between them.
 * @param {number} step
 */
function stepHost(step) {
  const hosts = [...(openRow()?.cells.keys() ?? [])];
  const host = hosts[hosts.indexOf(state.host) + step];
  if (host) update({ host, repetition: "" });
}

panel.addEventListener("keydown", (event) => {
  if (isShortcut(event) || event.shiftKey) return;
  if (event.key === "j" || event.key === "k") stepRow(ROWS_DOWN[event.key]);
  else if (event.key in HOSTS_RIGHT) stepHost(HOSTS_RIGHT[event.key]);
  else return;
  event.preventDefault();
});

// Only the backdrop belongs to the dialog itself. A click would also fire after a selection dragged out of it.
panel.addEventListener("pointerdown", (event) => event.target === panel && closeCell());

// The browser closes the dialog by itself on Esc, and the address follows.
panel.addEventListener("close", () => {
  if (panel.open || !state.open) return;
  focusCell(lastOpen.id, lastOpen.host);
  closeCell();
});

