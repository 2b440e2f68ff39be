// The map to explore. `rows` is what explorer.py wrote: the first `drawn` rows have marks and
// colours, and the rest are there to be found by name.

const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("rows").textContent);
const map = byId("map");
const controls = ["across", "up", "color", "search"].map(byId);
const [across, up, color, search] = controls;

const INK = "#1f2933";
const PLAIN = "#4a7fb0";
const SYMBOLS = [
  "circle", "triangle-up", "square", "diamond", "triangle-down", "cross",
  "x", "triangle-left", "triangle-right", "star", "pentagon",
];
const CONFIG = { displayModeBar: false, typesetMath: false, showTips: false, doubleClick: "autosize" };
const MOST_RINGED = 200;
const MOST_NAMED = 8;
const MOST_KEYS_ON_A_PHONE = 12;
const MARK = rows.drawn > 1000 ? { size: 5, opacity: 0.6 } : { size: rows.drawn > 150 ? 7 : 10, opacity: 0.85 };
const drawn = Array.from({ length: rows.drawn }, (_, row) => row);

let view = null; // what the reader has zoomed to

/** Plotly reads its labels as markup. */
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const nameOf = (row) => (rows.named ? "" : "Row ") + rows.names[row];
const axisOf = (picker) => rows.axes[picker.selectedIndex];
const coloring = () => rows.colors[color.selectedIndex - 1];

// Finding rows

/** Without case or accents, so that "sebrle" finds "Šebrle". */
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
let foldedNames;

/** The rows of exactly that name, or else those whose names hold it. */
function matches(query = search.value) {
  const wanted = rows.named ? folded(query) : folded(query).replace(/^row\s*/, "");
  if (!wanted) return [];
  foldedNames ??= rows.names.map(folded);
  const where = (test) => foldedNames.flatMap((name, row) => (test(name) ? [row] : []));
  const exact = where((name) => name === wanted);
  return exact.length || !rows.named ? exact : where((name) => name.includes(wanted));
}

function describe(found) {
  if (!search.value.trim()) return "";
  if (!found.length) return rows.notFound;
  if (found.length === 1) {
    const [row] = found;
    const digits = (value) => (Number.isInteger(value) ? value : Number(value.toPrecision(3)));
    const place = [across, up].map(axisOf).map(({ short, values }) => `${short} ${digits(values[row])}`);
    return `${nameOf(row)}: ${place.join(", ")}.`;
  }
  const some = found.length > MOST_RINGED ? `, of which ${MOST_RINGED} are ringed` : "";
  return `${found.length.toLocaleString("en")} rows match${some}.`;
}

// Drawing

function marks(some, marker, extra = {}) {
  const known = (row) => (row < rows.drawn ? [...new Set([coloring(), rows.shape])].filter(Boolean) : []);
  const hover = (row) =>
    [
      `<b>${plain(nameOf(row))}</b>`,
      ...known(row).map((by) => plain(`${by.name}: ${by.levels[by.codes[row]]}`)),
    ].join("<br>");
  return {
    type: "scatter",
    mode: "markers",
    showlegend: false,
    x: some.map((row) => axisOf(across).values[row]),
    y: some.map((row) => axisOf(up).values[row]),
    hovertext: some.map(hover),
    hoverinfo: "text",
    marker: { ...MARK, ...marker },
    ...extra,
  };
}

const symbolOf = (code) => SYMBOLS[code % SYMBOLS.length];

/** An entry of the legend. With shapes as well as colours, each stands under its column's name. */
const keyed = (by, code, group) => ({
  name: plain(by.levels[code]),
  showlegend: true,
  ...(rows.shape && { legendgroup: group, legendgrouptitle: { text: plain(by.name) } }),
});

function rowTraces() {
  const by = coloring();
  const symbols = (some, code) => {
    if (rows.shape) return some.map((row) => symbolOf(rows.shape.codes[row]));
    return symbolOf(by && !by.binned ? code : 0);
  };
  if (!by) return [marks(drawn, { color: PLAIN, symbol: symbols(drawn) })];
  return by.levels.flatMap((_, code) => {
    const some = drawn.filter((row) => by.codes[row] === code);
    const marker = { color: by.palette[code % by.palette.length], symbol: symbols(some, code) };
    if (!rows.shape) return [marks(some, marker, keyed(by, code, "color"))];
    return [marks(some, marker), key({ color: marker.color }, keyed(by, code, "color"))];
  });
}

/** A legend's entry that draws nothing. */
const key = (marker, entry) => ({ type: "scatter", mode: "markers", x: [null], y: [null], marker, ...entry });

function shapeKeys() {
  const entry = (_, code) => key({ color: "#5a6470", symbol: symbolOf(code) }, keyed(rows.shape, code, "shape"));
  return rows.shape?.levels.map(entry) ?? [];
}

/** The ellipse within which the model expects rows, on the two chosen components. */
function regionTraces() {
  const [i, j] = [across.selectedIndex, up.selectedIndex];
  const spread = rows.region?.covariance;
  if (!spread?.[i] || !spread[j] || i === j) return [];
  const width = Math.sqrt(spread[i][i]);
  const lean = spread[i][j] / width;
  const height = Math.sqrt(Math.max(spread[j][j] - lean ** 2, 0));
  const angles = Array.from({ length: 121 }, (_, step) => (step * Math.PI) / 60);
  const trace = {
    type: "scatter",
    mode: "lines",
    name: rows.region.name,
    showlegend: true,
    x: angles.map((angle) => width * Math.cos(angle)),
    y: angles.map((angle) => lean * Math.cos(angle) + height * Math.sin(angle)),
    line: { color: INK, width: 1, dash: "dash" },
    hoverinfo: "skip",
  };
  return [trace];
}

const rings = (found) =>
  marks(found.slice(0, MOST_RINGED), { symbol: "circle-open-dot", size: 20, opacity: 1, color: INK, line: { width: 2 } });

function nameTags(found) {
  if (found.length > MOST_NAMED) return [];
  return found.map((row) => ({
    text: plain(nameOf(row)),
    x: axisOf(across).values[row],
    y: axisOf(up).values[row],
    ax: axisOf(across).values[row] > 0 ? -25 : 25,
    ay: -35,
    standoff: 10,
    arrowhead: 0,
    arrowwidth: 1,
    bgcolor: "white",
    bordercolor: INK,
  }));
}

function layout(found, narrow) {
  const axis = (picker, range) => ({
    title: { text: plain(axisOf(picker).name), standoff: 8 },
    gridcolor: "#eef1f4",
    zerolinecolor: "#b6bec8",
    // To keep the scales equal when the legend changes size, the frame gives way and not the view.
    ...(range && { range: [...range], constrain: "domain" }),
  });
  const title = { text: plain(coloring()?.name ?? ""), side: "top" };
  return {
    xaxis: axis(across, view?.x),
    yaxis: { ...axis(up, view?.y), ...(!rows.flat && { scaleanchor: "x" }) },
    annotations: nameTags(found),
    showlegend: !(narrow && coloring()?.levels.length > MOST_KEYS_ON_A_PHONE), // a tap tells the group
    legend: {
      itemsizing: "constant",
      font: { size: 12 },
      ...(rows.shape ? { itemclick: false, itemdoubleclick: false } : { title }),
      ...(narrow && { orientation: "h", y: 1.01, yanchor: "bottom", maxheight: 0.45 }),
    },
    margin: { l: 58, r: 10, t: 10, b: 52 },
    font: { family: getComputedStyle(map).fontFamily, color: INK, size: 13 },
    hovermode: "closest",
  };
}

function figure(narrow) {
  const found = matches();
  const data = [...rowTraces(), ...shapeKeys(), ...regionTraces(), rings(found)];
  return { data, layout: layout(found, narrow), config: CONFIG };
}

function draw() {
  byId("found").textContent = describe(matches());
  const { data, layout, config } = figure(map.clientWidth < 600);
  return Plotly.react(map, data, { ...layout, width: map.clientWidth, height: map.clientHeight }, config);
}

// The reader's choices are kept in the browser's history, so that Back and Reload return to them.

let pending;

function remember() {
  const state = { report: rows.fingerprint, values: controls.map((control) => control.value), view };
  clearTimeout(pending);
  try {
    history.replaceState(state, "");
  } catch {
    pending = setTimeout(remember, 5000); // Safari refuses frequent calls, as during a pinch
  }
}

function restore(state) {
  if (state?.report !== rows.fingerprint) return;
  controls.forEach((control, at) => (control.value = state.values[at]));
  view = state.view;
}

function show(next) {
  view = next;
  remember();
  return draw();
}

function isInView(row) {
  const within = (picker, [low, high]) => low <= axisOf(picker).values[row] && axisOf(picker).values[row] <= high;
  return within(across, view.x) && within(up, view.y);
}

function onSearch() {
  const found = matches();
  const suggestions = rows.named ? found.slice(0, 20) : [];
  byId("suggestions").replaceChildren(...suggestions.map((row) => new Option(rows.names[row])));
  show(view && found.length && !found.some(isInView) ? null : view);
}

function onRelayout(change) {
  if (change["xaxis.autorange"] || change["yaxis.autorange"]) show(null);
  else if (Object.keys(change).some((name) => name.includes("axis.range"))) show(viewOf(map));
}

function onResize() {
  const { clientWidth: width, clientHeight: height } = map;
  if (width && (width !== map.layout.width || height !== map.layout.height)) draw();
}

async function saveMap(format) {
  const address = await Plotly.toImage(figure(false), { format: "svg", width: 900, height: 600 });
  const markup = decodeURIComponent(address.slice(address.indexOf(",") + 1));
  await saveFigure(markup, `map-${axisOf(across).short}-${axisOf(up).short}`, format);
}

async function start() {
  const options = (names) => names.map((name, at) => new Option(name, at));
  for (const picker of [across, up]) picker.append(...options(rows.axes.map(({ name }) => name)));
  color.append(...options(["Nothing", ...rows.colors.map(({ name }) => name)]));
  up.selectedIndex = 1;
  color.selectedIndex = rows.colored ? 1 : 0;
  restore(history.state);
  await draw();

  for (const picker of [across, up]) picker.addEventListener("change", () => show(null));
  color.addEventListener("change", () => show(view));
  search.addEventListener("input", onSearch);
  byId("zoom-in").addEventListener("click", () => show(magnified(viewOf(map), 1.6)));
  byId("zoom-out").addEventListener("click", () => show(magnified(viewOf(map), 1 / 1.6)));
  byId("zoom-reset").addEventListener("click", () => show(null));
  for (const button of document.querySelectorAll("#explorer button[data-format]")) {
    button.addEventListener("click", () => saveMap(button.dataset.format));
  }
  map.on("plotly_relayout", onRelayout);
  enablePinch(map, show);
  addEventListener("hashchange", remember); // each link of the contents makes an entry of its own
  new ResizeObserver(onResize).observe(map);
}

start();
