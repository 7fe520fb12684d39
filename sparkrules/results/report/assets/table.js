// The table: search, filter, sort and pages. Only one page is in the document, so any number of rows stays quick.

const PAGE = data.kind === "forecast" ? 100 : 25;
const MOST_HINTS = 100;
const shownColumns = data.columns.filter((column) => column.label);
const itemColumns = shownColumns.filter((column) => column.offsets);
const fold = (text) => text.normalize("NFC").toLowerCase();
const foldedNames = data.names.map(fold);
const everyRow = Int32Array.from({ length: data.rows }, (_, row) => row);
const view = { order: everyRow, rows: everyRow, page: 0 };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function holds(column, row, wanted) {
  if (!column.offsets) return wanted[column.values[row]];
  for (let at = column.offsets[row]; at < column.offsets[row + 1]; at++) if (wanted[column.values[at]]) return true;
  return false;
}

/** The rows that have every word of the search in some name, and the chosen item. */
function matchingRows() {
  if (!byId("filters")) return view.order;
  const side = byId("side").value;
  const searched = side ? [columns[side]] : shownColumns.filter((column) => column.offsets || column.labels);
  const tests = fold(byId("search").value).split(/\s+/).filter(Boolean).map((word) => {
    const inNames = foldedNames.map((name) => name.includes(word));
    return searched.map((column) => [column, column.labels?.map((text) => fold(text).includes(word)) ?? inNames]);
  });
  const typed = byId("item").value;
  if (typed) {
    // A text box drops line breaks, so names are compared without them.
    const chosen = data.names.map((name) => name.replace(/[\r\n]/g, "") === typed);
    tests.push(searched.filter((column) => column.offsets).map((column) => [column, chosen]));
  }
  return view.order.filter((row) => tests.every((test) => test.some(([column, wanted]) => holds(column, row, wanted))));
}

function comparison({ values, offsets }) {
  // Ids and label numbers are in the order of their names.
  if (!offsets) return (a, b) => values[a] - values[b];
  return (a, b) => {
    let [i, j] = [offsets[a], offsets[b]];
    for (; i < offsets[a + 1] && j < offsets[b + 1]; i++, j++) if (values[i] !== values[j]) return values[i] - values[j];
    return offsets[a + 1] - i - (offsets[b + 1] - j);
  };
}

function sortBy(column, header) {
  const bestFirst = column.offsets || column.labels || column.format === "p" ? "ascending" : "descending";
  const next = { ascending: "descending", descending: "ascending" }[header.ariaSort] ?? bestFirst;
  for (const other of header.parentNode.children) other.ariaSort = other === header ? next : null;
  const [compare, sign] = [comparison(column), next === "ascending" ? 1 : -1];
  const missing = (row) => !column.offsets && Number.isNaN(column.values[row]);
  view.order = everyRow.slice().sort((a, b) => missing(a) - missing(b) || sign * compare(a, b) || a - b);
  refresh();
}

function cell(column, row) {
  if (!column.offsets) return element("td", { className: column.labels ? "" : "number" }, textOf(column, row));
  const button = (item) => element("button", { className: "item", onclick: () => chooseItem(item) }, data.names[item]);
  const not = isNegated(column, row) ? [element("span", { className: "not" }, "not")] : [];
  return element("td", {}, ...not, ...Array.from(itemsOf(column, row), button));
}

function showPage(page) {
  view.page = page;
  const [start, stop] = [page * PAGE, Math.min((page + 1) * PAGE, view.rows.length)];
  const line = (row) => element("tr", {}, ...shownColumns.map((column) => cell(column, row)));
  byId("rows").tBodies[0].replaceChildren(...Array.from(view.rows.subarray(start, stop), line));
  byId("place").textContent = `${FORMATS.count(start + 1)} to ${FORMATS.count(stop)} of ${FORMATS.count(view.rows.length)}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = stop === view.rows.length;
  byId("pager").hidden = view.rows.length <= PAGE;
}

let redrawing;
function refresh() {
  view.rows = matchingRows();
  showPage(0);
  if (byId("filters")) byId("matching").value = `${FORMATS.count(view.rows.length)} of ${FORMATS.count(data.rows)} ${data.kind}`;
  // The charts wait for a pause in typing.
  document.body.ariaBusy = "true";
  clearTimeout(redrawing);
  redrawing = setTimeout(() => {
    CHARTS[data.kind](view.rows);
    document.body.ariaBusy = "false";
  }, 150);
}

function chooseItem(item) {
  byId("item").value = data.names[item];
  refresh();
}

function hintNames() {
  const typed = fold(byId("item").value);
  const names = data.names.filter((_, item) => foldedNames[item].includes(typed)).slice(0, MOST_HINTS);
  byId("names").replaceChildren(...names.map((value) => element("option", { value })));
}

for (const column of shownColumns) {
  const header = element("th", { className: column.offsets || column.labels ? "" : "number", title: column.meaning });
  header.append(element("button", { onclick: () => sortBy(column, header) }, column.label));
  byId("rows").tHead.rows[0].append(header);
}
byId("previous").onclick = () => showPage(view.page - 1);
byId("next").onclick = () => showPage(view.page + 1);
if (byId("filters")) {
  byId("side").append(...itemColumns.map((column) => element("option", { value: column.name }, column.label)));
  byId("side").parentNode.hidden = itemColumns.length < 2;
  byId("filters").oninput = refresh;
  byId("item").oninput = byId("item").onfocus = hintNames;
  byId("clear").onclick = () => {
    for (const id of ["search", "item", "side"]) byId(id).value = "";
    refresh();
  };
}
refresh();
