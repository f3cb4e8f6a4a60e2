// The editor's canvas: the photograph, its overlay, the active tool and the safety check's card.
import { Viewer } from "../clinic/viewer.js";
import { addGestureListeners } from "./gestures.js";
import { SvgOverlay } from "./overlay.js";
import { isSamePoint, removeSpots, TOOLS } from "./tools.js";

const $ = (selector) => document.querySelector(selector);
const LABEL_UM = 170;

export class EditorCanvas {
  tool = "pan";
  areas = [];
  brushUm = 0;
  #preview = {};
  #selected = null;
  #card = null;

  constructor(store, source) {
    const { size } = store.state;
    this.store = store;
    this.overlay = new SvgOverlay(size);
    this.viewer = new Viewer($("#fundus"));
    this.viewer.load([{ id: 1, name: "", source, preview: source, size, frame: [0, 0, ...size] }]);
    this.viewer.picture.append(this.overlay.svg);
    const beginGesture = (point, hitRadius) =>
      !store.queue.isStale && TOOLS[this.tool].beginGesture(this, point, hitRadius);
    addGestureListeners(this.viewer, beginGesture, (point) =>
      this.overlay.drawCursor(point, TOOLS[this.tool].brush && this.brushRadius),
    );
  }

  get #umPerPx() {
    return this.store.state.site?.um_per_px;
  }

  get brushRadius() {
    return this.brushUm / 2 / this.#umPerPx;
  }

  get sizes() {
    const { spot_um, margin_um } = this.store.draft.settings;
    const [radius, reach, font] = [spot_um / 2, spot_um / 2 + margin_um, LABEL_UM].map((um) => um / this.#umPerPx);
    return { radius, reach, font };
  }

  get discRadius() {
    const { site, size } = this.store.state;
    return (site?.disc_diameter_px ?? size[0] / 9) / 2;
  }

  get spots() {
    return this.#preview.spots ?? this.store.draft.spots;
  }

  get marks() {
    return this.#preview.marks ?? { fovea: this.store.draft.fovea, disc: this.store.state.disc };
  }

  /** Zoom to the macula, or the whole photograph. */
  zoomTo(toMacula) {
    const { site, size } = this.store.state;
    this.viewer.slide.frame = (toMacula && site?.macula) || [0, 0, ...size];
    $("#fundus [data-zoom='0']").click();
  }

  selectSpot(spot) {
    this.#selected = spot;
    this.draw();
  }

  deleteSelectedSpot() {
    if (this.#selected) this.commit("Deleted spot", removeSpots([this.#selected]));
  }

  setPreview(fields) {
    this.#preview = fields ? { ...this.#preview, ...fields } : {};
    this.draw();
  }

  /** Save `edit`, then clear the preview unless another gesture has replaced it. */
  async commit(label, edit) {
    const pending = this.#preview;
    await this.store.saveEdit(label, edit);
    if (this.#preview === pending) this.setPreview(null);
  }

  draw() {
    const { state } = this.store;
    const { faults, card } = { ...state, ...this.#preview.checkState };
    const spots = state.site ? this.spots : [];
    const index = spots.findIndex((spot) => isSamePoint(spot, this.#preview.selected ?? this.#selected));
    this.overlay.drawSite(state.layers);
    this.overlay.drawSpots(spots, this.sizes, faults, spots[index]);
    this.overlay.drawMarks(this.marks, this.discRadius);
    if (card !== this.#card) {
      const open = $("#check details")?.open;
      $("#check").innerHTML = this.#card = card;
      $("#check details")?.toggleAttribute("open", Boolean(open));
    }
    const missing = this.tool === "mark" && ["fovea", "disc"].find((name) => !this.marks[name]);
    const brokenRules = faults[index + 1];
    const count = Object.keys(faults).length;
    $("#hint").classList.toggle("has-violation", Boolean(brokenRules || missing || count));
    $("#hint").textContent =
      (missing && `The ${missing} was not found. Tap it.`) ||
      (brokenRules && `Spot ${index + 1} is ${brokenRules.join(", and ")}.`) ||
      (count && `${count} ${count > 1 ? "spots fail" : "spot fails"} the check. ${TOOLS[this.tool].hint}`) ||
      TOOLS[this.tool].hint;
  }
}
