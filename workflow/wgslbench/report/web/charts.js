// The charts of the chosen op, and of a range's sizes.
const charts = JSON.parse(document.getElementById("chart-data").textContent);
// These read on a light and on a dark page.
const [BLUE, GREY, GRID] = ["#3d7fe6", "#8a94a6", "#8a94a640"];
const BYTES = { type: "log", dtick: 1, exponentformat: "SI", ticksuffix: "B" };

// Plotly reads labels as markup, and users' names are plain text.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function draw(place, text, traces, xaxis, yaxis, layout = {}) {
  const style = { gridcolor: GRID, zeroline: false, automargin: true, minorloglabels: "complete" };
  const axis = ({ label, ...own }) => ({ title: { text: label }, ...style, ...own });
  const whole = {
    title: { text, x: 0, font: { size: 14 } },
    margin: { l: 10, r: 10, t: 34, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12 },
    legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom" },
    paper_bgcolor: "#0000",
    plot_bgcolor: "#0000",
    xaxis: axis(xaxis),
    yaxis: axis(yaxis),
    ...layout,
  };
  Plotly.newPlot(place, traces, whole, { displayModeBar: false, responsive: true });
}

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

function drawBandwidth(place, { ours, peers }) {
  const shapes = ["square-open", "diamond-open", "x-thin-open"];
  const traces = [
    bandwidthTrace("copy", charts.copy, { mode: "lines", line: { color: GREY }, hoverinfo: "skip", hovertemplate: null }),
    ...Object.entries(peers).map(([name, points], index) => bandwidthTrace(name, points, { marker: { symbol: shapes[index] } })),
    bandwidthTrace("wgslbench", ours, { marker: { color: BLUE, size: 8 } }),
  ];
  draw(place, "Bandwidth against size", traces, { ...BYTES, label: "Inputs plus outputs" }, { type: "log", label: "GB/s" });
}

function drawTunables(place, { tunables }) {
  const traces = Object.entries(tunables).map(([name, ratios]) => {
    const bars = Object.entries(ratios).sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    return {
      type: "bar",
      orientation: "h",
      y: bars.map(([value]) => asText(`${name} = ${value}`)),
      x: bars.map(([, ratio]) => ratio),
      texttemplate: "%{x:.2f}×",
      textangle: 0,
      hoverinfo: "skip",
    };
  });
  const yaxis = { autorange: "reversed", dtick: 1, tickfont: { size: 10 } };
  draw(place, "Best time with each value / best time", traces, {}, yaxis, { showlegend: false });
}

function drawRoofline(place, { roofline: { cases, peak, bandwidth } }) {
  const intensities = cases.map(([, intensity]) => intensity);
  const ridge = peak / bandwidth;
  const corners = [Math.min(ridge, ...intensities) / 4, ridge, Math.max(ridge, ...intensities) * 4];
  const roof = { name: "Copy and arithmetic peak", x: corners, y: corners.map((x) => Math.min(peak, x * bandwidth)) };
  const ours = { name: "Cases", x: intensities, y: cases.map(([, , gflops]) => gflops), text: cases.map(([name]) => asText(name)) };
  const traces = [{ ...roof, mode: "lines", line: { color: GREY } }, { ...ours, mode: "markers", marker: { color: BLUE } }];
  draw(place, "Roofline", traces, { type: "log", label: "Operations per byte" }, { type: "log", label: "GFLOP/s" });
}

function drawSizes(place, { dim, buckets }) {
  const trace = (name, times, column) => ({ name, x: times.map(([x]) => x), y: times.map((item) => item[column]) });
  const all = buckets.flatMap(([, times]) => times).sort(([a], [b]) => a - b);
  const traces = [
    { ...trace("copy", all, 2), mode: "lines", line: { color: GREY } },
    ...buckets.map(([label, times]) => ({ ...trace(asText(label), times, 1), mode: dim ? "lines+markers" : "markers" })),
  ];
  const xaxis = dim ? { type: "log", label: asText(dim) } : { ...BYTES, label: "Inputs plus outputs" };
  draw(place, "Time against size, for each bucket", traces, xaxis, { type: "log", label: "µs" });
}

function drawChosenOp() {
  const chosen = charts.ops[document.querySelector("#charts :checked").value];
  const drawings = [
    ["bandwidth", drawBandwidth, true],
    ["tunables", drawTunables, Object.keys(chosen.tunables).length],
    ["roofline", drawRoofline, chosen.roofline],
  ].map(([id, drawing, hasData]) => [Object.assign(document.getElementById(id), { hidden: !hasData }), drawing]);
  for (const [place, drawing] of drawings) {
    // A chart keeps its width until it is purged, and its neighbours may have come or gone.
    Plotly.purge(place);
    if (!place.hidden) drawing(place, chosen);
  }
}

if (charts.ops.length) {
  document.getElementById("charts").addEventListener("change", drawChosenOp);
  drawChosenOp();
}
