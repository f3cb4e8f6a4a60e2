// The gesture of each tool. Until it is saved, it is shown through `canvas.setPreview`.
import { createSvgElement } from "./overlay.js";

const AREA_LABELS = { oedema: "Oedema", scars: "Scars", no_go: "No-go area" };
const getDistance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const translatePoint = (origin, from, to) => origin.map((value, axis) => value + to[axis] - from[axis]);
export const isSamePoint = (a, b) => Boolean(a && b) && getDistance(a, b) === 0;
export const removeSpots =
  (removed) =>
  ({ spots }) => ({ spots: spots.filter((spot) => !removed.some((item) => isSamePoint(item, spot))), pattern: null });

function findNearestSpot(spots, point, maxDistance) {
  const best = spots.reduce((a, b) => (getDistance(b, point) < getDistance(a, point) ? b : a), spots[0]);
  return best && getDistance(best, point) <= maxDistance ? best : null;
}

function beginStroke(canvas, start, hitRadius, { erase = false, filled = false }) {
  const [path, areas] = [[start], canvas.areas];
  const radius_px = filled ? 0 : canvas.brushRadius;
  const polyline = createSvgElement("polyline", {
    class: `${erase ? "erase" : areas[0]} ${filled ? "filled" : ""}`,
    "stroke-width": filled ? hitRadius / 5 : 2 * radius_px,
  });
  const draw = () => polyline.setAttribute("points", [start, ...path].join(" "));
  canvas.overlay.pendingStrokes.append(polyline);
  draw();
  return {
    move(point) {
      if (getDistance(point, path.at(-1)) > hitRadius / 5) path.push(point);
      draw();
    },
    async end() {
      const added = areas.map((area) => ({ area, erase, radius_px, paths: [path] }));
      if (!filled || path.length > 2)
        await canvas.store.saveEdit(AREA_LABELS[areas[0]], ({ strokes }) => ({ strokes: [...strokes, ...added] }));
      polyline.remove();
    },
    cancel: () => polyline.remove(),
  };
}

function beginLandmarkDrag(canvas, start, hitRadius) {
  const { marks, discRadius } = canvas;
  const isHit = (name, radius) => marks[name] && getDistance(marks[name], start) <= radius + hitRadius;
  const name = isHit("fovea", discRadius / 2)
    ? "fovea"
    : isHit("disc", discRadius)
      ? "disc"
      : ["fovea", "disc"].find((item) => !marks[item]);
  if (!name) return null;
  const origin = marks[name] ?? start;
  let point = origin;
  return {
    move(to) {
      point = translatePoint(origin, start, to);
      canvas.setPreview({ marks: { ...marks, [name]: point } });
    },
    end: (dragged) =>
      (dragged || !marks[name]) && canvas.commit(`Moved ${name}`, () => ({ [name]: point, confirmed: false })),
    cancel: () => canvas.setPreview(null),
  };
}

function beginSpotDrag(canvas, start, hitRadius) {
  const { spots } = canvas;
  const target = findNearestSpot(spots, start, Math.max(hitRadius, canvas.sizes.reach));
  const from = target ?? start;
  let [point, isActive] = [from, true];
  const withPoint = (spots) =>
    target ? spots.map((item) => (isSamePoint(item, target) ? point : item)) : [...spots, point];
  const showPreview = () => {
    canvas.setPreview({ spots: withPoint(spots), selected: point });
    canvas.store.checkSpots(withPoint(spots), (checkState) => isActive && canvas.setPreview({ checkState }));
  };
  target ? canvas.selectSpot(target) : showPreview();
  return {
    move(to) {
      point = translatePoint(from, start, to);
      showPreview();
    },
    end(dragged) {
      isActive = false;
      canvas.selectSpot(point);
      // A spot added by hand answers the prompt about oedema that was marked after placing.
      if (!target)
        canvas.commit("Added spot", (draft) => ({
          spots: withPoint(draft.spots),
          pattern: null,
          covered_strokes: null,
        }));
      else if (dragged) canvas.commit("Moved spot", (draft) => ({ spots: withPoint(draft.spots), pattern: null }));
    },
    cancel() {
      isActive = false;
      canvas.setPreview(null);
    },
  };
}

function beginDeletion(canvas, start, hitRadius) {
  const [removed, { spots }] = [[], canvas];
  const markRemoved = (spot) => {
    if (spot && !removed.includes(spot)) removed.push(spot);
    canvas.setPreview({ spots: spots.filter((item) => !removed.includes(item)), checkState: { faults: {} } });
  };
  markRemoved(findNearestSpot(spots, start, Math.max(hitRadius, canvas.sizes.reach)));
  return {
    move: (point) => markRemoved(findNearestSpot(spots, point, canvas.sizes.reach)),
    end: () => (removed.length ? canvas.commit("Deleted spot", removeSpots(removed)) : canvas.setPreview(null)),
    cancel: () => canvas.setPreview(null),
  };
}

export const TOOLS = {
  pan: { beginGesture: () => null, hint: "Drag to pan. Pinch or scroll to zoom." },
  mark: {
    beginGesture: beginLandmarkDrag,
    hint: "Drag the cross to the fovea, or the ring to the disc. Pinch or scroll to zoom.",
  },
  paint: {
    beginGesture: (...start) => beginStroke(...start, {}),
    brush: true,
    hint: "Drag to paint. Two fingers, or the wheel and right button, zoom and pan.",
  },
  erase: {
    beginGesture: (...start) => beginStroke(...start, { erase: true }),
    brush: true,
    hint: "Drag to erase what was painted.",
  },
  outline: {
    beginGesture: (...start) => beginStroke(...start, { filled: true }),
    hint: "Draw around the area, and it is filled.",
  },
  spot: { beginGesture: beginSpotDrag, hint: "Drag a spot, or tap to add one. The green areas can take a centre." },
  delete: { beginGesture: beginDeletion, hint: "Tap a spot to delete it, or sweep over several." },
};
