import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AppEvidence } from "../../domain/app/calls.ts";
import type { Lane } from "../../domain/lane.ts";
import { counted } from "../../domain/text.ts";
import { preciseDuration } from "../format.ts";
import { hub } from "../live/hub.ts";
import { laneMoves } from "../live/lane-changes.ts";
import { useQuery } from "../live/query.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { Disclosure, Loaded, Scroller, Section, useFirst } from "../ui/layout.tsx";
import { Status, TONES } from "../ui/status.tsx";
import { Prose } from "../ui/text.tsx";
import { Ago } from "../ui/time.tsx";
import { LaneDiff } from "./diff.tsx";

const SHOWN_AT_ONCE = 6;

type Flow = Extract<AppEvidence, { kind: "flow" }>;

function Picture({ lane_id, image }: { lane_id: string; image: Flow["screenshots"][number] }): VNode {
  const { image_id, width, height } = image;
  const name = `Screenshot${image.name ? `: ${image.name}` : ""}`;
  const [isLarge, setLarge] = useState(false);
  const query = useQuery(
    () => ({ read: (signal) => hub.call("app_image", { lane_id, image_id }, signal) }),
    [image_id],
  );
  return (
    <Loaded query={query}>
      {({ png }) => {
        const picture = <img src={`data:image/png;base64,${png}`} alt={name} width={width} height={height} />;
        return (
          <>
            <button type="button" class="shot" title="Enlarge" onClick={() => setLarge(true)}>
              {picture}
            </button>
            {isLarge && (
              <Dialog title={name} dismiss="Close" onClose={() => setLarge(false)}>
                {picture}
              </Dialog>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Lines({ title, lines }: { title: string; lines: string[] }): VNode | null {
  if (lines.length === 0) return null;
  return (
    <Disclosure summary={title}>
      <Scroller title={title} kind="output">
        <p>{lines.join("\n")}</p>
      </Scroller>
    </Disclosure>
  );
}

function FlowDetails({ flow }: { flow: Flow }): VNode {
  const { failure, steps } = flow;
  return (
    <>
      {failure && (
        <div class="notice bad">
          <strong>
            Step {failure.number}: {failure.step}
          </strong>
          <Prose text={failure.message} />
          {failure.near.length > 0 && <Prose text={`Nearby: ${failure.near.join("; ")}`} />}
        </div>
      )}
      <Disclosure
        summary={`${counted(Math.max(flow.step_count, steps.length), "step")} in ${preciseDuration(flow.duration_ms)}`}
      >
        <ol class="steps">
          {steps.map(({ number, step, status }, index) => (
            <li key={`${index} ${number}`} class={TONES[status]}>
              <span role="img" aria-label={status}>
                <Icon name={TONES[status]} />
              </span>
              <span>
                {number}. {step}
              </span>
            </li>
          ))}
        </ol>
      </Disclosure>
      <Lines title="The screen" lines={flow.screen} />
      <Lines title="Console errors" lines={flow.console} />
    </>
  );
}

function Sighting({ lane_id, seen }: { lane_id: string; seen: AppEvidence }): VNode {
  const title = seen.kind === "flow" ? `${seen.check ? "Check" : "Flow"}: ${seen.name}` : seen.title || seen.url;
  return (
    <article class="card" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {seen.kind === "flow" && <Status state={seen.passed ? "passed" : "failed"} />}
        <Ago at={seen.at} />
      </header>
      {seen.kind === "flow" && <FlowDetails flow={seen} />}
      {(seen.kind === "flow" ? seen.screenshots : [seen]).map((image) => (
        <Picture key={image.image_id} lane_id={lane_id} image={image} />
      ))}
      <p class="hint one-line">{seen.url}</p>
    </article>
  );
}

/** The diff, and beside it what was seen of the lane's app. */
export function LaneChanges({ lane }: { lane: Lane }): VNode {
  const { lane_id } = lane;
  const query = useQuery<AppEvidence[]>(() => {
    const moved = laneMoves((other) => other.lane_id === lane_id);
    return {
      read: (signal) => hub.call("app_evidence", { lane_id }, signal),
      outdatedBy: (event) => (event.type === "app_evidence" ? event.lane_id === lane_id : moved(event)),
    };
  }, [lane_id]);
  const evidence = query.data.value ?? [];
  const [shown, more] = useFirst(evidence, SHOWN_AT_ONCE);
  return (
    <div class="columns changes">
      <div>
        <LaneDiff lane={lane} />
      </div>
      {(evidence.length > 0 || query.refusal.value) && (
        <div class="side">
          <Section title="Seen in its app" count={evidence.length}>
            <Loaded query={query}>
              {() => shown.map((seen) => <Sighting key={`${seen.at} ${seen.name}`} lane_id={lane_id} seen={seen} />)}
            </Loaded>
            {more}
          </Section>
        </div>
      )}
    </div>
  );
}
