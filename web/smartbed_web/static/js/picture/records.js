/** The forms in which pictures arrive: binary when live, and else base64. */

/** @typedef {import("../types.js").Picture} Picture */

const decoder = new TextDecoder();

/** @param {string} base64 */
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

/**
 * Each record holds the id's length, the id, columns, rows, the full-scale value and the levels.
 * @param {ArrayBuffer} buffer
 * @returns {Generator<[string, Picture]>} a bed's id and its picture
 */
export function* readPictures(buffer) {
  const view = new DataView(buffer);
  for (let at = 0; at < buffer.byteLength; ) {
    const idLength = view.getUint8(at);
    const id = decoder.decode(new Uint8Array(buffer, at + 1, idLength));
    at += 1 + idLength;
    const [columns, rows] = [view.getUint8(at), view.getUint8(at + 1)];
    const peak = view.getFloat32(at + 2, true);
    const levels = new Uint8Array(buffer, at + 6, columns * rows);
    at += 6 + levels.length;
    yield [id, { columns, rows, peak, levels }];
  }
}
