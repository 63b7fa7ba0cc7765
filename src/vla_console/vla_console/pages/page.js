// What every page needs. Text from outside goes in through textContent alone.

const GLANCE_MS = 400;

export const element = (id) => document.getElementById(id);

export function fill(body, rows) {
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const cell of cells) row.insertCell().append(cell);
  }
}

export function connect(path, hear, lost) {
  const socket = new WebSocket(new URL(path, location.href.replace(/^http/, "ws")));
  socket.onmessage = (event) => hear(JSON.parse(event.data));
  socket.onclose = lost;
  return socket;
}

export function download(name, value) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(value)], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

// A new element. A string among its children becomes text, never markup.
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// The second half of a double click must not press a button that has only just appeared.
export function pause(buttons) {
  for (const button of buttons) button.disabled = true;
  setTimeout(() => buttons.forEach((button) => { button.disabled = false; }), GLANCE_MS);
}
