const DEGREES_PER_PIXEL = 0.4;
const KEYS = { ArrowLeft: [5, 0], ArrowRight: [-5, 0], ArrowUp: [0, -5], ArrowDown: [0, 5] };
const view = document.getElementById("view");
const status = document.getElementById("pose");
const model = await (await fetch("model")).json();
let pan = 0, tilt = model.tilt, busy = false, stale = false;

// One request at a time; a drag that outruns the renderer skips to its latest pose.
async function draw() {
  stale = true;
  if (busy) return;
  busy = true;
  try {
    while (stale) {
      stale = false;
      const mode = document.querySelector("input:checked").value, asked = tilt;
      const reply = await fetch(`view?${new URLSearchParams({ pan, tilt, mode })}`);
      if (!reply.ok) throw new Error(await reply.text());
      const [shownPan, shownTilt] = JSON.parse(reply.headers.get("X-Pose"));
      const last = view.src;
      view.src = URL.createObjectURL(await reply.blob());
      await view.decode();
      URL.revokeObjectURL(last);
      tilt += shownTilt - asked; // so that dragging past the capture's edge builds up no slack
      view.dataset.mode = mode;
      status.textContent = `pan ${shownPan.toFixed(1)}°, tilt ${shownTilt.toFixed(1)}°`;
    }
  } catch (error) {
    status.textContent = `No picture: ${error.message}. Is jetview view still running?`;
  }
  busy = false;
}

function turn(byPan, byTilt) {
  pan += byPan;
  tilt += byTilt;
  draw();
}

let last = null;
view.onpointerdown = (event) => {
  view.setPointerCapture(event.pointerId);
  view.focus();
  last = event;
};
view.onpointermove = (event) => {
  if (!view.hasPointerCapture(event.pointerId)) return;
  // The drag as an upright camera would see it.
  const x = event.clientX - last.clientX, y = event.clientY - last.clientY;
  const cosine = Math.cos(model.roll), sine = Math.sin(model.roll);
  turn((y * sine - x * cosine) * DEGREES_PER_PIXEL, (x * sine + y * cosine) * DEGREES_PER_PIXEL);
  last = event;
};
view.onkeydown = (event) => {
  if (!(event.key in KEYS)) return;
  event.preventDefault();
  turn(...KEYS[event.key]);
};
document.getElementById("modes").onchange = draw;
document.title = `${model.name} - jetview`;
document.getElementById("name").textContent = `${model.name} (${model.samples} samples)`;
await draw();
view.focus();
