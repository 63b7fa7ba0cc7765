// The driving keys, and the buttons that stand in for them on a touch screen. They work wherever the focus is.

import { element } from "./page.js";

const DIRECTIONS = { KeyD: [1, 0, 0], KeyA: [-1, 0, 0], KeyW: [0, 1, 0], KeyS: [0, -1, 0], KeyR: [0, 0, 1], KeyF: [0, 0, -1] };
const SHIFT_KEYS = ["ShiftLeft", "ShiftRight"];
const SLOW_SPEED = 0.25;  // of full speed

export class DrivingKeys {
  isEnabled = false;
  #held = new Set();
  #isSlowLatched = false;
  #onMove;
  #onGrip;

  constructor({ onMove, onGrip }) {
    this.#onMove = onMove;
    this.#onGrip = onGrip;
    addEventListener("keydown", (event) => this.#keyDown(event));
    addEventListener("keyup", (event) => this.#keyUp(event));
    addEventListener("blur", () => this.#release(...this.#held));
    for (const button of element("keys").children) this.#bindButton(button);
    element("gripper").onclick = onGrip;
    element("slow").onclick = () => {
      this.#isSlowLatched = !this.#isSlowLatched;
      element("slow").ariaPressed = this.#isSlowLatched;
      onMove();
    };
  }

  // Along x, y and z, each from -1 to 1.
  get move() {
    const isSlow = this.#isSlowLatched || SHIFT_KEYS.some((key) => this.#held.has(key));
    const speed = isSlow ? SLOW_SPEED : 1;
    const directions = [...this.#held].map((key) => DIRECTIONS[key]).filter(Boolean);
    return [0, 1, 2].map((axis) => speed * directions.reduce((sum, direction) => sum + direction[axis], 0));
  }

  #keyDown(event) {
    const isDrivingKey = event.code in DIRECTIONS || event.code === "Space" || SHIFT_KEYS.includes(event.code);
    if (!this.isEnabled || !isDrivingKey || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (event.repeat) return;
    if (event.code === "Space") this.#onGrip();
    else this.#press(event.code);
  }

  #keyUp(event) {
    if (this.isEnabled && event.code === "Space") event.preventDefault();  // or it would press the focused button
    this.#release(event.code);
  }

  #bindButton(button) {
    button.tabIndex = -1;  // the keyboard has the key itself
    button.onpointerdown = (event) => {
      button.setPointerCapture(event.pointerId);
      this.#press(button.dataset.key);
    };
    button.onlostpointercapture = () => this.#release(button.dataset.key);
    button.oncontextmenu = (event) => event.preventDefault();  // which a long touch would open
  }

  #press(key) {
    this.#held.add(key);
    this.#onMove();
  }

  #release(...keys) {
    const released = keys.filter((key) => this.#held.delete(key));
    if (released.length) this.#onMove();
  }
}
