import { PRESETS } from "../../activities/agent/presets/index.ts";
import type { Preset } from "../../activities/agent/presets/preset.ts";
import type { Agents } from "../../activities/agent/types.ts";
import { invalid, Refused } from "../../domain/errors.ts";
import type { Offer } from "../../domain/host.ts";
import type { LaneTask } from "../../domain/lane.ts";
import { checkerOf } from "../../domain/lane-state.ts";
import { ANY_HOST } from "../../domain/placement.ts";
import { asChecker, CUSTOM_READER } from "../../domain/room.ts";
import { listed } from "../../domain/text.ts";
import { AGENT_NAMES, type AgentName } from "../../domain/vocabulary.ts";

export type AgentOffer = Pick<Offer, "agent" | "agents">;

/** The agents that are installed on this machine. */
export async function agentOffer(agents: Agents): Promise<AgentOffer> {
  async function nameIfInstalled(agent: AgentName | null, access: "write" | "read"): Promise<string | null> {
    const choice = { agent, access, model: "balanced" } as const;
    try {
      return (await agents.isInstalled(choice)) ? agents.resolve(choice).name : null;
    } catch (error) {
      if (error instanceof Refused) return null;
      throw error;
    }
  }
  const names = await Promise.all([null, ...AGENT_NAMES].map((agent) => nameIfInstalled(agent, "write")));
  // Whatever reads for the default agent will do for a raw command's checker.
  if (names[0] === "custom" && (await nameIfInstalled(null, "read"))) names.push(CUSTOM_READER);
  return { agent: names[0] ?? null, agents: [...new Set(names.flatMap((name) => name ?? []))] };
}

const presetOf = (agent: string): Preset | undefined => Object.values(PRESETS).find(({ name }) => name === agent);

/** The agent that a task gets on one of these hosts. A named host's default comes before the hub's, and `any`'s after. */
export function agentAmong(
  offers: readonly AgentOffer[],
  task: LaneTask,
  hubsAgent: string | null,
): { name: string; reportsCost: boolean } {
  const theirs = offers.map(({ agent }) => agent);
  const defaults = task.host === ANY_HOST ? [hubsAgent, ...theirs] : [...theirs, hubsAgent];
  const name = task.agent ?? defaults.find((agent) => agent && offers.some(({ agents }) => agents.includes(agent)));
  const grader = name && task.checker ? asChecker(checkerOf(task)?.agent ?? name) : name;
  const needed = [...new Set([name, grader])].flatMap((agent) => agent ?? []);
  if (name && offers.some(({ agents }) => needed.every((agent) => agents.includes(agent)))) {
    if (task.effort && presetOf(name)?.takesEffort === false) {
      throw invalid("effort", `${name} has no setting for effort.`, "Remove effort, or choose another agent.");
    }
    return { name, reportsCost: needed.every((agent) => presetOf(agent)?.reportsCost) };
  }
  const what = name ? `the agent ${needed.join(" and the agent ")}` : "a default agent, or the hub's";
  const error = task.host === ANY_HOST ? `No host has ${what}.` : `Host ${task.host} does not have ${what}.`;
  const there = listed([...new Set(offers.flatMap(({ agents }) => agents))]);
  const mend = !name
    ? "Set LANEWARD_AGENT there"
    : grader === CUSTOM_READER
      ? "Set LANEWARD_AGENT_READ there"
      : "Install it there";
  const hint = `${mend} and restart the worker${there ? `, or name an agent that is there: ${there}` : ""}.`;
  throw new Refused({ code: "no_agent", field: "host", error, hint });
}
