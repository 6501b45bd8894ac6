import type { VNode } from "preact";
import type { CommandResult, Evidence } from "../../domain/evidence.ts";
import type { Lane } from "../../domain/lane.ts";
import { preciseDuration } from "../format.ts";
import { hub } from "../live/hub.ts";
import { useLaneDetail } from "../live/queries.ts";
import { Disclosure, Empty, Loaded, Scroller } from "../ui/layout.tsx";
import { Status } from "../ui/status.tsx";
import { Prose } from "../ui/text.tsx";
import { Ago } from "../ui/time.tsx";

export function CommandResults({ results, openFailures }: { results: CommandResult[]; openFailures: boolean }): VNode {
  return (
    <>
      {results.map((result) => (
        <Disclosure
          key={result.name}
          kind="panel"
          startsOpen={openFailures && result.status !== "passed"}
          summary={
            <>
              <span class="name">{result.name}</span>
              <span class="hint">{preciseDuration(result.duration_ms)}</span>
              <Status state={result.status} />
            </>
          }
        >
          <Scroller title={`Output of ${result.name}`} kind="output">
            <p class="hint">
              $ {result.command.map((word) => (/^\S+$/.test(word) ? word : JSON.stringify(word))).join(" ")}
            </p>
            <p>{result.output_tail}</p>
            <p class="hint">{result.detail}</p>
          </Scroller>
        </Disclosure>
      ))}
    </>
  );
}

export const VERDICT_NAMES = { pass: "Passed", reject: "Rejected", unreadable: "Unreadable" };

function Verdict({ grade, isNewest }: { grade: Extract<Evidence, { kind: "checker" }>; isNewest: boolean }): VNode {
  return (
    <div class="section">
      <div class="spread">
        <div class="titled">
          <h2>{isNewest ? "The checker's verdict" : "An earlier verdict"}</h2>
          <Status state={grade.verdict} text={VERDICT_NAMES[grade.verdict]} />
          <span class="hint">{grade.agent}</span>
        </div>
        <Ago at={grade.at} />
      </div>
      <div class="panel padded">
        <Prose text={grade.reasons || "It gave no reasons."} />
      </div>
    </div>
  );
}

function Report({
  report,
  isNewest,
}: {
  report: Extract<Evidence, { kind: "setup" | "checks" }>;
  isNewest: boolean;
}): VNode {
  const isSetup = report.kind === "setup";
  return (
    <div class="section">
      <div class="spread">
        <div class="titled">
          <h2>{isSetup ? "Set-up" : isNewest ? "Latest checks" : "Earlier checks"}</h2>
          <Status state={isSetup ? report.status : report.overall} />
        </div>
        <Ago at={report.at} />
      </div>
      <Prose text={isSetup ? [report.detail, ...report.notes].join("\n") : report.detail} />
      <CommandResults results={isSetup ? report.steps : report.checks} openFailures={isNewest} />
    </div>
  );
}

export function LaneChecks({ lane: { lane_id } }: { lane: Lane }): VNode {
  const query = useLaneDetail(lane_id, (signal) => hub.call("lane_evidence", { lane_id }, signal));
  return (
    <Loaded query={query}>
      {({ evidence }) => {
        const newest = evidence.find(({ kind }) => kind === "checks");
        const reports = evidence
          .filter((item) => item.kind !== "run")
          .filter((item) => item.kind !== "checks" || item.overall !== "not_configured" || item === newest);
        if (reports.length > 0) {
          return (
            <div class="stack">
              {reports.map((report, index) => {
                const key = `${report.kind} ${report.at}`;
                if (report.kind === "checker") return <Verdict key={key} grade={report} isNewest={index === 0} />;
                const isNewest = report === reports.find(({ kind }) => kind !== "checker");
                return <Report key={key} report={report} isNewest={isNewest} />;
              })}
            </div>
          );
        }
        return (
          <Empty title="No checks have run">
            <p>
              They run when the agent is done. Declare them under <code>checks.lane</code> in{" "}
              <code>.laneward/project.json</code>.
            </p>
          </Empty>
        );
      }}
    </Loaded>
  );
}
