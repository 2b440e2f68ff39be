// Copy buttons. A table goes to the clipboard twice: as HTML laid out as journals print it, for a
// word processor, and as tab-separated text, for a spreadsheet.

const RULE = "1px solid black";
const NUMBER = /^[-+]?[\d.,]+(e[-+]?\d+)?%?( \[[-+\d.,e ]+\])?$/;

/** A spreadsheet would run a name that starts like a formula, and join cells after a quote. */
const inert = (text) => (/^\s*[-=+@"]/.test(text) && !NUMBER.test(text) ? `'${text}` : text);

function paragraph(text, fontStyle = "normal") {
  const element = document.createElement("p");
  element.textContent = inert(text);
  element.style.fontStyle = fontStyle;
  return element;
}

/** Rules above, below and under the header. The styles are inline, as no style sheet is copied. */
function journalTable(source, blankSmall) {
  const table = document.createElement("table");
  table.style.borderCollapse = "collapse";
  for (const row of source.rows) {
    const copy = table.insertRow();
    const ruledAbove = row.sectionRowIndex === 0;
    const ruledBelow = row.rowIndex === source.rows.length - 1;
    for (const cell of row.cells) {
      const blank = blankSmall && cell.classList.contains("faint");
      const text = blank ? "" : inert(cell.textContent);
      const target = copy.insertCell();
      const holder = cell.querySelector("b") ? target.appendChild(document.createElement("b")) : target;
      holder.textContent = text;
      Object.assign(target.style, {
        padding: "1pt 6pt",
        textAlign: getComputedStyle(cell).textAlign,
        borderTop: ruledAbove ? RULE : "",
        borderBottom: ruledBelow ? RULE : "",
      });
    }
  }
  return table;
}

/** The title, the table and its note, or a plain paragraph, as new elements. */
function copiesOf(block) {
  const blankSmall = Boolean(block.querySelector(".blank-small input")?.checked);
  return [...block.querySelectorAll("h3, table, p")].map((element) => {
    if (element.matches("table")) return journalTable(element, blankSmall);
    return paragraph(element.textContent, element.matches("h3") ? "italic" : "normal");
  });
}

function asText(element) {
  if (!element.matches("table")) return element.textContent;
  const line = (row) => [...row.cells].map((cell) => cell.textContent).join("\t");
  return [...element.rows].map(line).join("\n");
}

function copyBlock(button) {
  const copies = copiesOf(button.closest(".copyable"));
  const fill = (event) => {
    event.clipboardData.setData("text/html", copies.map((each) => each.outerHTML).join(""));
    event.clipboardData.setData("text/plain", copies.map(asText).join("\n"));
    event.preventDefault();
  };
  // Unlike navigator.clipboard, this also works in a page that was served without TLS.
  document.addEventListener("copy", fill);
  button.textContent = document.execCommand("copy") ? "Copied" : "Select and copy";
  document.removeEventListener("copy", fill);
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

for (const button of document.querySelectorAll("button.copy")) {
  button.addEventListener("click", () => copyBlock(button));
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details:not(.screen)")) details.open = true;
});
