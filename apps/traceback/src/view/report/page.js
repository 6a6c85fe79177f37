// Fills the page: the list of events, and the one event that the address names after its `#`.

const HELP =
  "Drag to zoom; double-click for the whole capture. A threshold applies to the mean over its rule's window.";
const SPAN_HELP = "Drag to zoom; double-click for the whole span. For more detail, report on a shorter one.";
const THINNED_HELP = " Away from the onset, samples are thinned to each stretch's least and greatest value.";
// An event opens zoomed to the time from its first onset to its trigger, with a margin on each side. The margin
// is this share of that time, and at least so many samples.
const MARGIN_SHARE = 0.6;
const LEAST_MARGIN_SAMPLES = 60;
// The list leaves out the last three digits of a time, which are its microseconds.
const MICROSECONDS = /(?<=\.\d{3})\d{3}/;

const index = JSON.parse(document.querySelector("script.index").textContent);
// A span is shown as an event is, without whatever needs a trigger.
const headings = [...index.spans, ...index.events];
// These hold the data of each of `headings`, which is parsed only when that one is shown.
const eventElements = document.querySelectorAll("script.event");

function showIndex() {
  const noun = index.total === 1 ? "event" : "events";
  const isWhole = index.losses.length === 0;
  byId("losses").hidden = isWhole;
  byId("loss-list").replaceChildren(...index.losses.map((loss) => element("li", loss)));
  const where = isWhole ? "in" : "in what can be read of";
  byId("files").textContent = `${index.total} ${noun} ${where} ${index.files.join(", ")}`;
  const leftOut = index.total - index.events.length;
  const parts = [];
  if (leftOut > 0) parts.push(`${leftOut} earliest events`);
  if (index.spansLeftOut > 0) parts.push(`spans of ${index.spansLeftOut} tracks`);
  byId("left-out").hidden = parts.length === 0;
  byId("left-out").textContent = `The ${parts.join(" and the ")} are left out, to keep this page small.`;
  byId("rules").append(...tableRows(index.rules));
  byId("rules").parentElement.hidden = index.rules.length === 0;
  byId("list").append(...headings.map(linkTo));
}

function linkTo(heading) {
  const time = heading.begin.replace(MICROSECONDS, "").replace("T", " ");
  const details = element("small", `${time} · ${heading.duration}`);
  const link = element("a", heading.span ? heading.title : `${heading.number}. ${heading.title}`, details);
  link.href = `#${heading.number}`;
  link.title = heading.place;
  return link;
}

// If the address names nothing, the latest event is shown, or with no events the first span.
function showChosenEvent() {
  if (headings.length === 0) return;
  const named = headings.findIndex((heading) => `#${heading.number}` === location.hash);
  const usual = index.events.length > 0 ? headings.length - 1 : 0;
  const position = named < 0 ? usual : named;
  const event = JSON.parse(eventElements[position].textContent);

  const chosenLink = byId("list").children[position];
  for (const link of byId("list").children) link.setAttribute("aria-current", link === chosenLink);
  chosenLink.scrollIntoView({ block: "nearest" });

  byId("event").hidden = false;
  showTexts(event);
  drawCharts(event);
  byId("to-onset").onclick = () => zoomToOnset(event);
  byId("to-all").onclick = () => zoom(event.x[0], event.x.at(-1));
  if (!event.span) zoomToOnset(event);
}

function showTexts(event) {
  byId("title").textContent = event.title;
  byId("facts").replaceChildren(...factElements(event));
  const caveat = event.caveat ? ` Note: ${event.caveat}.` : "";
  byId("rule").textContent = event.span ? caveat : `It ${event.rule}.${caveat}`;
  byId("notice").hidden = !event.notice;
  byId("notice").textContent = event.notice;
  for (const id of ["order-card", "to-onset", "event-keys"]) byId(id).hidden = event.span;
  byId("to-all").textContent = event.span ? "Whole span" : "Whole capture";
  byId("totals-card").hidden = event.totals.length === 0;
  byId("totals-title").textContent = event.totalsTitle;
  byId("totals").replaceChildren(...tableRows(event.totals));
  byId("headline").textContent = event.headline;
  byId("order").replaceChildren(...tableRows(event.order));
  byId("remarks").textContent = event.remarks.join(" ");
  const eventHelp = event.thinned ? HELP + THINNED_HELP : HELP;
  byId("help").textContent = event.span ? SPAN_HELP : eventHelp;
}

// A fact that is empty is left out.
function factElements(event) {
  const facts = [
    { name: event.caveat ? "Began" : "Began (UTC)", value: event.begin },
    { name: "Where", value: event.place },
    { name: "Duration", value: event.duration },
    { name: "Peak", value: event.peak },
    { name: "Low", value: event.low },
    { name: "Samples lost", value: String(event.lost) },
  ];
  for (const [name, value] of Object.entries(event.labels)) facts.push({ name, value });
  const stated = facts.filter((fact) => fact.value);
  return stated.map((fact) => element("div", element("dt", fact.name), element("dd", fact.value)));
}

function zoomToOnset(event) {
  const onsets = event.charts.map((chart) => chart.onset).filter((onset) => onset !== null);
  // The trigger is at time 0, and stands in if nothing moved before it.
  const firstOnset = Math.min(0, ...onsets);
  const margin = Math.max(-firstOnset * MARGIN_SHARE, LEAST_MARGIN_SAMPLES * event.period);
  zoom(Math.max(firstOnset - margin, event.x[0]), Math.min(margin, event.x.at(-1)));
}

addEventListener("hashchange", showChosenEvent);
addEventListener("resize", fitChartsToWindow);
// The charts are drawn in colours that are looked up once, so a change of scheme has to draw them again.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showChosenEvent);
showIndex();
showChosenEvent();
