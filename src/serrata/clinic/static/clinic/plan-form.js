// The plan on the review page. The server computes what each choice would sign.
import { createElement } from "./page.js";

export class PlanForm {
  /** The fields that the clinician has changed, by name. They outlast changes to the findings. */
  choices = {};
  #form;

  /** `onChoice` is called after `choices` has changed. */
  constructor(form, onChoice) {
    this.#form = form;
    form.querySelector("#plan").addEventListener("change", ({ target: { name, value, parentElement } }) => {
      const { advised } = parentElement.dataset;
      // A date is empty while it is being typed.
      if (!advised || !value) return;
      const { [name]: _, ...otherChoices } = this.choices;
      this.choices = value === advised ? otherChoices : { ...otherChoices, [name]: value };
      onChoice();
    });
    // Enter in the date must not sign.
    form.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    });
    this.#renderConfirmations();
  }

  get isSignable() {
    return Boolean(this.#flags.signable);
  }

  get hasUnsignedInput() {
    const textAreas = [...this.#form.querySelectorAll("textarea")];
    return Object.keys(this.choices).length > 0 || textAreas.some((area) => area.value !== area.defaultValue);
  }

  /**
   * Apply the plan that the server rendered for `sentChoices`. The input elements are kept, so that
   * a reply cannot take the focus from someone who is typing.
   */
  render(html, sentChoices) {
    const { advice, queries } = this.#flags;
    const shownPlan = this.#form.querySelector("#plan");
    const newPlan = createElement("div", { innerHTML: html });
    const update = (selector, apply) => {
      const newElements = newPlan.querySelectorAll(selector);
      for (const [index, shown] of shownPlan.querySelectorAll(selector).entries()) apply(shown, newElements[index]);
    };
    update("[data-rendered]", (shown, { innerHTML }) => (shown.innerHTML = innerHTML));
    update(".plan, [data-advised]", (shown, { dataset }) => Object.assign(shown.dataset, dataset));
    update("[type=hidden]", (shown, { value }) => (shown.value = value));
    // If the choices have changed since the request, another reply is on its way.
    if (sentChoices === this.choices) {
      update("[data-advised] > [name]", (shown, { value }) => {
        const isBeingTyped = !shown.value && shown === document.activeElement;
        if (!isBeingTyped && shown.value !== value) shown.value = value;
      });
    }
    // A reason or a confirmation holds only for the advice or the query that it answered.
    if (this.#flags.advice !== advice) this.#form.elements.override_reason.value = "";
    if (this.#flags.queries !== queries) this.#form.elements.confirmed.checked = false;
    this.#renderConfirmations();
  }

  get #flags() {
    return this.#form.querySelector(".plan").dataset;
  }

  #renderConfirmations() {
    const { overriding, queries } = this.#flags;
    for (const [name, isRequired] of [
      ["override_reason", overriding],
      ["confirmed", queries],
    ]) {
      const input = this.#form.elements[name];
      input.required = Boolean(isRequired);
      input.closest(".field").hidden = !isRequired;
    }
  }
}
