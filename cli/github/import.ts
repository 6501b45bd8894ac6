import { parseInput } from "../../domain/fields.ts";
import { gitHubOperations } from "../../domain/operations/github.ts";
import { counted, listed } from "../../domain/text.ts";
import { gitHubConfigOf } from "../../runtime/config/github.ts";
import { commandActor } from "../../runtime/github/actor.ts";
import { requireRepository } from "../repository.ts";
import type { Session } from "../session.ts";
import { hanging, next, table } from "../terminal/layout.ts";

const SHOWN = 20;

interface ImportFlags {
  column?: string;
  maxItems?: number;
  remote?: string;
  repo?: string;
}

export async function importCards(session: Session, label: string, flags: ImportFlags): Promise<void> {
  const { column, remote, maxItems: max_items } = flags;
  const repo = requireRepository(session, flags.repo);
  const request = parseInput(gitHubOperations.card_import.input, { repo, label, column, remote, max_items });
  const actor = commandActor(session);
  const { token, apiUrl } = gitHubConfigOf(actor.variables);
  // A token given to this command stays in it. Without one, the hub may have its own.
  const result =
    token || apiUrl
      ? await (await import("../../runtime/github/import.ts")).importIssues(actor, request)
      : await session.client.call("card_import", request);
  session.answer(result, ({ project, created, existing, more, skipped, landed, warnings }) => [
    created.length + existing + skipped.length === 0
      ? `${project} has no open issue with the label ${request.label}.`
      : `Made ${created.length > 0 ? counted(created.length, "card") : "no card"} from ${project}${existing ? `; ${counted(existing, "issue")} had one already` : ""}.`,
    created.length > 0 &&
      table(
        ["ISSUE", "CARD", "TITLE"],
        created.slice(0, SHOWN).map(({ issue, card_id, title }) => [`#${issue}`, card_id, title]),
      ),
    created.length > SHOWN && `And ${created.length - SHOWN} more.`,
    ...skipped.map(({ issue, reason }) => hanging(`Issue #${issue} is left out: `, reason)),
    ...warnings.map((warning) => hanging("Note: ", warning)),
    more && "There are more issues. Import again for them.",
    landed.length > 0 && `Merged, and now done: ${listed(landed)}.`,
    created.length > 0 && next("card list"),
  ]);
}
