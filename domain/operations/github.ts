import * as z from "zod";
import { column, label } from "../card.ts";
import { line, repoPath } from "../fields.ts";
import { operation } from "./operation.ts";

const MOST_ISSUES = 2000;

export const gitHubOperations = {
  card_import: operation({
    method: "POST",
    path: "/board/import",
    safety: "write",
    tool: true,
    description:
      "Make a card of each open GitHub issue that has this label and no card yet, oldest first, and mark the work " +
      "of cards whose pull request has been merged as landed. It starts no lane and changes nothing on GitHub.",
    input: z.strictObject({
      repo: repoPath.describe("The absolute path of the git repository"),
      label: label.describe("With commas between several, an issue must have them all"),
      column: column.default("backlog"),
      remote: line(200).optional().describe("By default the current branch's, or origin"),
      max_items: z.int().min(1).max(MOST_ISSUES).default(MOST_ISSUES).describe("The most cards to make"),
    }),
    output: z.object({
      project: z.string().describe("The repository on GitHub, as owner/name"),
      created: z.array(z.object({ card_id: z.string(), issue: z.number(), title: z.string() })),
      existing: z.number().describe("Issues that had a card already"),
      more: z.boolean().describe("It stopped at max_items; import again for the rest"),
      skipped: z.array(z.object({ issue: z.number(), reason: z.string() })),
      landed: z.array(z.string()).describe("Cards whose pull request was found merged"),
      warnings: z.array(z.string()),
    }),
  }),
};
