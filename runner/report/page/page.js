"use strict";
// Text reaches the page only through textContent.

const PAGE_ROWS = 100;
const byId = (id) => document.getElementById(id);

function add(parent, tag, text = "", className = "") {
  const child = Object.assign(document.createElement(tag), { textContent: text, className });
  return parent.appendChild(child);
}

function showRuns({ headings, rows, groups, status_column }) {
  const words = new Intl.Collator("en", { numeric: true });
  const body = document.querySelector("#runs tbody");
  const classes = headings.map((heading) => (heading.numeric ? "number" : ""));
  let column = null;
  let direction = 1;
  let limit = PAGE_ROWS;

  function compare(i, j) {
    const [a, b] = [rows[i][column], rows[j][column]];
    if (byId("together").checked && groups[i] !== groups[j]) return groups[i] - groups[j];
    if (!a || !b) return !a - !b; // empty cells come last either way
    const numeric = headings[column].numeric;
    return direction * (numeric ? parseFloat(a) - parseFloat(b) : words.compare(a, b));
  }

  // `tile=16` asks for that very value in that column; any other word may be part of any cell.
  function test(word) {
    const named = headings.findIndex(({ title }) => word.startsWith(`${title.toLowerCase()}=`));
    if (named < 0) return (row) => row.some((cell) => cell.toLowerCase().includes(word));
    return (row) => row[named].toLowerCase() === word.slice(headings[named].title.length + 1);
  }

  function draw() {
    const tests = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean).map(test);
    const order = [...rows.keys()].filter((i) => tests.every((passes) => passes(rows[i])));
    if (column !== null) order.sort(compare);
    body.replaceChildren();
    for (const i of order.slice(0, limit)) {
      const line = add(body, "tr");
      rows[i].forEach((cell, index) => {
        if (index === status_column) add(add(line, "td"), "span", cell, `pill ${cell}`);
        else add(line, "td", cell, classes[index]);
      });
    }
    const [shown, all] = [body.rows.length, order.length].map((n) => n.toLocaleString("en"));
    byId("shown").textContent = `${shown} of ${all}`;
    byId("more").hidden = order.length <= limit;
  }

  headings.forEach(({ title }, index) => {
    const cell = add(document.querySelector("#runs thead tr"), "th", "", classes[index]);
    add(cell, "button", title);
    cell.onclick = () => {
      direction = column === index ? -direction : 1;
      column = index;
      document.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      draw();
    };
  });
  byId("filter").oninput = byId("together").onchange = draw;
  byId("more").onclick = () => {
    limit += 4 * PAGE_ROWS;
    draw();
  };
  draw();
}

function showTip({ target, clientX, clientY }) {
  const tip = byId("tip");
  const text = target.closest(".role-mark > [aria-label]")?.getAttribute("aria-label");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${clientY - tip.offsetHeight - 10}px`;
}

if (byId("table")) showRuns(JSON.parse(byId("table").textContent));
document.body.addEventListener("pointermove", showTip);
