// A row's sounds, and the keys that pause them and go back while the hands stay on the keyboard.
import { byId, element } from "../dom.js";

const BACK_SECONDS = 3;
let lastPlayed = null;

export function player(source, name, missing) {
  const sound = element("audio", { src: source, controls: true, ariaLabel: name, oncontextmenu: () => false });
  sound.controlsList?.add("nodownload"); // which would show its address
  sound.onerror = () => sound.replaceWith(missing("It could not be loaded."));
  sound.onplay = () => {
    if (lastPlayed !== sound) lastPlayed?.pause();
    lastPlayed = sound;
  };
  return sound;
}

export const soundInHand = () => (lastPlayed?.isConnected ? lastPlayed : byId("fields").querySelector("audio"));

// A browser may refuse to play until the page has been clicked or typed in.
export const play = () => soundInHand()?.play().catch(() => {});

export function playOrPause() {
  if (soundInHand()?.paused) play();
  else soundInHand()?.pause();
}

export function goBack() {
  if (soundInHand()) soundInHand().currentTime -= BACK_SECONDS;
  play();
}
