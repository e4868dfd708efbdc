// Keeps the controls and the view in step with the address.

const FILTERS = /** @type {const} */ (["q", "show", "level", "revision", "area", "only"]);
const viewButtons = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-view]"));
let drawnFor = "";

/** @param {(typeof FILTERS)[number]} key */
const control = (key) => /** @type {HTMLInputElement} */ (byId(key));

/** @param {string} value */
const option = (value, label = value) => el("option", { value }, label);

function draw() {
  const filters = JSON.stringify([state.view, ...FILTERS.map((key) => state[key])]);
  if (filters !== drawnFor) {
    drawnFor = filters;
    drawControls();
    drawMatrix();
    // The old place among other rows would mean nothing.
    if (byId("results").getBoundingClientRect().top < 0) byId("results").scrollIntoView();
  }
  // The evidence comes after this script in the file.
  if (document.readyState !== "loading") drawPanel();
}

function drawControls() {
  const areas = [...new Set(views[state.view].map((row) => row.area))];
  byId("area").replaceChildren(option("", "Any area"), ...areas.map((area) => option(area)));
  for (const key of FILTERS) if (control(key).value !== state[key]) control(key).value = state[key];
  for (const button of viewButtons) button.setAttribute("aria-pressed", String(button.dataset.view === state.view));
}

function wireFilters() {
  for (const button of viewButtons) {
    button.addEventListener("click", () => update({ view: button.dataset.view === "cases" ? "cases" : "rules", area: "" }));
  }
  for (const key of FILTERS) control(key).addEventListener("input", () => update({ [key]: control(key).value }));
  const levelsInUse = LEVELS.flatMap((level) => report.rules.find((rule) => rule.level === level) ?? []);
  byId("level").append(...levelsInUse.map((rule) => option(rule.level, rule.label)));
  const revisions = new Map(report.hosts.flatMap((host) => host.claim.revisions).map((it) => [revisionKey(it), it.title]));
  byId("revision").append(...[...revisions].sort().map(([key, title]) => option(key, title)));
  byId("only").append(...report.hosts.map((host) => option(host.name)));
  byId("reset").addEventListener("click", () => {
    update({ ...DEFAULTS, view: state.view });
    byId("q").focus();
  });
  // A count's rows may be below the fold.
  for (const id of ["hosts", "claims"]) {
    byId(id).addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("a") && !target.closest(".names")) byId("results").scrollIntoView();
    });
  }
  // The table's head sticks just below the filters, which wrap on a narrow screen.
  new ResizeObserver(() => {
    document.documentElement.style.setProperty("--filters-height", `${byId("filters").offsetHeight}px`);
  }).observe(byId("filters"));
}

function wireKeys() {
  byId("q").addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    matrix.buttons[0]?.find(Boolean)?.focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || panel.open || event.target === byId("q")) return;
    event.preventDefault();
    control("q").focus();
    control("q").select();
  });
}

/**
 * A page in a sandboxed frame has no storage, and then only forgets.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function wireTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = withStorage((storage) => storage.getItem("hostcheck-theme")) ?? "";
  byId("theme").addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const theme = (dataset.theme = isDark ? "light" : "dark");
    withStorage((storage) => storage.setItem("hostcheck-theme", theme));
  });
}

function followAddress() {
  readAddress();
  draw();
}

// Closing a case goes back in the history, which must not undo the scrolling to its row.
history.scrollRestoration = "manual";
addEventListener("choice", draw);
addEventListener("popstate", followAddress);
document.addEventListener("DOMContentLoaded", draw);
wireTheme();
wireFilters();
wireKeys();
drawHosts();
drawClaims();
followAddress();
