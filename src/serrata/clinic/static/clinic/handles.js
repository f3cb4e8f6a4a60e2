// Handles that move the disc and the fovea, by pointer or arrow keys.
import { createElement } from "./page.js";
import { getArrowDirection } from "./viewer.js";

const KEY_DEBOUNCE_MS = 500;

/** `onMark` is called with the mark's form fields when a drag ends. */
export function addHandles(viewer, { disc, fovea }, onMark) {
  if (!disc) return;
  let centre = [disc.x, disc.y];
  let diameter = disc.diameter_px;
  let macula = [fovea.x, fovea.y];
  const getRimPoint = () => centre.map((value) => value + diameter / Math.sqrt(8));
  const markDisc = () => onMark({ mark: "disc", x: centre[0], y: centre[1], diameter });

  const handles = [
    createHandle(
      "disc",
      "Optic disc",
      disc,
      () => centre,
      (point) => (centre = point),
      markDisc,
    ),
    createHandle(
      "rim",
      "Size of the disc",
      disc,
      getRimPoint,
      (point) => {
        diameter = Math.max(2 * Math.hypot(point[0] - centre[0], point[1] - centre[1]), 2);
      },
      markDisc,
    ),
    createHandle(
      "fovea",
      "Fovea",
      fovea,
      () => macula,
      (point) => (macula = point),
      () => onMark({ mark: "fovea", x: macula[0], y: macula[1] }),
    ),
  ];
  viewer.picture.append(...handles);
  render();

  function render() {
    viewer.positionElement(handles[0], centre, [diameter, diameter]);
    viewer.positionElement(handles[1], getRimPoint());
    viewer.positionElement(handles[2], macula);
  }

  function createHandle(name, title, { source }, getPosition, setPosition, onCommit) {
    const className = `handle ${name}${source === "marked" ? " marked" : ""}`;
    const item = createElement("div", { className, title, tabIndex: 0 });
    let drag, timer;
    item.onpointerdown = (event) => {
      if (viewer.stage.classList.contains("placing")) return;
      event.stopPropagation();
      item.setPointerCapture(event.pointerId);
      drag = { from: viewer.getImagePoint(event), start: getPosition(), moved: false };
    };
    item.onpointermove = (event) => {
      if (!drag) return;
      const shift = viewer.getImagePoint(event).map((value, axis) => value - drag.from[axis]);
      // A movement below this threshold must not turn an estimate into a clinician's mark.
      drag.moved ||= Math.hypot(...shift) * viewer.scale > 3;
      if (drag.moved) setPosition(drag.start.map((value, axis) => value + shift[axis]));
      render();
    };
    item.onlostpointercapture = () => {
      if (drag?.moved) onCommit();
      drag = null;
    };
    item.onkeydown = (event) => {
      const arrow = getArrowDirection(event);
      if (!arrow) return;
      event.preventDefault();
      event.stopPropagation();
      setPosition(getPosition().map((value, axis) => value + (2 * arrow[axis]) / viewer.scale));
      render();
      clearTimeout(timer);
      timer = setTimeout(onCommit, KEY_DEBOUNCE_MS);
    };
    return item;
  }
}
