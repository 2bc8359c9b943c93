// The threshold, filters, order and pages. Only one page of rows is ever in the document.

const PAGE_ROWS = 50;
const PRINTED_ROWS = 500;
const $ = (id) => document.getElementById(id);
const view = { page: 0, descending: false, printing: false, bodies: new Map() };

const collator = new Intl.Collator("en", { numeric: true });
const domainOrder = [...$("domain").options].map((option) => option.value);

// A number where the cell holds one, even behind < or >. An empty cell has no key.
function cellKey(cell) {
  const bare = cell.replace(/^[\s<>=≤≥]+/, "").replace("−", "-");
  return bare === "" ? null : Number.isFinite(Number(bare)) ? Number(bare) : cell;
}

const orders = {
  number: ["row in the file", (row) => row.number],
  median: ["median", (row) => row.median],
  chance: ["chance above the threshold", (row) => row.chance || 0],
  width: ["width of the interval", (row) => row.spans[0][1] - row.spans[0][0]],
  domain: ["domain", (row) => domainOrder.indexOf(row.domain)],
};
if (data.neighbours.length) orders.similarity = ["similarity to a measured compound", (row) => row.near[0][1]];
data.columns.forEach((name, i) => (orders[`cell${i}`] = [name, (row) => cellKey(row.cells[i])]));

// Numbers, then text, then empty cells, in either direction.
function sorted(chosen) {
  const keyOf = orders[$("sort").value][1];
  const kind = (key) => (key === null ? 2 : typeof key === "string" ? 1 : 0);
  const within = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b) * (view.descending ? -1 : 1);
  const keyed = chosen.map((row) => [keyOf(row), row]);
  return keyed.sort(([a], [b]) => kind(a) - kind(b) || within(a, b)).map(([, row]) => row);
}

function matching() {
  const words = $("search").value.toLowerCase().split(/\s+/);
  const [least, most] = $("chance").value.split(",").map(Number);
  const domain = $("domain").value;
  const inRange = (row) => !(row.chance < least || row.chance > most); // true while there is no threshold
  return rows.filter(
    (row) => inRange(row) && (!domain || row.domain === domain) && words.every((word) => row.text.includes(word)),
  );
}

function tally(chosen) {
  const filters = [
    $("chance").selectedIndex && `chance ${$("chance").selectedOptions[0].text}`,
    $("domain").value && `domain ${$("domain").value}`,
    $("search").value && `text “${$("search").value}”`,
  ].filter(Boolean);
  const count = `${thousands(chosen.length)} of ${thousands(rows.length)} compounds`;
  const which = filters.length ? `${count} (${filters.join("; ")}).` : `${count}.`;
  if (Number.isNaN(rows[0].cut)) return `${which} Type a threshold; a concentration must be above 0.`;
  const likely = thousands(chosen.filter((row) => row.chance >= 0.5).length);
  const expected = thousands(Math.round(chosen.reduce((sum, row) => sum + row.chance, 0)));
  return `${which} Above ${$("threshold-text").textContent}: ${likely} more likely than not, ${expected} expected in all.`;
}

function show() {
  const chosen = sorted(matching());
  const [start, size] = view.printing ? [0, PRINTED_ROWS] : [view.page * PAGE_ROWS, PAGE_ROWS];
  const shown = chosen.slice(start, start + size);
  view.bodies = new Map(shown.map((row) => [row, view.bodies.get(row) ?? rowBody(row)]));
  view.bodies.forEach(paint);
  // The head stays in place, or the slider in it would be dropped in the middle of a drag.
  [...$("predictions").tBodies].forEach((body) => body.remove());
  $("predictions").append(...view.bodies.values());

  const range = `${thousands(start + 1)} to ${thousands(start + shown.length)} of ${thousands(chosen.length)}`;
  $("position").textContent = shown.length ? `Showing ${range}` : "No compound matches.";
  $("tally").textContent = tally(chosen);
  $("previous").disabled = start === 0;
  $("next").disabled = start + size >= chosen.length;
  $("reverse").textContent = view.descending ? "↓" : "↑";
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.dataset.arrow = button.dataset.sort === $("sort").value ? $("reverse").textContent : "";
  }
}

function change(state) {
  Object.assign(view, { page: 0 }, state);
  show();
}

function thresholdChanged() {
  const [value, unit] = [$("threshold").valueAsNumber, unitNamed($("unit").value)];
  const valid = Number.isFinite(logOf(value, unit));
  // A threshold given with --above keeps the table's own figures, so that the two never round apart.
  const given = data.thresholds.findIndex((each) => each.value === value && (each.unit ?? "") === unit.name);
  for (const row of rows) {
    row.cut = valid ? onAxis(value, unit, row) : NaN;
    row.chance = valid ? (row.above[given] ?? chanceAbove(row, row.cut)) : NaN;
  }
  $("threshold").setAttribute("aria-invalid", !valid);
  $("threshold-text").textContent = valid ? `${minus(String(value))} ${unit.name}`.trim() : "";
  if (valid) $("slider").value = onAxis(value, unit, typical);
  change({ page: $("chance").selectedIndex ? 0 : view.page });
}

function setThreshold({ value, unit }) {
  $("threshold").value = value;
  $("unit").value = unit ?? "";
  thresholdChanged();
}

function turnPage(by) {
  change({ page: view.page + by });
  $("tally").scrollIntoView();
}

$("sort").append(...Object.entries(orders).map(([key, [name]]) => new Option(name, key)));
if (nameColumn >= 0) $("by-name").dataset.sort = `cell${nameColumn}`;
if (data.unit) $("unit").append(...Object.keys(data.units).map((name) => new Option(name)));
for (const preset of data.thresholds) {
  $("presets").append(Object.assign(element("button", "", preset.text), { onclick: () => setThreshold(preset) }));
}
Object.assign($("slider"), { min: axis.from, max: axis.to });
$("axis").append(axisPicture());

$("threshold").oninput = $("unit").oninput = thresholdChanged;
$("slider").oninput = () => {
  const unit = $("unit").value;
  setThreshold({ value: fromAxis($("slider").valueAsNumber, unitNamed(unit)), unit });
};
for (const id of ["search", "chance", "domain", "sort"]) $(id).oninput = () => change({});
$("reverse").onclick = () => change({ descending: !view.descending });
for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    const descending = $("sort").value === button.dataset.sort && !view.descending;
    $("sort").value = button.dataset.sort;
    change({ descending });
  };
}
$("show-near")?.addEventListener("input", (event) => $("predictions").classList.toggle("alone", !event.target.checked));
$("previous").onclick = () => turnPage(-1);
$("next").onclick = () => turnPage(1);
window.onbeforeprint = () => change({ printing: true, page: view.page });
window.onafterprint = () => change({ printing: false, page: view.page });

const middle = rounded(percentile(rows.map((row) => row.median), 0.5), outputUnit);
setThreshold(data.thresholds[0] ?? (data.unit ? { value: 100, unit: "uM" } : { value: middle }));
