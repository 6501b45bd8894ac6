import type { Area } from "../../domain/app/calls.ts";
import { APP_LIMITS } from "../../domain/app/limits.ts";
import type { Driver } from "./driver.ts";
import type { Picture } from "./protocol.ts";

const LONGEST_SIDE = 4000;
const PNG_WIDTH_AT = 16;
const PNG_HEIGHT_AT = 20;

/** It is scaled down until it fits the limits. */
export async function takePicture(driver: Driver, name: string, area: Area | null = null, scale = 1): Promise<Picture> {
  const sides = area ? [area.width, area.height] : [];
  let fitting = Math.min(scale, LONGEST_SIDE / Math.max(1, ...sides));
  let png = await driver.capture(area, fitting);
  while (png.length > APP_LIMITS.imageBytes) {
    fitting *= 0.9 * Math.sqrt(APP_LIMITS.imageBytes / png.length);
    png = await driver.capture(area, fitting);
  }
  const [width, height] = [png.readUInt32BE(PNG_WIDTH_AT), png.readUInt32BE(PNG_HEIGHT_AT)];
  return { name, width, height, png: png.toString("base64") };
}
