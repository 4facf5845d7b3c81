// Whatever changes state calls redraw(); main.js says what a drawing is.

let draw = () => {};
let due = false;

export function onRedraw(callback) {
  draw = callback;
}

/** Draws once the current task is done, however often it is asked. */
export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw();
  });
}
