const search = document.querySelector("#search");
const action = document.querySelector("#action");
const rows = [...document.querySelectorAll(".worklist tbody tr")];
const zoom = document.querySelector("dialog");
const switches = document.querySelector("#switches");

function applyFilters() {
  const query = search.value.trim().toLowerCase();
  for (const row of rows) {
    const { names, filters, card } = row.dataset;
    const matches = names.toLowerCase().includes(query) && filters.includes(action.value);
    row.hidden = document.getElementById(card).hidden = !matches;
  }
  for (const section of document.querySelectorAll(".infant")) {
    section.hidden = !section.querySelector(":scope > article:not([hidden])");
  }
  const shownCount = rows.filter((row) => !row.hidden).length;
  const notice = document.querySelector("#filtered");
  notice.hidden = shownCount === rows.length;
  notice.textContent = `Filtered: ${shownCount} of ${rows.length} shown.`;
}

function showOverlays() {
  for (const box of switches.querySelectorAll("input")) {
    document.body.classList.toggle(`hide-${box.value}`, !box.checked);
  }
}

search.addEventListener("input", applyFilters);
action.addEventListener("change", applyFilters);
switches.addEventListener("change", showOverlays);
showOverlays();
// A browser that restores the controls on reload does so without events.
addEventListener("pageshow", () => {
  applyFilters();
  showOverlays();
});

document.addEventListener("click", ({ target }) => {
  const picture = target.closest(".picture");
  if (zoom.open && (picture || target === zoom)) {
    zoom.close();
  } else if (picture) {
    zoom.querySelector("nav").append(switches);
    zoom.querySelector("div").replaceChildren(picture.closest("figure").cloneNode(true));
    zoom.showModal();
  }
});
zoom.addEventListener("close", () => document.querySelector("body > nav").append(switches));
