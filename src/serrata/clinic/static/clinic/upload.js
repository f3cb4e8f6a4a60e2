// Send each eye's photographs as they are dropped, and show the analysis as it arrives.
import { createElement, pollProgress, replaceParts, sendRequest } from "./page.js";

const visit = document.getElementById("visit").dataset;
let pollingChain = Promise.resolve();
let activeUploadCount = 0;

function refreshProgress() {
  pollingChain = pollingChain.then(() => pollProgress(visit.progress, ({ parts }) => replaceParts(parts)));
}

async function uploadFiles(eye, files, confirmations = []) {
  if (!files.length) return;
  const form = eye.querySelector(".drop");
  const progressBar = form.querySelector("progress");
  const refusals = eye.querySelector(".refusals");
  const showRefusals = (reasons) => {
    const list = createElement("ul", {}, ...reasons.map((text) => createElement("li", {}, text)));
    refusals.append(createElement("div", { className: "notice error" }, createElement("b", {}, "Not added:"), list));
  };
  const body = new FormData();
  body.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  for (const file of files) body.append("photographs", file);
  for (const token of confirmations) body.append("confirmation", token);
  if (!confirmations.length) refusals.replaceChildren();
  progressBar.hidden = false;
  activeUploadCount++;
  try {
    const response = await sendRequest(form.action, body, (fraction) => (progressBar.value = fraction));
    if (response.refusals.length) showRefusals(response.refusals);
    for (const [index, token] of Object.entries(response.confirmations ?? {})) {
      refusals.lastChild.append(createConfirmButton(eye, files[index], token));
    }
  } catch (error) {
    showRefusals([error.message]);
  }
  activeUploadCount--;
  progressBar.hidden = true;
  form.reset();
  refreshProgress();
}

/** Create the button that sends a queried file again, with the token that confirms it. */
function createConfirmButton(eye, file, token) {
  const button = createElement("button", { type: "button" }, `I have checked: add ${file.name}`);
  button.addEventListener("click", () => {
    button.replaceWith(createElement("p", {}, `Confirmed: ${file.name}`));
    uploadFiles(eye, [file], [token]);
  });
  return button;
}

for (const eye of document.querySelectorAll(".eye")) {
  eye.querySelector(".drop").addEventListener("change", ({ target }) => uploadFiles(eye, [...target.files]));
  eye.addEventListener("dragover", () => eye.classList.add("over"));
  eye.addEventListener("dragleave", () => eye.classList.remove("over"));
  eye.addEventListener("drop", (event) => {
    eye.classList.remove("over");
    uploadFiles(eye, [...event.dataTransfer.files]);
  });
}

// A file dropped beside the target would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
// A thumbnail dragged across would arrive as a new, smaller photograph.
addEventListener("dragstart", (event) => event.preventDefault());
addEventListener("beforeunload", (event) => activeUploadCount && event.preventDefault());
if (visit.waiting) refreshProgress();
