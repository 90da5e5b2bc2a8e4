// The table of cases: sorting, filtering, opening, and links to its rows.
const cases = document.getElementById("cases");
const query = document.getElementById("filter");

function sortBy(header) {
  const direction = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = direction > 0 ? "ascending" : "descending";
  const { compare } = new Intl.Collator("en", { numeric: true });
  const cells = [...cases.tBodies].map((body) => body.rows[0].cells[header.cellIndex]);
  cells.sort((left, right) => {
    if (!("value" in left.dataset)) return direction * compare(left.textContent, right.textContent);
    // Cells without a figure go last in either direction.
    return !left.dataset.value - !right.dataset.value || direction * (left.dataset.value - right.dataset.value);
  });
  cases.append(...cells.map((cell) => cell.closest("tbody")));
}

function filter() {
  const words = query.value.toLowerCase().split(/\s+/).filter(Boolean);
  const bodies = [...cases.tBodies];
  for (const body of bodies) body.hidden = !words.every((word) => body.dataset.words.toLowerCase().includes(word));
  const count = bodies.filter((body) => !body.hidden).length;
  const matches = count ? `${count} of ${bodies.length} cases` : "No case matches this filter.";
  document.getElementById("matches").textContent = words.length ? matches : "";
}

const isOpen = (body) => body.rows[0].ariaExpanded === "true";

function setOpen(body, open) {
  body.rows[0].ariaExpanded = open;
  if (body.rows[1]) body.rows[1].hidden = !open;
  else showDetail(body);
}

function toggle(body) {
  setOpen(body, !isOpen(body));
  // Assigning to the hash would scroll.
  if (isOpen(body)) history.replaceState(null, "", `#${body.id}`);
  else if (location.hash === `#${body.id}`) history.replaceState(null, "", location.href.split("#")[0]);
}

function openLinkedCase() {
  // This decodes a name without throwing, however a chat program or a user has spelled it.
  const plain = (anchor) => new URLSearchParams(`name=${anchor.replace(/[+&]/g, encodeURIComponent)}`).get("name");
  const name = plain(location.hash.slice(1));
  const body = name && [...cases.tBodies].find((each) => plain(each.id) === name);
  document.getElementById("lost").textContent = body || !name ? "" : `This report has no case ${name}.`;
  if (!body) return;
  if (body.hidden) {
    query.value = "";
    filter();
  }
  setOpen(body, true);
  body.scrollIntoView();
  body.rows[0].focus({ preventScroll: true });
}

query.addEventListener("input", filter);
cases.tHead.addEventListener("click", ({ target }) => target.closest("th") && sortBy(target.closest("th")));
cases.addEventListener("click", ({ target }) => target.closest(".summary") && toggle(target.closest("tbody")));
cases.addEventListener("keydown", (event) => {
  if (!event.target.matches(".summary") || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  toggle(event.target.parentElement);
});
// A link to the present address changes no hash.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && openLinkedCase());
addEventListener("hashchange", openLinkedCase);
// A linked row must come to rest below the sticky header, whose height depends on the window's width.
const clearHeader = () => cases.style.setProperty("--header", `${cases.tHead.offsetHeight}px`);
new ResizeObserver(clearHeader).observe(cases.tHead);
addEventListener("load", () => {
  clearHeader();
  openLinkedCase();
});
