import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Host } from "../../domain/host.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { Diagnosis } from "../../domain/overview.ts";
import { LOCAL_HOST } from "../../domain/placement.ts";
import { hub } from "../live/hub.ts";
import { useLanes } from "../live/queries.ts";
import { laneLink } from "../route.ts";
import { type Action, ActionButton, type Deed, useAction } from "../ui/action.tsx";
import { confirm } from "../ui/dialog.tsx";
import { Card, Disclosure } from "../ui/layout.tsx";
import { laneState, Status, TONES } from "../ui/status.tsx";
import { Fact, Prose, Sentence } from "../ui/text.tsx";
import { Ago } from "../ui/time.tsx";
import { showMoveLane } from "./move.tsx";

function Diagnoses({ checks }: { checks: Diagnosis[] }): VNode {
  return (
    <dl class="layers">
      {checks.map(({ name, status, detail, fix }) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Status state={status} text={status === "ok" ? "OK" : undefined} />
          </dd>
          <dd>
            <Sentence text={`${detail} ${fix ?? ""}`} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function LanesOn({ name, action }: { name: string; action: Action }): VNode {
  const lists = [useLanes({ status: "running" }, LIMITS.pageSize), useLanes({ status: "pending" }, LIMITS.pageSize)];
  const lanes = lists.flatMap(({ data }) => data.value?.items ?? []).filter(({ host }) => host === name);
  return (
    <ul class="panel rows">
      {lanes.map((lane) => (
        <li key={lane.lane_id} class="spread">
          <span class="titled">
            <a class="name" href={laneLink(lane.lane_id)}>
              {lane.lane_id}
            </a>
            <Status state={laneState(lane)} />
          </span>
          <ActionButton action={action} deed={() => showMoveLane(lane)}>
            Move
          </ActionButton>
        </li>
      ))}
    </ul>
  );
}

export function HostCard({ host }: { host: Host }): VNode {
  const { name, status, agents, last_seen_at } = host;
  const action = useAction();
  const [checks, setChecks] = useState<Diagnosis[]>();
  const examine: Deed = async () => {
    const report = await (name === LOCAL_HOST ? hub.call("doctor", {}) : hub.call("host_doctor", { name }));
    setChecks(report.checks);
    return `Checked ${name}.`;
  };
  const revoke: Deed = async () => {
    const consequences = <p>Its token and signing key stop working. Its lanes wait until you move them.</p>;
    if (!(await confirm({ title: `Revoke ${name}?`, consequences, accept: "Revoke the host" }))) return null;
    await hub.call("host_revoke", { name });
    return `Revoked ${name}.`;
  };
  return (
    <Card title={`Host ${name}`} tone={TONES[status]}>
      <header>
        <h3>{name}</h3>
        <Status state={status} />
        {status !== "healthy" && last_seen_at && <Ago at={last_seen_at} />}
      </header>
      <Prose text={host.reason} />
      {host.platform && (
        <dl class="facts">
          <Fact name="Slots">
            {host.running} of {host.capacity} in use
          </Fact>
          <Fact name="Queued">{host.queued}</Fact>
          <Fact name="Agents">{agents.join(", ") || "None"}</Fact>
          <Fact name="Machine">
            {host.platform} <span class="hint">Laneward {host.version}</span>
          </Fact>
        </dl>
      )}
      {host.running + host.queued > 0 && (
        <Disclosure summary="Its lanes" startsOpen={status !== "healthy"}>
          <LanesOn name={name} action={action} />
        </Disclosure>
      )}
      {checks && <Diagnoses checks={checks} />}
      {action.problem}
      <footer class="actions">
        {status === "healthy" && (
          <ActionButton action={action} deed={examine}>
            Check
          </ActionButton>
        )}
        {name !== LOCAL_HOST && status !== "revoked" && (
          <ActionButton action={action} deed={revoke}>
            Revoke
          </ActionButton>
        )}
      </footer>
    </Card>
  );
}
