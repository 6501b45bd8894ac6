export { unless } from "../../domain/unless.ts";
