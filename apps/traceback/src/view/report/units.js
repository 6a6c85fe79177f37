// Numbers as a person would write them.

const SI_PREFIXES = ["", "k", "M", "G", "T", "P", "E"];
const TIME_UNITS = [" ns", " µs", " ms", " s"];
const NS_IN_UNIT = new Map([
  ["ns", 1],
  ["us", 1000],
]);
const BITS_PER_BYTE = 8;
const NS_PER_SECOND = 1e9;
// The times of a span that is this long are in seconds.
const LONG_SPAN_US = 5e6;
// A counter of time that rises faster than this is a sum over several things, and no share of the time.
const LARGEST_SHARE = 1.5;
// From 999.5 on, three digits would read 1000. This factor takes such a value to the next unit.
const ROUNDING_ALLOWANCE = 1.0005;

function threeDigits(value) {
  return String(Number(value.toPrecision(3)));
}

// Writes `value` with the one of `suffixes` that suits it. Each stands for 1000 times the one before.
function scaled(value, suffixes) {
  const size = Math.abs(value) * ROUNDING_ALLOWANCE || 1;
  const step = clamp(Math.floor(Math.log10(size) / 3), 0, suffixes.length - 1);
  return threeDigits(value / 1000 ** step) + suffixes[step];
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

function withPrefixes(unit) {
  return SI_PREFIXES.map((prefix) => ` ${prefix}${unit}`);
}

// Writes a level of the chart's counter. `chart.measure` says what kind of level that is.
function inUnits(chart, level) {
  if (chart.measure === "gauge") return amountText(chart.unit, level);
  if (chart.measure === "rate") return rateText(chart.unit, level);
  if (chart.measure === "in flight") return `${threeDigits(level / NS_PER_SECOND)} reads in flight`;
  return `${amountText(chart.unit, level)}/${chart.measure}`;
}

function amountText(unit, amount) {
  if (NS_IN_UNIT.has(unit)) return scaled(amount * NS_IN_UNIT.get(unit), TIME_UNITS);
  if (unit === "bytes") return scaled(amount, withPrefixes("B"));
  return scaled(amount, SI_PREFIXES) + (unit === "percent" ? "%" : "");
}

function rateText(unit, perSecond) {
  if (NS_IN_UNIT.has(unit)) {
    const share = (perSecond * NS_IN_UNIT.get(unit)) / NS_PER_SECOND;
    return share > LARGEST_SHARE ? `${threeDigits(share)}x the time` : `${threeDigits(share * 100)}%`;
  }
  if (unit === "bytes") return scaled(perSecond * BITS_PER_BYTE, withPrefixes("bit/s"));
  return `${amountText(unit, perSecond)}/s`;
}

// Writes a place on the event's time axis, with its sign.
function offsetText(event, x) {
  const sign = x > 0 ? "+" : "";
  if (!event.timed) return `${sign}${Number(x.toFixed(1))} ${Math.abs(x) === 1 ? "sample" : "samples"}`;
  if (event.span && event.x.at(-1) >= LONG_SPAN_US) return `${sign}${Number((x / 1e6).toFixed(6))} s`;
  return `${sign}${Number((x / 1000).toFixed(3))} ms`;
}
