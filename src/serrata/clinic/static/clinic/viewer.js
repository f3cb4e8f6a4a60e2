// An image viewer with thumbnails. It zooms and pans by wheel, drag, pinch or keys.
// Points are the photograph's own pixels, with (0, 0) at the centre of the top-left one.
import { createElement } from "./page.js";

const MAX_ZOOM = 16;
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const getArrowDirection = (event) => ARROW_DIRECTIONS[event.key];

export class Viewer {
  slide = null;
  onShow = () => {};
  onTap = () => {};
  #slides = [];
  #zoom = 1;
  #centre = [0, 0];
  #pointers = new Map();
  #dragDistancePx = 0;

  constructor(pane) {
    this.stage = pane.querySelector(".stage");
    this.picture = pane.querySelector(".picture");
    this.caption = pane.querySelector(".caption");
    this.strip = pane.querySelector(".strip");
    new ResizeObserver(() => this.#updateLayout()).observe(this.stage);
    this.#addListeners();
  }

  /** Replace the slides. Keep the current slide and its zoom if it is among them. */
  load(slides, title = "") {
    this.#slides = slides;
    this.title = title;
    this.strip.replaceChildren(...slides.map((slide) => this.#createThumbnail(slide)));
    this.show(slides.find(({ id }) => id === this.slide?.id) ?? slides[0]);
  }

  show(slide) {
    const isSame = slide && slide.source === this.slide?.source;
    const fullFrame = [0, 0, ...(slide?.size ?? [])];
    const base = isSame ? [...this.picture.querySelectorAll(".base")] : [];
    this.slide = slide;
    if (slide && !isSame) {
      base.push(
        this.#createImage(slide.preview, slide.frame, "base"),
        this.#createImage(slide.source, fullFrame, "base"),
      );
      this.#zoomToFit();
    }
    const overlays = Object.entries(slide?.overlays ?? {});
    this.picture.replaceChildren(...base, ...overlays.map(([name, url]) => this.#createImage(url, slide.frame, name)));
    const name = slide ? [slide.name, slide.fault].filter(Boolean).join(": ") : "no photographs";
    this.caption.textContent = `${this.title} · ${name}`;
    for (const [index, candidate] of this.#slides.entries()) {
      this.strip.children[index].setAttribute("aria-current", candidate === slide);
    }
    this.#updateLayout();
    this.onShow(slide);
  }

  /** Position `item` at an image point, with an optional `size` in image pixels. */
  positionElement(item, [x, y], size) {
    const [width, height] = this.slide.size;
    item.style.left = `${(100 * (x + 0.5)) / width}%`;
    item.style.top = `${(100 * (y + 0.5)) / height}%`;
    if (size) item.style.width = `${(100 * size[0]) / width}%`;
    if (size) item.style.height = `${(100 * size[1]) / height}%`;
  }

  getImagePoint({ clientX, clientY }) {
    const { left, top } = this.picture.getBoundingClientRect();
    return [(clientX - left) / this.scale - 0.5, (clientY - top) / this.scale - 0.5];
  }

  get scale() {
    const [, , width, height] = this.slide.frame;
    return this.#zoom * Math.min(this.stage.clientWidth / width, this.stage.clientHeight / height);
  }

  #createThumbnail(slide) {
    const label = slide.id === "montage" ? "Montage" : slide.fault ? "Ungradable" : slide.ridge ? "Ridge" : "";
    const image = createElement("img", { src: slide.preview, alt: slide.name });
    return createElement(
      "button",
      { onclick: () => this.show(slide), title: slide.name },
      image,
      createElement("span", {}, label),
    );
  }

  #createImage(src, [left, top, ...size], className) {
    const image = createElement("img", { src, className, alt: "" });
    this.positionElement(image, [left - 0.5, top - 0.5], size);
    return image;
  }

  #zoomToFit() {
    const [left, top, width, height] = this.slide.frame;
    this.#zoom = 1;
    this.#centre = [left + width / 2, top + height / 2];
  }

  #updateLayout() {
    if (!this.slide) return;
    const { scale, stage, slide } = this;
    this.#centre = this.#centre.map((value, axis) => Math.min(Math.max(value, 0), slide.size[axis]));
    Object.assign(this.picture.style, {
      width: `${slide.size[0] * scale}px`,
      height: `${slide.size[1] * scale}px`,
      left: `${stage.clientWidth / 2 - this.#centre[0] * scale}px`,
      top: `${stage.clientHeight / 2 - this.#centre[1] * scale}px`,
    });
  }

  #zoomBy(factor, origin = this.#centre) {
    const zoom = Math.min(Math.max(this.#zoom * factor, 0.5), MAX_ZOOM);
    this.#centre = this.#centre.map((value, axis) => origin[axis] + ((value - origin[axis]) * this.#zoom) / zoom);
    this.#zoom = zoom;
    if (!factor) this.#zoomToFit();
    this.#updateLayout();
  }

  #panBy(shift) {
    this.#centre = this.#centre.map((value, axis) => value - shift[axis] / this.scale);
    this.#updateLayout();
  }

  #addListeners() {
    const listen = (name, handler) =>
      this.stage.addEventListener(name, (event) => this.slide && handler(event), { passive: false });
    const getDistance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    listen("wheel", (event) => {
      event.preventDefault();
      this.#zoomBy(event.deltaY < 0 ? 1.15 : 1 / 1.15, this.getImagePoint(event));
    });
    listen("click", ({ target }) => target.dataset.zoom && this.#zoomBy(Number(target.dataset.zoom)));
    listen("keydown", (event) => {
      const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
      if (event.ctrlKey || event.metaKey || !(factor || getArrowDirection(event))) return;
      event.preventDefault();
      if (factor) this.#zoomBy(factor);
      else this.#panBy(getArrowDirection(event).map((step) => -40 * step));
    });
    listen("pointerdown", (event) => {
      if (event.target.closest("button")) return;
      this.stage.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
      this.#dragDistancePx = 0;
    });
    listen("pointermove", (event) => {
      const last = this.#pointers.get(event.pointerId);
      if (!last) return;
      this.#pointers.set(event.pointerId, event);
      this.#dragDistancePx += getDistance(event, last);
      const other = [...this.#pointers.values()].find((candidate) => candidate !== event);
      if (other) this.#zoomBy(getDistance(event, other) / getDistance(last, other) || 1, this.getImagePoint(other));
      else this.#panBy([event.clientX - last.clientX, event.clientY - last.clientY]);
    });
    listen("pointerup", (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#dragDistancePx < 8) this.onTap(this.getImagePoint(event));
    });
    listen("pointercancel", (event) => this.#pointers.delete(event.pointerId));
  }
}
