// The review page. It renders from `state`, which only a reply of the server replaces.
import { addHandles } from "./handles.js";
import { createElement, pollProgress, replaceParts } from "./page.js";
import { PlanForm } from "./plan-form.js";
import { SaveQueue } from "./save-queue.js";
import { Viewer } from "./viewer.js";

const select = (selector) => document.querySelector(selector);
const selectAll = (selector) => [...document.querySelectorAll(selector)];
const getEyeTitle = (eye) => (eye === "right" ? "Right eye" : "Left eye");
const getEye = (control) => control.closest("[data-panel]").dataset.panel;

const page = select("#review");
const currentViewer = new Viewer(select("#now"));
const previousViewer = new Viewer(select("#before"));
let state = JSON.parse(select("#state").textContent);
const photographedEyes = Object.keys(state.pictures).filter((eye) => state.pictures[eye].now.length);
// Signing is disabled until each photographed eye has been displayed.
const unviewedEyes = new Set(photographedEyes);
/** The radio buttons that were pressed, and whose saves have not finished. */
const pendingInputs = [];
let side, activeMarkType;
let isSigning = false;

const queue = new SaveQueue({
  container: select("#save-errors"),
  csrfToken: page.dataset.token,
  onChange: renderControls,
});
const plan = state.editable && new PlanForm(select("#signing"), previewPlan);

function showEye(eye) {
  side = eye;
  unviewedEyes.delete(side);
  for (const tab of selectAll("[data-side]")) tab.setAttribute("aria-selected", tab.dataset.side === side);
  for (const panel of selectAll("[data-panel]"))
    panel.hidden = photographedEyes.length > 0 && panel.dataset.panel !== side;
  const { now: slides, before: previous } = state.pictures[side];
  currentViewer.load(slides, getEyeTitle(side));
  select("#compare").hidden = !previous;
  select("#before").hidden = !(previous && select("#compare input").checked);
  if (!select("#before").hidden) previousViewer.load(previous.slides, previous.title);
  renderControls();
}

function showLayers() {
  for (const checkbox of selectAll("[name=layer]")) page.classList.toggle(`hide-${checkbox.value}`, !checkbox.checked);
}

function showMarking(markType = null) {
  const { slide } = now;
  const markable = Boolean(slide?.markUrl && !slide.fault);
  activeMarkType = markType;
  currentViewer.stage.classList.toggle("placing", Boolean(activeMarkType));
  const possible = {
    disc: markable,
    fovea: markable && slide.disc,
    "no disc": markable && slide.disc && slide.disc.source !== "registered",
    "no ridge": markable && slide.ridge,
    reset: slide?.marked,
  };
  for (const button of selectAll("#marking button")) {
    button.hidden = !possible[button.dataset.places ?? button.dataset.marks];
    if (button.dataset.places) button.setAttribute("aria-pressed", button.dataset.places === activeMarkType);
  }
  let hint = slide?.disc ? "Drag the disc, its rim or the fovea." : "No disc was found in this view.";
  if (!markable) hint = slide ? "To move the disc or fovea, choose a gradable photograph." : "";
  select("#hint").textContent = activeMarkType ? `Click the centre of the ${activeMarkType}.` : hint;
}

function renderControls() {
  if (!plan) return;
  for (const input of selectAll(".findings input")) {
    const eye = getEye(input);
    const storedValue = state.findings[eye][input.name] ?? "";
    const possibleValues =
      photographedEyes.length && !storedValue ? [state.pictures[eye].found[input.name]].flat() : [];
    input.checked = input.value === storedValue;
    input.classList.toggle("possible", possibleValues.includes(input.value));
    input.classList.toggle("pending", pendingInputs.includes(input));
  }
  select(".desk").inert = select("#signing").inert = isSigning;
  select("#sign").disabled = !queue.isSaved || unviewedEyes.size > 0 || !plan.isSignable;
  page.classList.toggle("saving", queue.pendingCount > 0);
  const [nextEye] = unviewedEyes;
  const onclick = () => {
    showEye(nextEye);
    scrollTo(0, 0);
  };
  const hint = queue.isSaved || queue.pendingCount ? "" : "Resolve the error above to sign.";
  select("#unseen").replaceChildren(
    nextEye ? createElement("button", { type: "button", onclick }, `Look at the ${nextEye} eye first`) : hint,
  );
}

/** `getFields` is called when the request is sent, so that it builds on the latest reply. */
async function sendChange(label, url, getFields) {
  await queue.enqueue(label, async () => {
    const choices = plan.choices;
    const { parts, ...newState } = await queue.post(url, { ...getFields(), ...choices, seen: state.seen });
    const { plan: planHtml, ...otherParts } = parts;
    state = newState;
    plan.render(planHtml, choices);
    replaceParts(otherParts);
  });
  if (!state.editable) location.reload();
}

async function saveFinding(input) {
  const eye = getEye(input);
  const label = `${getEyeTitle(eye)}, ${input.closest("fieldset").querySelector("legend").textContent}`;
  pendingInputs.push(input);
  await sendChange(label, input.form.action, () => ({ ...state.findings[eye], [input.name]: input.value }));
  pendingInputs.shift();
  renderControls();
}

async function saveMark({ markUrl, name }, fields) {
  await sendChange(`${getEyeTitle(side)}, marks on ${name}`, markUrl, () => fields);
  showEye(side);
}

function previewPlan() {
  return sendChange("Plan", page.dataset.preview, () => ({}));
}

async function signVisit(event) {
  event.preventDefault();
  if (!queue.isSaved) return;
  const fields = Object.fromEntries(new FormData(event.target));
  for (const form of selectAll(".findings"))
    fields[`${getEye(form)}_findings`] = new URLSearchParams(new FormData(form));
  let reply;
  isSigning = true;
  if (await queue.enqueue("Signature", async () => (reply = await queue.post(event.target.action, fields)))) {
    return location.replace(reply.url);
  }
  isSigning = false;
  renderControls();
}

if (plan) {
  currentViewer.onShow = (slide) => {
    showMarking();
    if (slide?.markUrl) addHandles(currentViewer, slide, (mark) => saveMark(slide, mark));
  };
  currentViewer.onTap = ([x, y]) => activeMarkType && saveMark(currentViewer.slide, { mark: activeMarkType, x, y });
  select("#marking").addEventListener("click", ({ target: { dataset } }) => {
    if (dataset.places) showMarking(activeMarkType === dataset.places ? null : dataset.places);
    if (dataset.marks) saveMark(currentViewer.slide, { mark: dataset.marks });
  });
  // Not "change": pressing the stored value must also undo a pending one. Arrow keys click too.
  for (const input of selectAll(".findings input")) input.addEventListener("click", () => saveFinding(input));
  select("#signing").addEventListener("submit", signVisit);
  addEventListener("beforeunload", (event) => !isSigning && plan.hasUnsignedInput && event.preventDefault());
}
for (const tab of selectAll("[data-side]")) tab.onclick = () => showEye(tab.dataset.side);
for (const checkbox of selectAll("[name=layer]")) checkbox.onchange = showLayers;
select("#compare input").onchange = () => showEye(side);
select(".desk").classList.toggle("no-pictures", !photographedEyes.length);
select(".tabs").hidden = !photographedEyes.length;
showLayers();
showEye(photographedEyes[0] ?? "right");
if (page.dataset.progress) pollProgress(page.dataset.progress, ({ waiting }) => waiting || location.reload());
