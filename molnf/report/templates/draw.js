// Rows and the axis as elements. Users' text enters only as text nodes; `svg` is given only our own drawings.

const unzipped = new Blob([bytes(data.drawings)]).stream().pipeThrough(new DecompressionStream("gzip"));
const drawings = (await new Response(unzipped).text()).split("\n");
const [WIDTH, PEAK, BASE, BAR, HEIGHT] = [400, 14, 72, 84, 100];
const FIELDS_SHOWN = 3;
// The column that heads a row, or -1.
const nameColumn =
  [/name|title/i, /(\b|_)id\b|compound/i].map((words) => data.columns.findIndex((name) => words.test(name)))
    .find((index) => index >= 0) ?? -1;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function svg(markup) {
  const holder = document.createElement("template");
  holder.innerHTML = markup;
  return holder.content;
}

// Kept near the picture, since browsers misdraw huge coordinates.
const pixel = (x) => (WIDTH * Math.max(-1, Math.min(2, (x - axis.from) / (axis.to - axis.from)))).toFixed(1);

function axisPicture() {
  const label = (tick) => (outputUnit.is_log ? minus(String(rounded(tick, outputUnit))) : format(10 ** tick));
  const inside = axis.ticks.filter((tick) => Math.abs(pixel(tick) - WIDTH / 2) < WIDTH / 2 - 3.5 * label(tick).length);
  const texts = inside.map((tick) => `<text x="${pixel(tick)}" y="13">${label(tick)}</text>`);
  return svg(`<svg viewBox="0 0 ${WIDTH} 16">${texts.join("")}</svg>`);
}

function densityPicture(row) {
  const points = densityOf(row).map(([x, height]) => `${pixel(x)},${(BASE - height * (BASE - PEAK)).toFixed(1)}`);
  const outline = `${pixel(row.quantiles[0])},${BASE} ${points.join(" ")} ${pixel(row.quantiles.at(-1))},${BASE}`;
  const widestFirst = [...row.spans].sort((a, b) => a[0] - b[0]);
  const bars = widestFirst.map(
    ([low, high], rank) => `<path class="bar" stroke-width="${2.5 + 2.5 * rank}" d="M${pixel(low)} ${BAR}H${pixel(high)}"/>`,
  );
  const median = logOf(row.median, outputUnit);
  const beyond = median < axis.from ? "← off the axis" : median > axis.to ? "off the axis →" : "";
  const cut = Number.isNaN(row.cut) ? 2 * WIDTH : pixel(row.cut);
  return svg(`<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="Predictive density">
    <path class="grid" d="${axis.ticks.map((tick) => `M${pixel(tick)} 0V${HEIGHT}`).join("")}"/>
    <clipPath id="above-${row.number}"><rect x="${cut}" width="${3 * WIDTH}" height="${HEIGHT}"/></clipPath>
    <polygon class="below" points="${outline}"/>
    <polygon class="above" points="${outline}" clip-path="url(#above-${row.number})"/>
    <polyline class="curve" points="${outline}"/>
    <path class="cut" d="M${cut} 0V${HEIGHT}"/>
    ${bars.join("")}<circle cx="${pixel(median)}" cy="${BAR}" r="4.5"/>
    <text x="${WIDTH / 2}" y="${PEAK}">${beyond}</text></svg>`);
}

function compoundCell(row) {
  const field = (cell, i) => element("div", "", element("span", "muted", data.columns[i]), " ", cell);
  const fields = row.cells.flatMap((cell, i) => (i !== nameColumn && cell ? [field(cell, i)] : []));
  const rest = fields.splice(FIELDS_SHOWN);
  const title = element("div", "name", row.cells[nameColumn] || `Row ${row.number}`);
  title.title = `Row ${row.number}`;
  const cell = element("td", "compound", title, ...fields);
  if (rest.length) cell.append(element("details", "", element("summary", "muted", `${rest.length} more`), ...rest));
  if (row.given) cell.append(Object.assign(element("code", "given", row.given), { title: row.given }));
  if (row.note) cell.append(element("div", "note", row.note));
  return cell;
}

function numbersCell(row) {
  const intervals = row.intervals.map(([low, high], i) =>
    element("div", "interval", element("span", "muted", `${data.levels[i]}%`), ` ${format(low)} to ${format(high)}`),
  );
  return element("td", "numbers", element("div", "median", format(row.median)), ...intervals);
}

function neighboursLine(row) {
  const target = document.getElementById("reference-target").textContent;
  const cards = row.near.map(([index, similarity]) => {
    const { name, value, drawing } = data.neighbours[index];
    const lines = [[name], [`${target} `, element("b", "", value)], [`similarity ${similarity.toFixed(2)}`]];
    const caption = element("figcaption", "", ...lines.map((line) => element("div", "", ...line)));
    return element("figure", "", svg(drawings[drawing]), caption);
  });
  const cell = Object.assign(element("td", "", element("div", "cards", ...cards)), { colSpan: 5 });
  return element("tr", "near", element("td", "muted", "Nearest measured"), cell);
}

// The parts that follow the threshold.
function paint(body, row) {
  body.querySelector(".plot").replaceChildren(densityPicture(row));
  const known = !Number.isNaN(row.chance);
  const cell = body.querySelector(".chance");
  cell.textContent = known ? percent(row.chance) : "–";
  cell.title = known ? row.chance.toFixed(3) : "";
}

function rowBody(row) {
  const line = element(
    "tr",
    "",
    element("td", "structure", svg(drawings[row.drawing])),
    compoundCell(row),
    numbersCell(row),
    element("td", "plot"),
    element("td", "chance"),
    element("td", "known", element("span", `domain ${row.domain}`, row.domain)),
  );
  const body = element("tbody", "", line, ...(row.near.length ? [neighboursLine(row)] : []));
  body.dataset.row = row.number;
  return body;
}
