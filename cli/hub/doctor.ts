import { Refused } from "../../domain/errors.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import { LOCAL_HOST } from "../../domain/placement.ts";
import { counted } from "../../domain/text.ts";
import { findRepository } from "../repository.ts";
import type { Session } from "../session.ts";
import { hanging, lines } from "../terminal/layout.ts";
import { badge, paint } from "../terminal/paint.ts";

/** The hub's own view is the one that counts, since agents run in its environment and not in this shell's. */
async function examine(session: Session, repo: string | undefined): Promise<OutputOf<"doctor">> {
  try {
    return await session.client.call("doctor", { repo });
  } catch (error) {
    if (!(error instanceof Refused) || error.refusal.code === "invalid_request") throw error;
    session.progress(`${error.message} Checking from this shell instead.`);
    const [{ loadHubConfig }, { diagnose }] = await Promise.all([
      import("../../runtime/config/hub.ts"),
      import("../../runtime/doctor.ts"),
    ]);
    const report = await diagnose(loadHubConfig(session.envFile), repo);
    if (error.refusal.code === "hub_unreachable") return report;
    const refused = { name: "access", status: "fault" as const, detail: error.message, fix: error.refusal.hint };
    return { healthy: false, checks: [refused, ...report.checks] };
  }
}

export async function doctor(
  session: Session,
  { repo, host = LOCAL_HOST }: { repo?: string; host?: string },
): Promise<void> {
  const report =
    host === LOCAL_HOST
      ? await examine(session, findRepository(session, repo) ?? undefined)
      : await session.client.call("host_doctor", { name: host });
  session.answer(report, ({ checks }) => {
    const nameWidth = Math.max(...checks.map((check) => check.name.length));
    const count = (status: string): string => counted(checks.filter((check) => check.status === status).length, status);
    const rows = checks.map(({ name, status, detail, fix }) =>
      hanging(
        `${badge(status)}${" ".repeat("warning".length - status.length)}  ${name.padEnd(nameWidth)}  `,
        lines(detail, fix && `${paint("bold", "Fix:")} ${fix}`),
      ),
    );
    const allWell = checks.every((check) => check.status === "ok");
    return [lines(...rows), allWell ? "All is well." : `${count("fault")}, ${count("warning")}.`];
  });
  if (!report.healthy) process.exitCode = 1;
}
