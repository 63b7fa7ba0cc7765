// The stage: the 3D view, the agent's picture, the caption below them, and notices.

import { element, make } from "./page.js";
import { View } from "./view.js";

const OUTLOOK = { target: [0.12, 0, 0.8], distance: 1.75, yaw: 0.25, pitch: 0.6 };
const OPAQUE = 255;
const notices = new Map();
let view = null;

try {
  view = new View(element("scene"), OUTLOOK);
} catch (error) {
  setNotice("view", error.message);
}

export function showScene({ shapes, images }) {
  view?.show(shapes);
  element("placeholder").textContent = "";
  element("camera").parentElement.hidden = !images;
  if (images) drawPicture(images.scene);
}

export function clearScene(placeholder = "") {
  showScene({ shapes: [] });
  element("placeholder").textContent = placeholder;
}

export function setCaption(status, ...details) {
  element("status").textContent = status;
  element("detail").replaceChildren(...details);
}

// Each source has at most one notice, and withdraws it with an empty text when its cause has gone.
export function setNotice(source, text) {
  if ((notices.get(source) ?? "") === text) return;
  notices.set(source, text);
  const distinct = new Set([...notices.values()].filter(Boolean));
  element("notices").replaceChildren(...[...distinct].map((notice) => make("p", {}, notice)));
}

function drawPicture({ width, height, b64 }) {
  const rgb = atob(b64);
  const picture = new ImageData(width, height);
  picture.data.fill(OPAQUE);
  for (let pixel = 0; pixel < width * height; pixel++) {
    for (let channel = 0; channel < 3; channel++) picture.data[4 * pixel + channel] = rgb.charCodeAt(3 * pixel + channel);
  }
  element("camera").getContext("2d").putImageData(picture, 0, 0);
}
