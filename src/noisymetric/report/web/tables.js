// Tables that sort by a click on a heading. A cell's `data-value` is its number.

for (const button of document.querySelectorAll("th button")) {
  button.onclick = () => {
    const heading = button.parentNode;
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const order = (a, b) =>
      a.dataset.value ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const [body, at] = [heading.closest("table").tBodies[0], heading.cellIndex];
    body.append(...[...body.rows].sort((a, b) => sign * order(a.cells[at], b.cells[at])));
  };
}
