// The page's data, and all arithmetic on it. The shared axis is the output's unit, or its logarithm if it is linear.

const data = JSON.parse(document.getElementById("data").textContent);
const rows = data.rows;
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

// A model of a plain number has no unit, and its values are drawn as they are.
const unitNamed = (name) => data.units[name] ?? { name: "", exponent: 0, by_mass: false, is_log: true };
const outputUnit = unitNamed(data.unit);
const logOf = (value, unit) => (unit.is_log ? value : Math.log10(value));
const offset = (unit, row) => unit.exponent - (unit.by_mass ? Math.log10(row.mass) : 0);
const onAxis = (value, unit, row) => logOf(value, unit) + offset(unit, row) - offset(outputUnit, row);

// Abramowitz and Stegun 26.2.17, good to 1e-7.
function normalCdf(z) {
  const t = 1 / (1 + 0.2316419 * Math.abs(z));
  const series = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153].reduce((s, c) => (s + c) * t, 0);
  const tail = (series * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
  return z > 0 ? 1 - tail : tail;
}

// Normal scores are nearly linear in the value, so they interpolate far better than probabilities.
function chanceAbove(row, x) {
  const next = row.quantiles.findIndex((quantile) => quantile > x);
  if (next <= 0) return next === 0 ? 1 : 0;
  const share = (x - row.quantiles[next - 1]) / (row.quantiles[next] - row.quantiles[next - 1]);
  return normalCdf(-(data.probits[next - 1] * (1 - share) + data.probits[next] * share));
}

// Points [x, height], with the peak at 1.
function densityOf({ quantiles }) {
  const points = data.probits.slice(1).map((z, i) => {
    const mass = normalCdf(z) - normalCdf(data.probits[i]);
    const width = quantiles[i + 1] - quantiles[i];
    return [quantiles[i] + width / 2, width > 0 ? mass / width : 0];
  });
  const peak = Math.max(...points.map(([, height]) => height)) || 1;
  return points.map(([x, height]) => [x, height / peak]);
}

const packed = new Float32Array(bytes(data.quantiles).buffer);
rows.forEach((row, index) => {
  const own = packed.subarray(index * data.probits.length, (index + 1) * data.probits.length);
  const shift = offset(outputUnit, row);
  row.quantiles = Float64Array.from(own, (quantile) => quantile - shift);
  row.spans = row.intervals.map((ends) => ends.map((end) => logOf(end, outputUnit)));
  row.text = [...row.cells, row.given, row.note].join("\n").toLowerCase();
});

const percentile = (values, share) => Float64Array.from(values).sort()[Math.round(share * (values.length - 1))];

// A few extreme rows must not squeeze all the others.
function sharedAxis() {
  const low = percentile(rows.map((row) => Math.min(...row.spans.flat())), 0.002);
  const high = percentile(rows.map((row) => Math.max(...row.spans.flat())), 0.998);
  const margin = 0.1 * (high - low) || 1;
  const [from, to] = [low - margin, high + margin];
  const decade = 10 ** Math.floor(Math.log10((to - from) / 7));
  const round = [1, 2, 5, 10].map((factor) => factor * decade).find((step) => (to - from) / step <= 7);
  const step = outputUnit.is_log ? round : Math.max(round, 1);
  const first = Math.ceil(from / step);
  const ticks = Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
  return { from, to, ticks, decimals: data.unit ? 2 : Math.max(0, Math.min(20, 1 - Math.round(Math.log10(decade)))) };
}
const axis = sharedAxis();

function rounded(value, unit) {
  return Number(unit.is_log ? value.toFixed(axis.decimals) : value.toPrecision(3));
}

// For a unit of mass against one of moles there is no one answer, so this gives that of a typical row.
const typical = { mass: percentile(rows.map((row) => row.mass), 0.5) };
function fromAxis(x, unit) {
  const log = x + offset(outputUnit, typical) - offset(unit, typical);
  return rounded(unit.is_log ? log : 10 ** log, unit);
}

const minus = (text) => text.replace(/^-/, "−");
const thousands = (count) => count.toLocaleString("en");
const percent = (chance) => (chance < 0.005 ? "<1%" : chance >= 0.995 ? ">99%" : `${Math.round(100 * chance)}%`);

function format(value) {
  if (outputUnit.is_log) return minus(value.toFixed(axis.decimals));
  const short = rounded(value, outputUnit);
  return short < 1e-3 || short >= 1e7 ? short.toExponential() : String(short);
}
