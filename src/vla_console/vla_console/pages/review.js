// Plan review: the camera's picture of a plan, and the perceived objects, whose labels can be corrected.

import { element, make } from "./page.js";

export function showPicture({ png }) {
  const alt = "The camera's picture, with each step's object outlined in orange and its destination in blue";
  element("picture").replaceChildren(png && make("img", { src: `data:image/png;base64,${png}`, alt }));
}

export function showObjects({ items }, correct) {
  element("object-rows").replaceChildren(...items.map(({ name, label, colours }, index) => {
    const button = make("button", { disabled: true }, "Correct");
    const oninput = () => { button.disabled = input.value === label; };
    const input = make("input", { id: `label-${index}`, value: label, autocomplete: "off", oninput });
    const onsubmit = (event) => {
      event.preventDefault();
      correct(name, input.value);
    };
    const caption = make("label", { htmlFor: input.id }, name, make("small", {}, colours.join(", ")));
    return make("form", { className: "row", onsubmit }, caption, input, button);
  }));
}

// Only what belongs to the present plan is shown, and only while nothing has moved since the picture was taken.
export function showReview({ mission, picture, objects }, mayCorrect) {
  const open = mission?.question?.kind === "awaiting_approval" || mission?.outcome === "impossible";
  const current = (section) => open && section?.plan_id === mission.plan_id;
  element("picture").hidden = !current(picture);
  element("objects").hidden = !(current(objects) && objects.items.length && mayCorrect);
}
