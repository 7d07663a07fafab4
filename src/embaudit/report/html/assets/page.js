// What every page does: draw its charts, and sort and filter its tables.
"use strict";

for (const chart of document.querySelectorAll(".chart")) {
  const { data, layout } = JSON.parse(chart.firstElementChild.textContent);
  const axis = { gridcolor: "#eef0f4", zeroline: false, fixedrange: true, automargin: true, title: { standoff: 10, font: { size: 13 } } };
  const look = {
    font: { family: "system-ui, sans-serif", size: 13, color: "#22262d" },
    margin: { l: 60, r: 10, t: 30, b: 45 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { namelength: -1 },
    xaxis: axis,
    yaxis: axis,
  };
  Plotly.newPlot(chart, data, { template: { layout: look }, ...layout }, { displayModeBar: false, responsive: true });
}

for (const table of document.querySelectorAll("table.sortable")) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;

  for (const heading of headings) {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((each) => each.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const compare = heading.classList.contains("number") ? (a, b) => a - b : byName;
      const keyed = [...body.rows].map((row) => {
        const cell = row.cells[heading.cellIndex];
        return { row, key: cell.dataset.value ?? cell.textContent };
      });
      // Empty cells go last in either direction.
      keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
      body.append(...keyed.map(({ row }) => row));
    });
  }

  table.parentElement.previousElementSibling.addEventListener("input", ({ target }) => {
    const wanted = target.value.toLowerCase();
    for (const row of body.rows) {
      const words = [...row.querySelectorAll("td:not(.number)")];
      row.hidden = !words.some((cell) => cell.textContent.toLowerCase().includes(wanted));
    }
  });
}
