// Buttons that save a figure as SVG, or as a PNG that is sharp enough to print.

const PNG_WIDTH = 2400; // pixels: 300 to the inch across a page

/** Offer a file, named after the report's data and the figure. */
function save(blob, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = [document.body.dataset.stem, name].filter(Boolean).join("-");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function rasterised(svgBlob) {
  const image = new Image();
  image.src = URL.createObjectURL(svgBlob);
  await image.decode();
  const canvas = document.createElement("canvas");
  const zoom = PNG_WIDTH / Math.max(image.width, image.height / 1.5);
  canvas.width = Math.round(zoom * image.width);
  canvas.height = Math.round(zoom * image.height);
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
}

async function saveFigure(markup, name, format) {
  const svg = new Blob([markup], { type: "image/svg+xml" });
  save(format === "svg" ? svg : await rasterised(svg), `${name}.${format}`);
}

/** The full-size drawing as a document of its own, at its size in points. */
function standalone(figure) {
  const source = figure.querySelector("svg");
  const svg = source.cloneNode(true);
  const { width, height } = source.viewBox.baseVal;
  for (const name of ["class", "style"]) svg.removeAttribute(name);
  svg.setAttribute("width", `${width}pt`);
  svg.setAttribute("height", `${height}pt`);
  return new XMLSerializer().serializeToString(svg);
}

for (const button of document.querySelectorAll("figure button[data-format]")) {
  const figure = button.closest("figure");
  button.addEventListener("click", () => saveFigure(standalone(figure), figure.id, button.dataset.format));
}
