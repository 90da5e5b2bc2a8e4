const charts = JSON.parse(document.getElementById("chart-data").textContent);
const layout = { margin: { l: 60, r: 10, t: 34, b: 46 }, font: { family: "system-ui, sans-serif", size: 12 } };
const options = { displayModeBar: false, responsive: true };
const heading = (text) => ({ text, x: 0, xref: "paper", font: { size: 14 } });

// Plotly reads labels as markup, and case names are plain text.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function bandwidthTrace(name, points, style) {
  const sorted = [...points].sort((a, b) => a[1] - b[1]);
  return {
    name,
    x: sorted.map(([, bytes]) => bytes),
    y: sorted.map(([, bytes, us]) => bytes / us / 1000),
    text: sorted.map(([label]) => asText(label)),
    hovertemplate: "%{text}<br>%{y:,.1f} GB/s",
    mode: "markers",
    ...style,
  };
}

function drawBandwidth(element, { ours, copy, peers }) {
  const shapes = ["square-open", "diamond-open", "x-thin-open"];
  const traces = [
    bandwidthTrace("copy", copy, { mode: "lines", line: { color: "#98a2b3" }, hoverinfo: "skip", hovertemplate: null }),
    ...Object.entries(peers).map(([name, points], index) => bandwidthTrace(name, points, { marker: { symbol: shapes[index] } })),
    bandwidthTrace("wgslbench", ours, { marker: { color: "#1d5bbf", size: 8 } }),
  ];
  const xaxis = { type: "log", dtick: 1, exponentformat: "SI", ticksuffix: "B", title: { text: "Inputs plus outputs" } };
  const yaxis = { type: "log", dtick: 1, title: { text: "GB/s" } };
  Plotly.newPlot(element, traces, { ...layout, title: heading("Bandwidth against size"), xaxis, yaxis }, options);
}

function drawTunables(element, { tunables }) {
  const traces = Object.entries(tunables).map(([name, ratios]) => {
    const bars = Object.entries(ratios).sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    return {
      type: "bar",
      orientation: "h",
      y: bars.map(([value]) => asText(`${name} = ${value}`)),
      x: bars.map(([, ratio]) => ratio),
      texttemplate: "%{x:.2f}×",
      hoverinfo: "skip",
    };
  });
  const yaxis = { automargin: true, autorange: "reversed", dtick: 1, tickfont: { size: 10 } };
  const xaxis = { title: { text: "Best time with this value / best time" } };
  Plotly.newPlot(element, traces, { ...layout, title: heading("Effect of each tunable"), showlegend: false, xaxis, yaxis }, options);
}

function drawRoofline(element, { roofline: { cases, peak, bandwidth } }) {
  const intensities = cases.map(([, intensity]) => intensity);
  const ridge = peak / bandwidth;
  const corners = [Math.min(ridge, ...intensities) / 4, ridge, Math.max(ridge, ...intensities) * 4];
  const roof = { name: "Copy and arithmetic peak", x: corners, y: corners.map((x) => Math.min(peak, x * bandwidth)), mode: "lines" };
  const ours = { name: "Cases", x: intensities, y: cases.map(([, , gflops]) => gflops), text: cases.map(([name]) => asText(name)), mode: "markers" };
  const xaxis = { type: "log", title: { text: "Operations per byte" } };
  const yaxis = { type: "log", title: { text: "GFLOP/s" } };
  Plotly.newPlot(element, [{ ...roof, line: { color: "#888" } }, ours], { ...layout, title: heading("Roofline"), xaxis, yaxis }, options);
}

function sortBy(table, header) {
  const direction = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = direction > 0 ? "ascending" : "descending";
  const compare = (a, b) => {
    const [left, right] = [a, b].map((body) => body.rows[0].cells[header.cellIndex]);
    if (!("value" in left.dataset)) return direction * left.textContent.localeCompare(right.textContent);
    // Cells without a figure go last in either direction.
    return !left.dataset.value - !right.dataset.value || direction * (left.dataset.value - right.dataset.value);
  };
  table.append(...[...table.tBodies].sort(compare));
}

function filter(table, query) {
  const words = query.toLowerCase().split(/\s+/);
  for (const body of table.tBodies) {
    const text = body.rows[0].textContent.toLowerCase();
    body.hidden = !words.every((word) => text.includes(word));
  }
}

function openLinkedCase() {
  const body = document.querySelector("tbody:target");
  if (body) body.hidden = body.rows[1].hidden = false;
}

for (const section of document.querySelectorAll(".op")) {
  const table = section.querySelector(".cases");
  section.querySelector("input").addEventListener("input", (event) => filter(table, event.target.value));
  for (const header of table.tHead.rows[0].cells) header.addEventListener("click", () => sortBy(table, header));
  for (const { rows: [summary, detail] } of table.tBodies) {
    summary.addEventListener("click", () => (detail.hidden = !detail.hidden));
    summary.addEventListener("keydown", (event) => event.key === "Enter" && summary.click());
  }
  if (section.querySelector(".charts")) {
    drawBandwidth(section.querySelector(".bandwidth"), charts[section.dataset.op]);
    drawTunables(section.querySelector(".tunables"), charts[section.dataset.op]);
  }
  if (section.querySelector(".roofline")) drawRoofline(section.querySelector(".roofline"), charts[section.dataset.op]);
}
addEventListener("hashchange", openLinkedCase);
addEventListener("load", openLinkedCase);
