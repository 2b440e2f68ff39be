"use strict";

const byId = (id) => document.getElementById(id);

// Plotly reads its labels as markup.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

const SYMBOLS = [
  "circle", "triangle-up", "square", "diamond", "triangle-down", "cross",
  "x", "triangle-left", "triangle-right", "star", "pentagon",
];

function explore({ names, named, axes, colors, colored, palette, remark }) {
  const [across, up, color, map] = ["across", "up", "color", "map"].map(byId);
  const every = names.map((_, row) => row);
  const flat = axes.length === 1;
  if (flat) axes.push({ name: "Order of the rows", values: every });
  for (const picker of [across, up]) picker.append(...axes.map(({ name }) => new Option(name)));
  color.append(new Option("Nothing"), ...colors.map(({ name }) => new Option(name)));
  up.selectedIndex = 1;
  color.selectedIndex = colored ? 1 : 0;
  byId("remark").textContent = remark;

  function trace(rows, by, marker, name = "") {
    const pick = (values) => rows.map((row) => values[row]);
    const value = (row) => (by.levels ? by.levels[by.values[row]] : by.values[row] ?? "no value");
    const hover = (row) =>
      `<b>${named ? "" : "Row "}${plain(names[row])}</b>` +
      (by ? `<br>${plain(`${by.name}: ${value(row)}`)}` : "");
    const few = names.length <= 300;
    return {
      type: "scatter",
      mode: "markers",
      name: plain(name),
      showlegend: Boolean(name),
      x: pick(axes[across.selectedIndex].values),
      y: pick(axes[up.selectedIndex].values),
      hovertext: rows.map(hover),
      hoverinfo: "text",
      marker: { size: few ? 10 : 5, opacity: few ? 0.9 : 0.6, ...marker },
    };
  }

  function traces(by, narrow) {
    if (!by) return [trace(every, by, { color: "#4a7fb0" })];
    if (by.levels) {
      return by.levels.map((level, code) => {
        const marker = { color: palette[code % palette.length], symbol: SYMBOLS[code % SYMBOLS.length] };
        return trace(every.filter((row) => by.values[row] === code), by, marker, level);
      });
    }
    const known = every.filter((row) => by.values[row] !== null);
    const title = { text: plain(by.name), side: narrow ? "top" : "right" };
    return [
      trace(every.filter((row) => by.values[row] === null), by, { color: "#c9ced6" }),
      trace(known, by, {
        color: known.map((row) => by.values[row]),
        colorscale: "Viridis",
        colorbar: { title, thickness: 10, outlinewidth: 0, orientation: narrow ? "h" : "v" },
      }),
    ];
  }

  function draw() {
    const narrow = map.clientWidth < 600;
    const axis = (picker) => ({
      title: { text: axes[picker.selectedIndex].name },
      automargin: true,
      gridcolor: "#eef1f4",
      zerolinecolor: "#b6bec8",
    });
    const layout = {
      xaxis: axis(across),
      yaxis: { ...axis(up), ...(flat ? {} : { scaleanchor: "x" }) },
      legend: { itemsizing: "constant", ...(narrow ? { orientation: "h", y: 1, yanchor: "bottom" } : {}) },
      margin: { l: 45, r: 10, t: 30, b: 55 },
      font: { family: getComputedStyle(map).fontFamily, color: "#1f2933" },
      hovermode: "closest",
      dragmode: narrow ? false : "zoom", // a finger must still scroll the page
    };
    const config = {
      responsive: true,
      typesetMath: false,
      displaylogo: false,
      modeBarButtons: [["toImage", "autoScale2d"]],
    };
    Plotly.react(map, traces(colors[color.selectedIndex - 1], narrow), layout, config);
  }

  for (const picker of [across, up, color]) picker.addEventListener("change", draw);
  draw();
}

// A table is copied both as a table and as tab-separated text.
function copy(button) {
  const source = button.previousElementSibling.cloneNode(true);
  if (!byId("faint")?.checked) source.querySelectorAll(".faint").forEach((cell) => cell.replaceChildren());
  for (const name of source.querySelectorAll("th")) {
    name.textContent = name.textContent.replace(/^\s*[-=+@]/, "'$&"); // or a spreadsheet would run it
  }
  const lines = [...source.querySelectorAll("tr")].map((row) =>
    [...row.cells].map((cell) => cell.textContent).join("\t"),
  );
  const fill = (event) => {
    event.clipboardData.setData("text/html", source.outerHTML);
    event.clipboardData.setData("text/plain", lines.join("\n") || source.textContent);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  button.textContent = document.execCommand("copy") ? "Copied" : "Select and copy";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const button of document.querySelectorAll(".copyable button")) {
  button.addEventListener("click", () => copy(button));
}
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
if (byId("rows")) explore(JSON.parse(byId("rows").textContent));
