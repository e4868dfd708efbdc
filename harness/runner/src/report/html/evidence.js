// One run of one case: its checks, output, timeline, rules and files.

/** @typedef {{ line: number | null, message: string, rules: string[], moments: number[] }} FailedCheck */
/** @typedef {{ same?: string, swapped?: [string, string] }} Piece */
/** @typedef {{ same?: string, removed?: string, added?: string, edited?: Piece[] }} Line */
/**
 * @typedef {object} Evidence
 * @property {string} file
 * @property {number} duration_ms
 * @property {FailedCheck[]} checks
 * @property {string | null} reason
 * @property {string | null} rerun
 * @property {string | null} kept
 * @property {string | null} snapshot
 * @property {Line[] | null} diff
 * @property {{ path: string, text: string }[]} files
 * @property {Moment[]} timeline
 */

/** @type {(title: string, content: Child) => Children} */
const section = (title, content) => [el("h4", {}, title), content];

/** @param {Run} run */
function runDetails(run) {
  /** @type {Evidence} */
  const evidence = JSON.parse(byId(`evidence-${run.at}`).textContent);
  const { file, duration_ms, checks, reason, rerun, kept, snapshot, diff, files, timeline } = evidence;
  const facts = [MARKS[run.status][1], run.revision && `MCP ${run.revision}`, run.status !== "skip" && `${duration_ms} ms`, kept && `sandbox kept at ${kept}`];
  const cited = [...new Set([...run.blamed, ...run.rules])];
  return [
    el("h3", {}, mark(run.status), el("span", {}, prose(run.title || run.scenario))),
    el("p", { class: "soft" }, el("code", {}, run.scenario), facts.filter(Boolean).map((fact) => ` · ${fact}`)),
    reason && el("p", { class: `notice ${run.status}` }, run.status === "known" && el("b", {}, "Baselined: "), reason),
    run.status !== "skip" && run.untested.map(untestedRule),
    checks.length > 0 && section("Failed checks", checks.map((check) => failedCheck(check, run, evidence))),
    diff && section("Output against the golden", sideBySide(diff)),
    snapshot !== null && section(run.status === "changed" ? "Output, with no golden yet" : "Output", el("pre", {}, snapshot)),
    rerun && section("Run it again", command(rerun)),
    timeline.length > 0 && section("Timeline", sequence(timeline, new Set(checks.flatMap((check) => check.moments)))),
    section("Rules", cited.map((id) => ruleSummary(id, run))),
    files.length > 0 && section("Files given to the host", files.map(givenFile)),
    file && section("Scenario file", el("code", {}, file)),
  ];
}

/** @param {Run["untested"][number]} untested */
function untestedRule({ rule, why, message, partly, held }) {
  const fate = held === undefined ? "" : held ? " It held all the same." : " It did not hold.";
  return el("p", { class: "notice untested" }, el("code", {}, rule), ` is ${partly ? "partly " : ""}${GAPS[why]}: `, prose(`${message}.${fate}`));
}

/**
 * @param {FailedCheck} check
 * @param {Run} run
 * @param {Evidence} evidence
 */
function failedCheck({ line, message, rules: blamed, moments }, run, { file, timeline }) {
  const place = [file, line].filter(Boolean).join(":");
  const first = moments.find((at) => at < timeline.length);
  return el("div", { class: `check ${run.status}` },
    el("p", {},
      blamed.map((id) => [ruleLink(id, run), " ", levelBadge(rules.get(id)), " "]),
      place && el("code", { class: "soft" }, `at ${place}`)),
    el("pre", {}, message),
    first !== undefined && el("button", { type: "button", onclick: () => revealMoment(first) }, "Show in the timeline"));
}

/**
 * @param {string} id
 * @param {Run} run
 */
const ruleLink = (id, run) => link({ view: "rules", only: state.only, open: id, host: run.host, case: run.scenario }, el("code", {}, id));

/**
 * @param {string} id
 * @param {Run} run
 */
function ruleSummary(id, run) {
  const rule = rules.get(id);
  return el("div", { class: "rule" }, ruleLink(id, run), " ", levelBadge(rule), rule && statement(rule));
}

/** @param {Rule} rule */
function statement({ statement, source, url, since, revisions }) {
  // Results may come from anyone, and another scheme could run code.
  const isLinked = url && /^https?:\/\//i.test(url);
  const cited = isLinked ? el("a", { href: url, target: "_blank", rel: "noreferrer" }, source ?? url) : source;
  const origin = [cited, since && `since ${since}`, revisions && `binds in ${revisions.join(", ")}`].filter(Boolean).map((part, at) => [at > 0 && ", ", part]);
  return el("p", {}, prose(statement), origin.length > 0 && el("span", { class: "soft" }, " (", origin, ")"));
}

/** @param {{ path: string, text: string }} file */
function givenFile({ path, text }) {
  return el("details", { class: "file", open: text.length < 1500 ? "" : undefined },
    el("summary", {}, el("code", {}, path)), el("pre", {}, text));
}

/** @param {string} text */
function command(text) {
  const line = el("pre", {}, text);
  // Where the browser withholds the clipboard, the command is at least selected.
  const onclick = (/** @type {{ target: HTMLElement }} */ { target }) => {
    getSelection()?.selectAllChildren(line);
    navigator.clipboard?.writeText(text).then(() => (target.textContent = "Copied"), () => {});
  };
  return el("div", { class: "command" }, line, el("button", { type: "button", onclick }, "Copy"));
}

/** @param {Line[]} lines */
function sideBySide(lines) {
  const sides = [{ tone: "fail", sign: "−", tag: "del", line: 0 }, { tone: "pass", sign: "+", tag: "ins", line: 0 }];
  const unbroken = (text = "") => text.replace(/\n$/, "");
  /** @type {(pieces: Piece[], at: number) => Children} */
  const words = (pieces, at) => pieces.map(({ same, swapped }) =>
    swapped ? swapped[at] && el(sides[at].tag, {}, swapped[at].replace("\n", "↵")) : unbroken(same));
  // Removed and added lines face each other until the next line that both sides have.
  /** @type {Line[][]} */
  const columns = [[], []];
  const height = () => Math.max(columns[0].length, columns[1].length);
  for (const line of lines) {
    const row = height();
    if (line.removed || line.added) columns[line.removed ? 0 : 1].push(line);
    else columns[0][row] = columns[1][row] = line;
  }
  /** @type {(line: Line | undefined, side: (typeof sides)[number], at: number) => Children} */
  const cells = (line, side, at) => {
    if (!line) return [el("td", {}), el("td", {})];
    const tone = line.same ? undefined : side.tone;
    return [
      el("td", { class: tone }, `${++side.line} ${tone ? side.sign : " "}`),
      el("td", { class: tone }, line.edited ? words(line.edited, at) : unbroken(line.same ?? line.removed ?? line.added)),
    ];
  };
  return el("table", { class: "diff" },
    el("colgroup", {}, [1, 2, 3, 4].map(() => el("col", {}))),
    el("thead", {}, el("tr", {}, ["Golden", "Seen"].map((name) => el("th", { colspan: 2 }, name)))),
    el("tbody", {}, Array.from({ length: height() }, (_, row) =>
      el("tr", {}, sides.map((side, at) => cells(columns[at][row], side, at))))));
}

