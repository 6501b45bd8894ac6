import type * as z from "zod";
import { appOperations } from "./apps.ts";
import { boardOperations } from "./board.ts";
import { gitHubOperations } from "./github.ts";
import { hostOperations } from "./hosts.ts";
import { hubOperations } from "./hub.ts";
import { laneOperations } from "./lanes.ts";
import { messageOperations } from "./messages.ts";
import { planOperations } from "./plans.ts";

export const operations = {
  ...hubOperations,
  ...hostOperations,
  ...laneOperations,
  ...messageOperations,
  ...appOperations,
  ...planOperations,
  ...boardOperations,
  ...gitHubOperations,
};

type Operations = typeof operations;
export type OperationName = keyof Operations;
export type TextOperationName = {
  [Name in OperationName]: Operations[Name] extends { reply: "text" } ? Name : never;
}[OperationName];
export type ToolName = {
  [Name in OperationName]: Operations[Name] extends { tool: true } ? Name : never;
}[OperationName];

/** What a caller sends. */
export type InputOf<Name extends OperationName> = z.input<Operations[Name]["input"]>;
/** The same after parsing, with defaults filled in. */
export type RequestOf<Name extends OperationName> = z.output<Operations[Name]["input"]>;
export type OutputOf<Name extends OperationName> = z.output<Operations[Name]["output"]>;
