// One finger, a pen or the left button operates the tool. The viewer handles all other input: a
// second finger cancels the stroke and pinches, and the other buttons pan.
const TAP_PX = 5;

/** `beginGesture(point, hitRadius)` may return a gesture with `move`, `end` and `cancel`; without one, the drag pans. */
export function addGestureListeners(viewer, beginGesture, onHover) {
  const { stage } = viewer;
  const fingers = new Set();
  let active = null;
  const addCaptureListener = (name, handler) =>
    stage.parentElement.addEventListener(name, (event) => event.isTrusted && handler(event), true);
  const getPoint = (event) => viewer.getImagePoint(event).map((value) => Math.round(value * 100) / 100);

  addCaptureListener("pointerdown", (event) => {
    if (event.target.closest("button")) return;
    if (event.isPrimary) fingers.clear();
    fingers.add(event.pointerId);
    if (active) {
      event.pointerType === active.last.pointerType ? delegateToViewer() : event.stopPropagation(); // Palm rejection.
      return;
    }
    if (event.button || fingers.size > 1) return;
    const gesture = beginGesture(getPoint(event), (event.pointerType === "touch" ? 20 : 10) / viewer.scale);
    if (!gesture) return;
    event.stopPropagation();
    stage.setPointerCapture(event.pointerId);
    active = { gesture, first: event, last: event, moved: false };
  });

  addCaptureListener("pointermove", (event) => {
    onHover(event.pointerType === "touch" ? null : getPoint(event));
    if (event.pointerId !== active?.last.pointerId) return;
    active.last = event;
    active.moved ||= Math.hypot(event.clientX - active.first.clientX, event.clientY - active.first.clientY) >= TAP_PX;
    if (active.moved) active.gesture.move(getPoint(event));
  });

  for (const name of ["pointerup", "pointercancel"]) {
    addCaptureListener(name, (event) => {
      fingers.delete(event.pointerId);
      if (event.pointerId !== active?.last.pointerId) return;
      const { gesture, moved } = active;
      active = null;
      name === "pointerup" ? gesture.end(moved) : gesture.cancel();
    });
  }
  stage.addEventListener("pointerleave", () => onHover(null));
  stage.addEventListener("contextmenu", (event) => event.preventDefault());

  function delegateToViewer() {
    const { gesture, last } = active;
    active = null;
    gesture.cancel();
    stage.dispatchEvent(new PointerEvent("pointerdown", last));
  }
}
