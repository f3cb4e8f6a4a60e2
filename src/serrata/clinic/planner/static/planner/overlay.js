// The SVG overlay on the photograph, in photograph pixels.
const SVG = "http://www.w3.org/2000/svg";

export function createSvgElement(tag, attributes = {}, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const createCircle = ([cx, cy], r, name = "") => createSvgElement("circle", { cx, cy, r, class: name });

export class SvgOverlay {
  #site = createSvgElement("g");
  #spots = createSvgElement("g");
  #marks = createSvgElement("g", { class: "marks" });
  #cursor = createSvgElement("g", { class: "cursor" });
  #layers = null;
  /** Strokes that the server has not yet saved. */
  pendingStrokes = createSvgElement("g", { class: "pending-strokes" });

  constructor(size) {
    this.size = size;
    const parts = [this.#site, this.pendingStrokes, this.#spots, this.#marks, this.#cursor];
    this.svg = createSvgElement("svg", { class: "retina", viewBox: `-.5 -.5 ${size.join(" ")}` }, ...parts);
  }

  drawSite(layers) {
    if (layers !== this.#layers) this.#site.innerHTML = this.#layers = layers;
  }

  /** Draw `spots` to scale within their margins, and number those in `faults`. */
  drawSpots(spots, { radius, reach, font }, faults, selected) {
    const labels = spots.flatMap(([x, y], index) =>
      faults[index + 1]
        ? [
            createCircle([x, y], reach),
            createSvgElement(
              "text",
              { x, y: y - reach - font / 4, "font-size": font, "stroke-width": font / 6 },
              index + 1,
            ),
          ]
        : [],
    );
    this.#spots.replaceChildren(
      createSvgElement("g", { class: "margins" }, ...spots.map((spot) => createCircle(spot, reach))),
      createSvgElement("g", { class: "faults" }, ...labels),
      createSvgElement("g", { class: "spots" }, ...spots.map((spot) => createCircle(spot, radius))),
      ...(selected ? [createCircle(selected, reach * 1.25, "selected")] : []),
    );
  }

  drawMarks({ fovea, disc }, discRadius) {
    const arm = discRadius / 2;
    const buildCrossPath = ([x, y]) =>
      `M${x - arm} ${y}h${0.8 * arm}m${0.4 * arm} 0h${0.8 * arm}M${x} ${y - arm}v${0.8 * arm}m0 ${0.4 * arm}v${0.8 * arm}`;
    const createMarker = (name, [x, y], radius, ...parts) =>
      createSvgElement(
        "g",
        { class: name },
        ...parts,
        createSvgElement(
          "text",
          { x, y: y + radius + arm * 0.8, "font-size": arm * 0.65, "stroke-width": arm / 9 },
          name,
        ),
      );
    this.#marks.replaceChildren(
      ...(fovea
        ? [
            createMarker(
              "fovea",
              fovea,
              arm,
              createSvgElement("path", { d: buildCrossPath(fovea) }),
              createCircle(fovea, arm),
            ),
          ]
        : []),
      ...(disc ? [createMarker("disc", disc, discRadius, createCircle(disc, discRadius))] : []),
    );
  }

  drawCursor(point, radius) {
    this.#cursor.replaceChildren(...(point && radius ? [createCircle(point, radius)] : []));
  }
}
