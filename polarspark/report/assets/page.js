// Tables and sliders. Users' text is only ever read from the page, or set as textContent.
"use strict";

const ROWS_AT_FIRST = 12, ROWS_WITHOUT_SEARCH = 25, MORE_ROWS = 50;
const collator = new Intl.Collator(undefined, {numeric: true});

// Searches ignore case and accents.
function folded(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

// Higher is better, and 0 is no match: a whole line, then whole words, then any part.
function matchOf(text, query) {
  if (!query.split(/\s+/).every(word => text.includes(word))) return 0;
  const words = each => ` ${each.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
  if (text.split("\n").some(line => words(line) === words(query))) return 4;
  return words(text).startsWith(words(query)) ? 3 : words(text).includes(words(query)) ? 2 : 1;
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function fitTable(box) {
  box.classList.remove("stacked");
  box.classList.toggle("stacked", box.querySelector("table").offsetWidth > box.clientWidth + 1);
}

function setUpTable(box) {
  const body = box.querySelector("tbody"), heads = [...box.querySelectorAll("th")];
  const rows = [...body.rows], isLong = rows.length > ROWS_WITHOUT_SEARCH;
  const search = element("input", {type: "search", placeholder: "Search", ariaLabel: "Search"});
  const count = element("output"), more = element("button", {className: "more", textContent: "Show more"});
  const texts = new Map(rows.map(row => [row, [...row.querySelectorAll("td:not([class])")]
    .map(cell => cell.textContent.trim()).join("\n")]));
  let limit = isLong ? ROWS_AT_FIRST : rows.length, order = null, isSortedByReader = false;

  function show() {
    const query = folded(search.value.trim());
    let found = rows;
    if (order) found = [...found].sort(order);
    if (query) {
      const match = new Map(rows.map(row => [row, matchOf(folded(texts.get(row)), query)]));
      found = found.filter(row => match.get(row));
      if (!isSortedByReader) found.sort((a, b) => match.get(b) - match.get(a));
    }
    const shown = found.slice(0, limit), visible = new Set(shown);
    rows.forEach(row => { row.hidden = !visible.has(row); });
    shown.forEach(row => completeRow(row, heads));
    body.prepend(...shown);
    count.textContent = found.length
      ? `Showing ${shown.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}`
      : "No row matches.";
    more.hidden = found.length <= limit;
    fitTable(box);
  }

  function sortBy(head) {
    const column = head.cellIndex, isNumeric = rows.some(row => row.cells[column].dataset.order);
    const isFalling = head.ariaSort ? head.ariaSort === "ascending" : isNumeric;
    heads.forEach(each => each.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", isFalling ? "descending" : "ascending");
    order = rowOrder(column, isNumeric, isFalling ? -1 : 1);
  }

  heads.forEach(head => head.addEventListener("click", () => { sortBy(head); isSortedByReader = true; show(); }));
  box.querySelectorAll("[data-sorts-first]").forEach(sortBy);
  search.addEventListener("input", () => { isSortedByReader = false; show(); });
  more.addEventListener("click", () => { limit += MORE_ROWS; show(); });
  if (rows.length > ROWS_AT_FIRST) {
    box.prepend(element("p", {className: "search"}));
    box.firstChild.append(search, " ", count);
    box.querySelector("table").after(more);
  }
  show();
}

// Empty cells come last, in either direction.
function rowOrder(column, isNumeric, sign) {
  if (!isNumeric) {
    return (a, b) => sign * collator.compare(a.cells[column].textContent, b.cells[column].textContent);
  }
  const value = row => sign * Number(row.cells[column].dataset.order ?? sign * Infinity);
  return (a, b) => value(a) - value(b) || 0;
}

// What would make the file large if every row carried it.
function completeRow(row, heads) {
  if (row.cells[0].dataset.name !== undefined) return;
  heads.forEach((head, column) => { row.cells[column].dataset.name = head.textContent; });
  for (const button of row.querySelectorAll(".histogram")) {
    const [levels, counts] = [button.dataset.x, button.dataset.y].map(each => each.split(",").map(Number));
    const half = (levels[1] - levels[0]) / 2;
    const ticks = (button.matches(".binned") ? [levels[0] - half, ...levels.map(level => level + half)] : levels)
      .map(place => [place, String(Number(place.toFixed(6)))]);
    button.append(...[ticks[0], ticks.at(-1)].map(([, text]) => element("span", {textContent: text})));
    button.title = button.ariaLabel = "Show this histogram large";
    button.addEventListener("click", () => showHistogram(
      row.cells[0].textContent, levels, counts, ticks, button.querySelector("path").getAttribute("fill")));
  }
}

function showHistogram(name, levels, counts, ticks, colour) {
  const dialog = document.querySelector("dialog");
  dialog.querySelector("h3").textContent = name;
  dialog.showModal();
  drawChart(dialog.querySelector(".plot"), {
    series: [{kind: "bars", x: levels, y: counts, colour}],
    x: {title: "Rating", ticks},
    y: {title: "Ratings"},
  });
}

function setUpSlider(slider) {
  const input = slider.querySelector("input"), steps = slider.querySelectorAll(":scope > .step");
  input.addEventListener("input", () => {
    steps.forEach((step, at) => { step.hidden = at !== input.valueAsNumber; });
    const step = steps[input.valueAsNumber];
    slider.querySelector("output").textContent = input.ariaValueText = step.dataset.name;
    step.querySelectorAll(".table").forEach(fitTable);
    drawCharts(step);
  });
}

// One at a time, so that the page answers meanwhile.
async function drawCharts(within) {
  for (const figure of within.querySelectorAll(".chart")) {
    if (figure.dataset.state || figure.closest("[hidden]")) continue;
    figure.dataset.state = "drawing";
    const chart = JSON.parse(figure.querySelector("script").textContent);
    await drawChart(figure.querySelector(".plot"), chart, figure.querySelector(".search"));
    figure.dataset.state = "drawn";
    await new Promise(resolve => setTimeout(resolve));
  }
}

document.querySelectorAll(".table").forEach(setUpTable);
document.querySelectorAll(".slider").forEach(setUpSlider);
document.querySelector("dialog").addEventListener("click", event => {
  if (!event.target.closest(".plot")) event.currentTarget.close();
});
// Inside a notebook's frame, a link to a fragment would load the notebook's own address.
document.querySelectorAll("nav a").forEach(link => link.addEventListener("click", event => {
  event.preventDefault();
  document.querySelector(link.getAttribute("href")).scrollIntoView();
}));
addEventListener("resize", () => document.querySelectorAll(".table").forEach(fitTable));
drawCharts(document).then(() => { document.body.dataset.state = "drawn"; });
