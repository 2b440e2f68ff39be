// Zooming a Plotly map by buttons and by touch, which Plotly does not offer on Cartesian axes.
// A view is {x: [low, high], y: [low, high]}.

const viewOf = (map) => ({ x: [...map.layout.xaxis.range], y: [...map.layout.yaxis.range] });

/** The view magnified by `factor`, with the point at `from` moved to `to`: shares of each side. */
function magnified(view, factor, from = { x: 0.5, y: 0.5 }, to = from) {
  const range = (axis) => {
    const [low, high] = view[axis];
    const span = (high - low) / factor;
    const start = low + from[axis] * (high - low) - to[axis] * span;
    return [start, start + span];
  };
  return { x: range("x"), y: range("y") };
}

/** Two fingers zoom and move the map, by `show(view)`. One finger scrolls the page. */
function enablePinch(map, show) {
  let start = null;
  let latest = null;

  function grip({ touches: [first, second] }, frame) {
    const x = ((first.clientX + second.clientX) / 2 - frame.left) / frame.width;
    const y = (frame.bottom - (first.clientY + second.clientY) / 2) / frame.height;
    const spread = Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
    return { x, y, spread: Math.max(spread, 1) };
  }

  function begin(event) {
    event.stopPropagation(); // or Plotly would take a swipe for a box to zoom to
    if (event.touches.length !== 2) return;
    const frame = map.querySelector(".nsewdrag").getBoundingClientRect();
    start = { frame, view: viewOf(map), grip: grip(event, frame) };
  }

  function move(event) {
    if (!start || event.touches.length !== 2) return;
    if (event.cancelable) event.preventDefault();
    const now = grip(event, start.frame);
    if (!latest) {
      requestAnimationFrame(() => {
        show(latest);
        latest = null;
      });
    }
    latest = magnified(start.view, now.spread / start.grip.spread, start.grip, now);
  }

  map.addEventListener("touchstart", begin, { capture: true, passive: true });
  map.addEventListener("touchmove", move, { capture: true, passive: false });
  for (const name of ["touchend", "touchcancel"]) map.addEventListener(name, () => (start = null));
}
