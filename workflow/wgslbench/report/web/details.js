// What a row shows once it is opened. Text enters the page only as text nodes.
let shared;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const quiet = (text) => element("span", "quiet", text);
const title = (text, note) => element("h3", "", `${text} `, quiet(note));
const badge = (status) => element("span", `status ${status}`, status);
const pointOf = (number) => element("code", "point", shared.points[number]);

function figure(value, unit = "") {
  if (!value) return "";
  const digits = value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return (+value).toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) + unit;
}

// Each of `columns` is a title and the class of its cells.
function table(className, columns, rows) {
  const cell = (content, index) => {
    const [label, kind] = columns[index];
    const made = element("td", kind, content);
    if (kind === "number") made.dataset.label = label;
    return made;
  };
  const head = element("thead", "", element("tr", "", ...columns.map(([label, kind]) => element("th", kind, label))));
  const body = element("tbody", "", ...rows.map((row) => element("tr", "", ...row.map(cell))));
  return element("table", `reflows ${className}`, head, body);
}

const numbers = (...labels) => labels.map((label) => [label, "number"]);

const CELLS = { ".": "right", x: "some wrong", X: "all wrong", "?": "never written" };

function pictureOf({ title: caption, cells }) {
  const swatch = (cell) => element("i", CELLS[cell].replace(" ", "-"));
  const grid = element("div", "cells", ...[...cells.join("")].map(swatch));
  grid.style.setProperty("--columns", cells[0].length);
  Object.assign(grid, { role: "img", ariaLabel: `Where the output is wrong: ${caption}` });
  const legend = Object.entries(CELLS).map(([cell, meaning]) => element("span", "", swatch(cell), meaning));
  return element("figure", "picture", grid, element("figcaption", "quiet", element("span", "", caption), ...legend));
}

function faultOf({ fault, point }) {
  if (!fault) return [];
  return [
    title("Fault", `at ${shared.points[point]}`),
    element("pre", "wrapped", fault.message),
    fault.picture && pictureOf(fault.picture),
    element("p", "", "To look further: ", element("code", "", fault.command)),
  ];
}

function plansOf({ plans }) {
  const winnerUs = plans.find((plan) => plan[6].includes("winner"))?.[2];
  const rows = plans.map(([[first, ...equal], status, us, coldUs, noise, maxError, roles, message]) => {
    const others = element("details", "", element("summary", "quiet", `and ${equal.length} more like it`));
    others.append(...equal.map(pointOf));
    const isLower = us && +us < +winnerUs;
    return [
      element("div", "", pointOf(first), equal.length && others),
      badge(status),
      ...[figure(us), figure(us / winnerUs, "×"), figure(coldUs), figure(100 * noise, "%")],
      maxError && String(+(+maxError).toPrecision(3)),
      [...roles, isLower && "not the winner*", message].filter(Boolean).join(", "),
    ];
  });
  const figures = numbers("Time, µs", "Time / winner", "Cold, µs", "Noise", "Max error");
  const note = `* The winner was picked in a race, by cold time under tune_by=cold, and then timed afresh.
    The others keep their times from that race or an earlier one, which may be lower.`;
  return [
    title("Points", "those with equal plans share a row"),
    table("plans", [["Point", "name"], ["Status"], ...figures, ["", "note"]], rows),
    plans.some(([, , us]) => us && +us < +winnerUs) && element("p", "quiet", note),
  ];
}

function peersOf({ peers }) {
  const rows = peers.map(([name, status, us, message]) => [name, badge(status), figure(us), message]);
  const columns = [["Peer"], ["Status"], ...numbers("Time, µs"), ["", "note"]];
  return rows.length ? [title("Peers"), table("peers", columns, rows)] : [];
}

function timelineOf({ timeline }) {
  const longest = Math.max(...timeline.map((entry) => entry[4]));
  const rows = timeline.map(([date, commit, status, route, us]) => {
    const bar = us && Object.assign(element("meter"), { max: longest, value: us, ariaHidden: true });
    return [date, commit && element("code", "", commit), badge(status), route, figure(us), bar];
  });
  const columns = [["Built, UTC"], ["Commit"], ["Status"], ["Route"], ...numbers("Time, µs"), ["", "bar"]];
  return [title("History", "the builds that changed this case"), table("timeline", columns, rows)];
}

// Each line has its number in its own file, and a heading says where each stretch is from.
function listing(lines) {
  const code = element("pre", "listing");
  let lastFile, lastOrigin;
  for (const [origin, text] of lines.map((number) => shared.lines[number])) {
    const [, file, number] = origin.match(/^(.*?)(?::(\d+))?$/s);
    if (file && file !== lastFile) code.append(element("b", "file", (lastFile = file)));
    const line = code.appendChild(element("span", "line", `${text}\n`));
    // One line of a source may give several, such as the first, where the planner's constants go.
    line.dataset.number = origin === lastOrigin ? "" : (number ?? "");
    lastOrigin = origin;
  }
  return code;
}

function dispatchesOf({ dispatches, point }) {
  if (!dispatches) return [];
  const listed = dispatches.map(([label, number, workgroups, buffers, us]) => {
    const { name, lines } = shared.shaders[number];
    const launch = `: ${workgroups.join(" × ")} workgroups on ${[...new Set(buffers)].join(", ")}`;
    const time = us && element("b", "", ` ${figure(us, " µs")}`);
    const summary = element("summary", "", `${label} `, element("code", "", name), launch, time);
    return element("details", "dispatch", summary, listing(lines));
  });
  const note = dispatches[0]?.[4] ? "; each is timed in a pass of its own, which adds to its time" : "";
  const none = !listed.length && element("p", "", "None: the outputs are empty.");
  return [title("Dispatches", `at ${shared.points[point]}${note}`), ...listed, none];
}

function showDetail(body) {
  shared ??= JSON.parse(document.getElementById("detail-data").textContent);
  const detail = shared.cases[body.id];
  const range = detail.range && charts.ranges[detail.range];
  const chart = range && element("div", "sizes");
  const parts = [faultOf, () => [chart], plansOf, peersOf, timelineOf, dispatchesOf].flatMap((part) => part(detail));
  const cell = element("td", "", ...parts, title("Spec", detail.file), element("pre", "wrapped", detail.spec));
  cell.colSpan = body.rows[0].cells.length;
  body.append(element("tr", "detail", cell));
  if (chart) drawSizes(chart, range);
}
