// Connections to the harness: JSON requests, and a WebSocket that reconnects.

import { connect } from "./page.js";
import { setNotice } from "./studio_stage.js";

export const RETRY_PERIOD_MS = 1000;
export const CONNECTION_LOST = "The connection to the harness is lost. Reconnecting…";
const SILENCE_TIMEOUT_MS = 10_000;  // the harness sends on each socket at least once a second
const REFUSAL_TYPES = ["error", "spectate_error"];

export class NotFound extends Error {}

export async function getJson(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(SILENCE_TIMEOUT_MS) });
  if (response.status === 404) throw new NotFound();
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

// It has a notice for as long as it is lost or refused. `onConnect` is called when the harness has admitted it.
export class ReconnectingSocket {
  #path;
  #handlers;
  #socket = null;
  #timer = 0;
  #isAdmitted = false;

  constructor(path, { onConnect, onMessage, onDisconnect }) {
    this.#path = path;
    this.#handlers = { onConnect, onMessage, onDisconnect };
  }

  open() {
    this.#socket = connect(this.#path, (message) => this.#receive(message), () => this.#retry(CONNECTION_LOST));
    this.#restartWatchdog();
  }

  close() {
    this.#discardSocket();
    setNotice(this.#path, "");
  }

  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #receive(message) {
    if (REFUSAL_TYPES.includes(message.type)) {
      this.#retry(`${message.message} Trying again…`);
      return;
    }
    this.#restartWatchdog();
    if (!this.#isAdmitted) {
      this.#isAdmitted = true;
      setNotice(this.#path, "");
      this.#handlers.onConnect();
    }
    this.#handlers.onMessage(message);
  }

  #restartWatchdog() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#retry(CONNECTION_LOST), SILENCE_TIMEOUT_MS);
  }

  #retry(notice) {
    const wasAdmitted = this.#isAdmitted;
    this.#discardSocket();
    setNotice(this.#path, notice);
    this.#timer = setTimeout(() => this.open(), RETRY_PERIOD_MS);
    if (wasAdmitted) this.#handlers.onDisconnect();
  }

  #discardSocket() {
    clearTimeout(this.#timer);
    this.#isAdmitted = false;
    if (!this.#socket) return;
    this.#socket.onmessage = null;
    this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }
}
