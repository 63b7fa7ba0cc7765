// Trials: the judge's prompt, and an earlier trial's picture over the live camera.

import { element, make, pause } from "./page.js";

const LABELS = {
  home: "Open the gripper, go home", go: "Start the trial", yes: "I have it: let go",
  success: "Success", failure: "Failure", repeat: "Run it again", quit: "End the session",
};
const PRIMARY = ["home", "go", "yes"];

export function showTrial(prompt, answer) {
  const card = element("trial"), hadFocus = document.activeElement === document.body || card.contains(document.activeElement);
  element("overlay").hidden = !prompt?.reference;
  element("trial-note-row").hidden = !prompt?.takes_note;
  // The header's Stop serves for `stop`: it goes straight to the arm.
  const buttons = (prompt?.choices ?? []).filter((choice) => choice in LABELS).map((choice) => make("button", {
    className: PRIMARY.includes(choice) ? "primary" : "",
    onclick: () => {
      buttons.forEach((button) => { button.disabled = true; });
      answer({ id: prompt.id, choice, note: element("trial-note").value });
    },
  }, LABELS[choice]));
  element("trial-choices").replaceChildren(...buttons);
  pause(buttons);
  if (!prompt) return;
  card.hidden = false;
  element("trial-title").textContent = prompt.title;
  element("trial-text").textContent = prompt.text;
  Object.assign(element("trial-note"), { value: "", maxLength: prompt.max_note });
  if (prompt.reference) element("overlay-reference").src = `data:image/jpeg;base64,${prompt.reference}`;
  // Never on a button: a key that is held down must not move the arm.
  if (hadFocus) element(prompt.takes_note ? "trial-note" : "trial-text").focus();
}

export function showOverlayCamera(jpeg) {
  element("overlay-live").src = `data:image/jpeg;base64,${jpeg}`;
}

element("overlay-share").oninput = ({ target }) => { element("overlay-reference").style.opacity = target.value; };
