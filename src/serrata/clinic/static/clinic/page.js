// Behaviours that any page enables with a data attribute, and request and DOM helpers.

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.closest("[data-prints]")) print();
  if (target.closest("[data-goes-back]")) history.back();
  const question = target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.submit();
});

// A browser shows 4 January as 01/04 or 04/01 by its own language, so label each date in words.
function renderDateLabels() {
  const style = { weekday: "long", day: "numeric", month: "long", year: "numeric", timeZone: "UTC" };
  for (const input of document.querySelectorAll("input[type=date]")) {
    if (!input.nextElementSibling?.matches("output")) input.after(createElement("output", { className: "spelt" }));
    input.nextElementSibling.value = input.valueAsDate?.toLocaleDateString("en-GB", style) ?? "";
  }
}
for (const name of ["input", "pageshow"]) addEventListener(name, renderDateLabels);

// A double tap must not send a form twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented) return;
  if (Date.now() - (form.dataset.sent ?? 0) < 2000) event.preventDefault();
  else form.dataset.sent = Date.now();
});

/** GET, or POST a FormData. Resolve to the JSON response, or reject with a message for the user. */
export function sendRequest(url, body, onProgress, timeoutMs = 0) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const fail = (message) => reject(Object.assign(new Error(message), { status: request.status }));
    request.open(body ? "POST" : "GET", url);
    request.setRequestHeader("X-Requested-With", "fetch");
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.timeout = timeoutMs;
    request.onerror = request.ontimeout = () =>
      fail("The server cannot be reached. Check the connection, and try again.");
    request.onload = () => {
      const type = request.getResponseHeader("Content-Type") ?? "";
      if (type.includes("json")) resolve(JSON.parse(request.responseText));
      else if (request.status === 413) fail("That is too much at once. Send fewer files.");
      else if (type.includes("text/plain")) fail(request.responseText);
      else if (request.status === 200) fail("You have been logged out. Reload the page.");
      else fail("That was not saved. Reload the page, and try again.");
    };
    request.send(body);
  });
}

/** Put HTML that the server rendered into the elements with those ids. */
export function replaceParts(parts) {
  for (const [id, html] of Object.entries(parts)) document.getElementById(id).innerHTML = html;
  renderDateLabels();
}

export function createElement(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Call `onResponse` with the analysis's progress until its queue is empty. Server errors are retried. */
export async function pollProgress(url, onResponse) {
  for (let delayMs = 400; ; delayMs = Math.min(delayMs * 1.1, 5000)) {
    const response = await sendRequest(url).catch((error) => error);
    if (response instanceof Error) {
      if (response.status && response.status < 500) return location.reload();
    } else {
      onResponse(response);
      if (!response.waiting) return;
    }
    await new Promise((resolve) => setTimeout(resolve, delayMs));
  }
}
