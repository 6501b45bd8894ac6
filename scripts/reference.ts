// Writes docs/api.md from the operations table. Run it with `npx tsx scripts/reference.ts`.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { ERROR_STATUS, type ErrorCode } from "../domain/errors.ts";
import { commandResultSchema, evidenceSchema } from "../domain/evidence.ts";
import { decisionSchema, gateSchema, laneSchema, laneTaskSchema, questionSchema } from "../domain/lane.ts";
import { LIMITS } from "../domain/limits.ts";
import { hubOperations } from "../domain/operations/hub.ts";
import { laneOperations } from "../domain/operations/lanes.ts";
import { type Operation, pathFields } from "../domain/operations/operation.ts";
import { planOperations } from "../domain/operations/plans.ts";
import { diagnosisSchema, pendingSchema } from "../domain/overview.ts";
import { candidateSchema, findingSchema, planSummarySchema, revisionSchema } from "../domain/plan.ts";

type Schema = z.core.JSONSchema.JSONSchema;

export const REFERENCE_PATH = fileURLToPath(new URL("../docs/api.md", import.meta.url));

const SECTIONS: Record<string, Record<string, Operation>> = {
  Hub: hubOperations,
  Lanes: laneOperations,
  Plans: planOperations,
};

/** Shapes that several operations share. Each is described once, and linked to. */
const RECORDS: Record<string, z.ZodType> = {
  Lane: laneSchema,
  Task: laneTaskSchema,
  Question: questionSchema,
  Decision: decisionSchema,
  Gate: gateSchema,
  Evidence: evidenceSchema,
  CommandResult: commandResultSchema,
  Needs: pendingSchema,
  PlanSummary: planSummarySchema,
  Revision: revisionSchema,
  Candidate: candidateSchema,
  Layer: candidateSchema.shape.layers.shape.reader,
  Finding: findingSchema,
  Diagnosis: diagnosisSchema,
};

const ERRORS: Record<ErrorCode, string> = {
  invalid_request: "A field is missing, unknown or wrong; `field` names it",
  invalid_config: "A setting of the hub does not allow the request",
  no_agent: "No agent is declared",
  unauthorized: "The token is missing or wrong",
  forbidden: "A foreign `Host` or `Origin`, or a lane's token used on a route that is not open to it",
  not_found: "There is no such lane, plan, approval, finding or route",
  conflict: "The request does not fit the present state, or reuses an id with other content",
  path_conflict: "An unfinished lane holds an overlapping path; `conflicting_lane_id` names it",
  dependency_cycle: "Lanes would wait for each other",
  already_answered: "Another answer came first",
  unlanded_work: "A teardown would remove work that is not in the base",
  stranded: "The lane's workflow has stopped; see `reset_stranded`",
  too_large: "The request is over one of the [limits](#limits)",
  internal: "A fault in the hub; its log has the cause",
  unavailable: "Temporal or Postgres cannot be reached; repeat the request later",
  hub_unreachable: "Never sent by the hub: the CLI and the MCP server report it when the hub does not answer",
};

const code = (text: unknown): string => `\`${typeof text === "string" ? text : JSON.stringify(text)}\``;
const link = (name: string, label = name): string => `[${label}](#${name.toLowerCase()})`;
const count = (amount: number): string => amount.toLocaleString("en-US");
const kib = (bytes: number): string => `${count(bytes / 1024)} KiB`;

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(headings), `|${"---|".repeat(headings.length)}`, ...rows.map(line)].join("\n");
}

// The input form shows which fields have defaults, and is the same as the output form for all that the hub returns.
const jsonSchema = (schema: z.ZodType): Schema => z.toJSONSchema(schema, { io: "input" });
const variantsOf = (schema: Schema): Schema[] | undefined => schema.anyOf ?? schema.oneOf;
const fieldsOf = (schema: Schema): [string, Schema][] => Object.entries(schema.properties ?? {}) as [string, Schema][];
const signature = (schema: Schema): string =>
  (variantsOf(schema) ?? [schema]).map((each) => fieldsOf(each).map(([name]) => name)).join(";");

const RECORD_NAMES = new Map(Object.entries(RECORDS).map(([name, schema]) => [signature(jsonSchema(schema)), name]));

function typeOf(schema: Schema): string {
  const record = RECORD_NAMES.get(signature(schema));
  if (record) return link(record);
  const variants = variantsOf(schema);
  if (variants) return variants.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.map(code).join(", ");
  if (schema.const !== undefined) return code(schema.const);
  if (schema.type === "array") return `list of ${typeOf(schema.items as Schema)}`;
  if (schema.properties) return objectType(schema);
  if (schema.propertyNames)
    return `${typeOf(schema.additionalProperties as Schema)} by ${typeOf(schema.propertyNames as Schema)}`;
  return [schema.type ?? "any JSON"].flat().join(" or ");
}

/** A shape that extends a record is shown as that record and its further fields. */
function objectType(schema: Schema): string {
  const own = signature(schema);
  const [inherited = "", base] = [...RECORD_NAMES].findLast(([fields]) => own.startsWith(`${fields},`)) ?? [];
  const further = fieldsOf(schema).slice(base ? inherited.split(",").length : 0);
  const shown = further.map(([name, field]) => {
    const type = typeOf(field);
    return /^(string|number|integer|boolean)( or null)?$/.test(type) ? code(name) : `${code(name)}: ${type}`;
  });
  return `${base ? `${link(base)} with ` : ""}{ ${shown.join("; ")} }`;
}

function fieldTable(schema: Schema, fields = fieldsOf(schema)): string {
  const rows = fields.map(([name, field]) => {
    const optional = schema.required?.includes(name) ? "" : "Optional.";
    const presence = field.default === undefined ? optional : `Default ${code(field.default)}.`;
    return [
      code(name),
      typeOf(field),
      [field.description && `${field.description}.`, presence].filter(Boolean).join(" "),
    ];
  });
  return table(["Field", "Type", "Notes"], rows);
}

function operationSection(name: string, operation: Operation): string {
  const { method, path, description, reply, creates, openTo } = operation;
  const input = jsonSchema(operation.input);
  const fields = fieldsOf(input).filter(([field]) => !pathFields(path).includes(field));
  const access = { anyone: " It needs no token.", own_lane: " The lane's own token may call it.", none: "" }[
    openTo ?? "none"
  ];
  const output = reply === "text" ? "streamed text" : typeOf(jsonSchema(operation.output));
  return [
    `### ${name}`,
    `${code(`${method} ${path}`)}: ${description}${access}`,
    ...(fields.length > 0 ? [fieldTable(input, fields)] : []),
    `Reply${creates ? " (201 if it made something)" : ""}: ${output}${reply === "page" ? `, ${link("paging", "paged")}` : ""}.`,
  ].join("\n\n");
}

function recordSection(name: string, record: z.ZodType): string {
  const schema = jsonSchema(record);
  return [`### ${name}`, ...(variantsOf(schema) ?? [schema]).map((variant) => fieldTable(variant))].join("\n\n");
}

const GUIDE = `<!-- Written by scripts/reference.ts. Change that or domain/operations, then run it. -->

# HTTP API

The hub listens on loopback, at \`http://127.0.0.1:8787\` by default. The [command line](cli.md), the
[MCP server](mcp.md) and the dashboard are all clients of this API, and \`GET /openapi.json\` describes it to programs.

\`\`\`sh
curl -H "Authorization: Bearer $(cat ~/.local/state/laneward/token)" -H 'Content-Type: application/json' \\
  -d '{"lane_id": "links", "repo": "/home/me/shop", "brief": "Mend the links.", "owned_paths": ["docs"]}' \\
  http://127.0.0.1:8787/lanes
\`\`\`

Fields named in a route travel in its path. The rest go in the query of a \`GET\`, or the JSON body of a \`POST\`. An
unknown field is refused. A 2xx reply to a write means that Temporal has recorded it, and the next read shows it.

## Authentication

Every route but \`/health\` needs \`Authorization: Bearer <token>\`. The token is \`LANEWARD_TOKEN\`, or else the file
\`token\` in \`LANEWARD_HOME\`. A browser trades it for a cookie at \`GET /?token=\`, which \`laneward open\` does for you.
A request with a foreign \`Host\` or \`Origin\` is refused. See [security](security.md).

## Errors

An error is \`{ "error", "code", "hint" }\`: the cause, a stable name for it, and the next step.

${table(
  ["Code", "Status", "Meaning"],
  Object.entries(ERRORS).map(([name, meaning]) => [code(name), String(ERROR_STATUS[name as ErrorCode]), meaning]),
)}

## Paging

A list is an array, newest first. \`limit\` sets its length, and \`after\` is the id of the last item that you have.
While there may be more, the reply has a \`Link\` header with \`rel="next"\`.

## Events

\`GET /events\` is a stream of server-sent events. Each has an \`id\`; send the last one as \`Last-Event-ID\` to resume.

${table(
  ["`data`", "Meaning"],
  [
    ['`{ "type": "lane", "lane" }`', `A lane changed; this is the whole ${link("Lane")}`],
    ['`{ "type": "lane_deleted", "lane_id" }`', "A lane was deleted"],
    ['`{ "type": "plan", "plan_id" }`', "A plan, its candidate or its findings changed; read them again"],
    ['`{ "type": "resync" }`', "Events were missed, as after a restart; read again all that you show"],
  ],
)}

## Limits

${table(
  ["What", "At most"],
  [
    ["A request's body", kib(LIMITS.bodyBytes)],
    ["A brief", kib(LIMITS.briefBytes)],
    ["A plan's content", `${kib(LIMITS.planBytes)}, nested ${LIMITS.planDepth} deep`],
    ["Lanes in a plan; its revisions", `${count(LIMITS.planLanes)}; ${count(LIMITS.planRevisions)}`],
    ["A lane's owned paths; the length of one", `${count(LIMITS.ownedPaths)}; ${LIMITS.pathLength} characters`],
    ["A lane's dependencies", count(LIMITS.dependencies)],
    ["`fix_rounds`", count(LIMITS.fixRounds)],
    ["A decision; all of one lane's", `${count(LIMITS.decisionLength)} characters; ${kib(LIMITS.decisionsBytes)}`],
    ["`limit`", count(LIMITS.pageSize)],
    ["`timeout_ms` or `wait_ms` of a wait", count(LIMITS.waitMs)],
  ],
)}`;

export function renderReference(): string {
  const index = Object.values(SECTIONS)
    .flatMap((section) => Object.entries(section))
    .map(([name, { method, path, safety, tool }]) => [
      link(name),
      code(`${method} ${path}`),
      safety,
      tool ? "yes" : "",
    ]);
  const parts = [
    GUIDE,
    "## Operations",
    table(["Operation", "Route", "Kind", "MCP tool"], index),
    ...Object.entries(SECTIONS).flatMap(([title, section]) => [
      `## ${title}`,
      ...Object.entries(section).map(([name, operation]) => operationSection(name, operation)),
    ]),
    "## Records",
    ...Object.entries(RECORDS).map(([name, record]) => recordSection(name, record)),
  ];
  return `${parts.join("\n\n")}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(REFERENCE_PATH, renderReference());
