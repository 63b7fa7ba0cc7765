// Plan review: the camera's picture of a plan or an answer, and the perceived objects, whose labels can be corrected.

import { element, make } from "./page.js";

const ANSWER_REVIEW_ID = "answer";
const BASES = { seen: "Seen. Nothing moved.", guessed: "A guess: nothing in view shows it. Nothing moved." };

export function showReply(reply) {
  element("reply").hidden = !reply;
  element("reply-question").textContent = reply?.question ?? "";
  element("reply-text").textContent = reply?.text || "Looking…";
  element("reply-basis").textContent = BASES[reply?.basis] ?? "";
}

export function showPicture({ png }) {
  const alt = "The camera's picture, with the objects in question outlined in orange, and any destination in blue";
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
export function showReview({ mission, reply, picture, objects }, mayCorrect) {
  const open = mission?.question?.kind === "awaiting_approval" || mission?.outcome === "impossible";
  const current = (section) => reply?.text ? section?.plan_id === ANSWER_REVIEW_ID : open && section?.plan_id === mission.plan_id;
  element("picture").hidden = !current(picture);
  element("objects").hidden = !(current(objects) && objects.items.length && mayCorrect);
}
