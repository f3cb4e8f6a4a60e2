// Show a progress notice while a form uploads its file.
import { createElement } from "../clinic/page.js";

const form = document.querySelector("form[enctype]");
const notice = createElement("p", { className: "notice busy", role: "status" }, "Uploading and analysing…");
form?.addEventListener("submit", () => {
  form.querySelector(".actions").before(notice);
  form.querySelector("button.primary").disabled = true;
});
addEventListener("pageshow", () => {
  notice.remove();
  form?.querySelector("button.primary").removeAttribute("disabled");
});
