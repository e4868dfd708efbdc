// The results as rows of cells. The types mirror those in mod.rs.

/** @typedef {{ id: string, level: string, label: string, statement: string, source?: string, url?: string, since?: string, revisions?: string[] }} Rule */
/** @typedef {"pass" | "fail" | "known" | "changed" | "error" | "skip"} Status */
/** @typedef {keyof typeof GAPS} Gap */
/**
 * @typedef {{ level: string | null, label: string, counts: boolean, passed: number, partial: number, failed: number,
 *             not_tested: number, gaps: Record<string, number> }} LevelCounts
 */
/** @typedef {{ level: string, label: string, passed: string[], failed: string[], not_tested: string[] }} OfLevel */
/** @typedef {{ revision: string | null, title: string, levels: OfLevel[] }} InRevision */
/**
 * @typedef {{ mend_first: string[], revisions: InRevision[], unreached: { cause: string, rules: string[] }[],
 *             other_revision: { fate: string, rules: string[] }[] }} Claim
 */
/** @typedef {{ measured: boolean | null, declared: boolean }} SupportCell */
/** @typedef {{ title: string, rows: { id: string, label: string, cells: SupportCell[] }[] }} SupportSection */
/** @typedef {{ host: string, message: string }} Note */
/** @typedef {{ shared: string | null, level: string | null, host: string, scenarios: string[] }} Cause */
/**
 * @typedef {object} Host
 * @property {string} name
 * @property {string} version
 * @property {Record<Status, number>} counts
 * @property {LevelCounts[]} levels
 * @property {Claim} claim
 * @property {[id: string, verdict: "passed" | "failed" | "not_tested", partial: boolean, gap: Gap | null][]} verdicts
 */
/**
 * @typedef {object} Run One run of one case on one host.
 * @property {number} at Its place in the report.
 * @property {string} host
 * @property {string} scenario
 * @property {string} area
 * @property {string} title
 * @property {Status} status
 * @property {string} cause
 * @property {string[]} texts
 * @property {string[]} rules
 * @property {string[]} blamed
 * @property {string[]} upheld
 * @property {string | null} revision
 * @property {{ rule: string, why: Gap, message: string, partly?: boolean, held?: boolean }[]} untested
 */
/**
 * @typedef {object} Cell
 * @property {Mark} state
 * @property {Run[]} runs The worst first.
 * @property {Gap | null} [gap] Why a rule was not tested.
 * @property {Mark} [aside] A rule's verdict says nothing of goldens or of the harness's faults, so they get a second mark.
 */
/** @typedef {{ id: string, area: string, text?: string, rules: Rule[], cells: Map<string, Cell> }} Row */

/**
 * @type {{ conclusion: string, as_expected: boolean, caveats: string[], problems: Note[], notes: Note[],
 *          rules: Rule[], hosts: Host[], cases: Run[], causes: Cause[], support: SupportSection[] }}
 */
const report = JSON.parse(byId("overview").textContent);
const rules = new Map(report.rules.map((rule) => [rule.id, rule]));
report.cases.forEach((run, at) => (run.at = at));

const LEVELS = ["must", "should", "vendor", "practice", "undocumented"];
const GAPS = { not_applicable: "not applicable", not_selected: "not selected", not_reached: "not reached", other_revision: "of another revision" };
const BY_ALARM = ["error", "fail", "changed", "known", "pass", "skip"];

/** @param {{ revision: string | null }} it */
const revisionKey = (it) => it.revision ?? "none";

/** @param {string[]} ids */
const rulesNamed = (ids) => ids.flatMap((id) => rules.get(id) ?? []);

/** @param {Rule[]} among */
const strongest = (among) => LEVELS.map((level) => among.find((rule) => rule.level === level)).find(Boolean);

/**
 * @template T
 * @param {Map<string, T>} map
 * @param {string} key
 * @param {() => T} create
 */
function entry(map, key, create) {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}

/**
 * Whether a run failed, but for other rules than this one.
 * @param {Run} run
 * @param {string} rule
 */
const blamesAnother = (run, rule) => run.blamed.length > 0 && !run.blamed.includes(rule);

/**
 * @param {Run[]} runs
 * @param {(runs: Run[]) => Mark} stateOf Gets the runs with the worst first.
 * @param {string} [rule]
 * @returns {Cell}
 */
function cellOf(runs, stateOf, rule) {
  /** @param {Run} run */
  const rank = (run) => (rule && blamesAnother(run, rule) ? BY_ALARM.length : BY_ALARM.indexOf(run.status));
  runs.sort((a, b) => rank(a) - rank(b));
  const state = stateOf(runs);
  const asides = /** @type {const} */ (["error", "changed"]);
  return { runs, state, aside: asides.find((it) => it !== state && runs.some((run) => run.status === it)) };
}

/**
 * Areas that all hosts share come before those of one dialect.
 * @param {Map<string, Row>} rows
 */
function sorted(rows) {
  /** @type {(a: string, b: string) => number} */
  const order = (a, b) => Number(a > b) - Number(a < b);
  const reach = new Map();
  for (const { area, cells } of rows.values()) reach.set(area, Math.max(reach.get(area) ?? 0, cells.size));
  return [...rows.values()].sort((a, b) => reach.get(b.area) - reach.get(a.area) || order(a.area, b.area) || order(a.id, b.id));
}

/**
 * @param {Host} host
 * @param {(run: Run) => Iterable<string>} keysOf
 */
function runsBy(host, keysOf) {
  /** @type {Map<string, Run[]>} */
  const runs = new Map();
  for (const run of report.cases.filter((it) => it.host === host.name)) {
    for (const key of keysOf(run)) entry(runs, key, () => []).push(run);
  }
  return runs;
}

/**
 * @param {Host["verdicts"][number]} standing
 * @param {Run[]} runs
 * @returns {Mark}
 */
function ruleState([id, verdict, partial], runs) {
  if (verdict === "passed") return partial ? "partial" : "pass";
  if (verdict === "failed") return runs.some((run) => run.status !== "known" && run.blamed.includes(id)) ? "fail" : "known";
  if (runs.length === 0) return "unselected";
  return runs.every((run) => run.status === "skip") ? "skip" : "untested";
}

/** A row has a cell for each host that it applies to. */
function ruleRows() {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const host of report.hosts) {
    const runs = runsBy(host, (run) => new Set([...run.rules, ...run.blamed]));
    for (const standing of host.verdicts) {
      const [id, , , gap] = standing;
      const area = id.split(".").slice(0, -1).slice(0, 2).join(".") || "other";
      const row = entry(rows, id, () => ({ id, area, text: rules.get(id)?.statement, rules: rulesNamed([id]), cells: new Map() }));
      row.cells.set(host.name, { ...cellOf(runs.get(id) ?? [], (found) => ruleState(standing, found), id), gap });
    }
  }
  return sorted(rows);
}

function caseRows() {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const { scenario: id, area, title: text, rules: cited } of report.cases) {
    entry(rows, id, () => ({ id, area, text, rules: rulesNamed(cited), cells: new Map() }));
  }
  for (const host of report.hosts) {
    const runs = runsBy(host, (run) => [run.scenario]);
    const binding = new Set(host.verdicts.map(([id]) => id));
    for (const row of rows.values()) {
      if (!runs.has(row.id) && !row.rules.every((rule) => binding.has(rule.id))) continue;
      row.cells.set(host.name, cellOf(runs.get(row.id) ?? [], (found) => found[0]?.status ?? "unselected"));
    }
  }
  return sorted(rows);
}

const views = { rules: ruleRows(), cases: caseRows() };

