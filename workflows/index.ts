export { candidate } from "./candidate.ts";
export { card } from "./card.ts";
export { hostRecord } from "./host.ts";
export { deletion, lane } from "./lane.ts";
export { loop, tick } from "./loop.ts";
export { plan, revision } from "./plan.ts";
