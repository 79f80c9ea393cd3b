// A row's images, and one of them enlarged over the whole window.
import { byId, element } from "../dom.js";
import { player } from "./sounds.js";

const SMALLEST_IMAGE = 220;
// Dragging an image, or its menu, would show its address, which may name its class.
export const noAddress = { draggable: false, oncontextmenu: () => false };

export const shelf = (images, name) =>
  element("div", { className: "shelf" }, ...images.map((one) => picture(one, name)));

function picture({ source, problem, remedy, sound }, name) {
  const missing = (reason) =>
    element(
      "p",
      { className: "missing" },
      element("strong", {}, sound ? "Sound not played" : "Image not shown"),
      reason,
      remedy ? element("code", {}, remedy) : "",
    );
  if (!source) return missing(problem);
  if (sound) return player(source, name, missing);
  const image = element("img", { alt: name, referrerPolicy: "no-referrer", src: source, tabIndex: 0, ...noAddress });
  image.onerror = () => image.replaceWith(missing("It could not be loaded."));
  image.onload = () => {
    const scale = SMALLEST_IMAGE / Math.max(image.naturalWidth, image.naturalHeight);
    if (scale > 1) image.height = image.naturalHeight * scale;
  };
  image.onclick = (event) => enlarge(image, event.offsetX / image.width, event.offsetY / image.height);
  image.onkeydown = (event) => event.key === "Enter" && enlarge(image, 0.5, 0.5);
  return image;
}

/** To its own size or the window's, whichever is larger, with the place that was clicked in view. */
function enlarge({ src, alt, naturalWidth, naturalHeight }, across, down) {
  const dialog = byId("enlarged");
  const scale = Math.max(1, Math.min(innerWidth / naturalWidth, innerHeight / naturalHeight));
  const [width, height] = [naturalWidth, naturalHeight].map((size) => Math.floor(size * scale));
  dialog.replaceChildren(element("img", { alt, referrerPolicy: "no-referrer", src, width, height, ...noAddress }));
  dialog.onclick = () => dialog.close();
  dialog.showModal();
  dialog.scrollTo(across * width - innerWidth / 2, down * height - innerHeight / 2);
}
