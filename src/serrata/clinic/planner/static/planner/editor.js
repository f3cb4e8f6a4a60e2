// The planner's page: its five steps and their controls.
import { createElement } from "../clinic/page.js";
import { EditorCanvas } from "./canvas.js";
import { DraftStore } from "./store.js";
import { removeSpots, TOOLS } from "./tools.js";

const $ = (selector) => document.querySelector(selector);
const selectAll = (selector) => [...document.querySelectorAll(selector)];
const addListener = (selector, name, handler) => {
  for (const element of selectAll(selector)) element.addEventListener(name, () => handler(element));
};

const page = $("#planner");
const store = new DraftStore(
  JSON.parse($("#state").textContent),
  page.dataset,
  $("[name=csrfmiddlewaretoken]").value,
  $("#save-errors"),
);
const { queue } = store;
const canvas = new EditorCanvas(store, page.dataset.photograph);
const brushUm = { oedema: 900, scars: 300 };
const noteField = $("#signing [name=note]");
const FIELD_SELECTOR = "#side, #scale, #pattern, [data-setting]";
let isSigning = false;

addListener("#layers input", "change", ({ value, checked }) => page.classList.toggle(`without-${value}`, !checked));
addListener("#red-free", "click", (button) => button.setAttribute("aria-pressed", page.classList.toggle("red-free")));

function getCompletedSteps() {
  const { draft, site } = store.state;
  const spots = draft.spots.length > 0 && !Object.keys(store.state.faults).length;
  return {
    eye: Boolean(draft.confirmed && site),
    oedema: site?.has_oedema,
    scars: draft.scars_reviewed,
    spots,
    sign: false,
  };
}

function showStep(step) {
  const before = page.dataset.step;
  page.dataset.step = step;
  history.replaceState(null, "", `#${step}`);
  for (const element of selectAll("[data-in]")) element.hidden = !element.dataset.in.split(" ").includes(step);
  for (const tab of selectAll("[role=tab]")) tab.setAttribute("aria-selected", tab.dataset.step === step);
  if (!before || [before, step].includes("eye")) canvas.zoomTo(step !== "eye");
  selectTool($("[data-tool]:not([hidden])"));
}

function selectTool(button) {
  for (const element of selectAll("[data-tool]")) element.setAttribute("aria-pressed", element === button);
  page.dataset.activeTool = canvas.tool = button.dataset.tool;
  canvas.areas = button.dataset.areas?.split(" ");
  $("#brush").hidden = !TOOLS[canvas.tool].brush;
  setBrush(brushUm[page.dataset.step]);
  canvas.selectSpot(null);
}

function setBrush(um = 0) {
  $("#brush input").value = canvas.brushUm = brushUm[page.dataset.step] = um;
  $("#brush output").value = `${um} µm`;
}

function render() {
  const { draft, site, faults, version, outstanding = ["Confirm the eye and the fovea"] } = store.state;
  const done = getCompletedSteps();
  if (!done.eye && page.dataset.step !== "eye") showStep("eye");
  canvas.draw();
  renderSaveStatus();
  page.classList.toggle("saving", queue.pendingCount > 0);
  $("#steps").inert = queue.isStale || isSigning;
  $("#undo").disabled = queue.isStale || !store.undoStack.length;
  $("#redo").disabled = queue.isStale || !store.redoStack.length;
  $("#signing button").disabled = !queue.isSaved || outstanding.length > 0;
  $("#keep")?.toggleAttribute("disabled", queue.pendingCount > 0);
  for (const tab of selectAll("[role=tab]")) {
    tab.classList.toggle("done", Boolean(done[tab.dataset.step]));
    tab.disabled = !done.eye && tab.dataset.step !== "eye";
  }
  for (const element of selectAll("[name=seen]")) element.value = version;
  for (const element of selectAll("[data-needs-oedema]")) element.disabled = !done.oedema;
  for (const element of selectAll("[data-sector]"))
    element.setAttribute(
      "aria-checked",
      draft.strokes.some(({ sector }) => sector === element.dataset.sector),
    );
  $("#sectors").classList.toggle("mirrored", draft.eye === "left");
  $(".laterality").textContent = `${draft.eye} eye`;
  $("#confirm").textContent = `Confirm the ${draft.eye} eye and its fovea`;
  $("#confirm").disabled = !site;
  $("#scale").placeholder = site?.um_per_px.toFixed(2) ?? "";
  $("#scale-help").textContent = describeScale(site);
  $("#reviewed").textContent = site?.has_scars ? "All old scars are marked" : "There are no old scars";
  $("#place").textContent = draft.spots.length ? "Place again" : "Place spots";
  $("#place").classList.toggle("primary", !draft.spots.length);
  $("#to-sign").hidden = !done.spots;
  $("#delete-failing").hidden = !Object.keys(faults).length;
  $("#outstanding").hidden = !outstanding.length;
  $("#outstanding ul").replaceChildren(...outstanding.map((line) => createElement("li", {}, line)));
}

function describeScale(site) {
  if (site?.is_scale_queried)
    return `This scale does not fit the eye, so the estimate of ${site.um_per_px.toFixed(2)} is used. Check it.`;
  if (site?.scale_source === "device") return "The scale is the device's.";
  return "The scale is estimated, which widens the foveal ring. Enter the camera's if you know it.";
}

/** Return the value that the server holds for `field`, as the field would show it. */
function getStoredValue(field) {
  const { eye, um_per_px, pattern, spots, settings } = store.draft;
  const values = { side: eye, scale: um_per_px ?? "", pattern: pattern ?? (spots.length ? "" : "even"), ...settings };
  return String(values[field.id]);
}

/** Say "Saved" only if every field, even one that has focus, holds its stored value. */
function renderSaveStatus() {
  const differs = (field) =>
    field.type === "number"
      ? Number(field.value) !== Number(getStoredValue(field))
      : field.value !== getStoredValue(field);
  const isSaved = queue.isSaved && !selectAll(FIELD_SELECTOR).some(differs);
  const isSaving = queue.pendingCount > 0 && !$("#save-errors").hasChildNodes();
  $("#saved").textContent = isSaved ? "Saved" : isSaving ? "Saving…" : "Not saved";
  $("#saved").classList.toggle("unsaved", !isSaved && !isSaving);
}

/** Show the stored values in `fields`; by default, in every field but a focused input. */
function fillFields(fields = selectAll(FIELD_SELECTOR).filter((field) => !field.matches("input:focus"))) {
  for (const field of fields) field.value = getStoredValue(field);
}

async function submitSignature(event) {
  event.preventDefault();
  if (!queue.isSaved) return;
  isSigning = $(".light .tools").inert = $("#fundus").inert = true;
  const url = await store.signPlan(noteField.value);
  if (url) return location.assign(url);
  isSigning = $(".light .tools").inert = $("#fundus").inert = false;
  render();
}

function addEventListeners() {
  const saveOnChange = (selector, edit) =>
    addListener(selector, "change", async (field) => {
      const { value } = field;
      if (await store.saveEdit(field.labels[0].firstChild.textContent.trim(), (draft) => edit(value, draft, field.id)))
        return;
      fillFields([field]);
      renderSaveStatus();
    });

  addListener(FIELD_SELECTOR, "input", renderSaveStatus);
  addListener("#signing [name=note]", "input", (field) => store.saveNote(field));
  $("#signing").addEventListener("submit", submitSignature);
  addListener("[role=tab]", "click", (tab) => showStep(tab.dataset.step));
  addListener("[data-goes]", "click", (button) => showStep(button.dataset.goes));
  addListener("[data-tool]", "click", selectTool);
  addListener("#brush input", "input", (slider) => setBrush(slider.valueAsNumber));
  addListener("#undo", "click", store.undo);
  addListener("#redo", "click", store.redo);

  saveOnChange("#side", (eye) => ({ eye, confirmed: false }));
  saveOnChange("#scale", (text) => ({ um_per_px: text ? Number(text) : null, confirmed: false }));
  addListener(
    "#confirm",
    "click",
    async () => (await store.saveEdit("Eye and fovea", () => ({ confirmed: true }))) && showStep("oedema"),
  );

  addListener("#clear-oedema", "click", () =>
    store.saveEdit("Oedema", ({ strokes }) => ({ strokes: strokes.filter(({ area }) => area !== "oedema") })),
  );
  for (const sectorPath of selectAll("[data-sector]")) {
    const { sector } = sectorPath.dataset;
    const toggle = () =>
      store.saveEdit(`Oedema, ${sector}`, ({ strokes }) => {
        const others = strokes.filter((stroke) => stroke.sector !== sector);
        return { strokes: others.length < strokes.length ? others : [...strokes, { area: "oedema", sector }] };
      });
    Object.assign(sectorPath, { role: "checkbox", ariaLabel: sector, tabIndex: 0, onclick: toggle });
    sectorPath.onkeydown = (event) => {
      if (![" ", "Enter"].includes(event.key)) return;
      event.preventDefault();
      toggle();
    };
  }

  addListener(
    "#reviewed",
    "click",
    async () => (await store.saveEdit("Review of scars", () => ({ scars_reviewed: true }))) && showStep("spots"),
  );

  // A pattern follows its sizes. Spots that were edited by hand stay where they are.
  saveOnChange("[data-setting]", (text, { settings, pattern }, name) => ({
    settings: { ...settings, [name]: Number(text) },
    place: pattern ?? "",
  }));
  saveOnChange("#pattern", (place) => ({ place }));
  addListener("#place", "click", () => store.saveEdit("Pattern", () => ({ place: $("#pattern").value || "even" })));
  addListener("#delete-failing", "click", () =>
    store.saveEdit("Deleted spot", (draft) =>
      removeSpots(draft.spots.filter((_, index) => store.state.faults[index + 1]))(draft),
    ),
  );

  for (const link of selectAll("[data-waits]")) {
    link.onclick = (event) => {
      event.preventDefault();
      queue.waitUntilIdle().then(() => location.assign(link.href));
    };
  }
  addEventListener("keydown", (event) => {
    if (isSigning || event.target.matches("textarea, input[type=number]")) return;
    const key =
      (event.ctrlKey || event.metaKey ? "ctrl+" : "") + (event.shiftKey ? "shift+" : "") + event.key.toLowerCase();
    const remove = () => canvas.deleteSelectedSpot();
    const handler = {
      "ctrl+z": store.undo,
      "ctrl+shift+z": store.redo,
      "ctrl+y": store.redo,
      delete: remove,
      backspace: remove,
    }[key];
    if (handler) event.preventDefault();
    handler?.();
  });
}

if ("readOnly" in page.dataset) {
  canvas.zoomTo(store.draft.confirmed);
  canvas.draw();
} else {
  store.onChange = () => {
    if (!queue.pendingCount) fillFields();
    render();
  };
  noteField.value = store.draft.note;
  addEventListeners();
  const done = getCompletedSteps();
  const requestedStep = location.hash.slice(1);
  showStep(
    Object.hasOwn(done, requestedStep)
      ? requestedStep
      : done.scars && done.spots
        ? "spots"
        : Object.keys(done).find((step) => !done[step]),
  );
  store.onChange();
}
