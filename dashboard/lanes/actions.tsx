import type { VNode } from "preact";
import { conflict, Refused } from "../../domain/errors.ts";
import type { Lane } from "../../domain/lane.ts";
import { isUnfinished } from "../../domain/vocabulary.ts";
import { hub } from "../live/hub.ts";
import { allPlans } from "../live/queries.ts";
import { lanesLink } from "../route.ts";
import { type Action, ActionButton } from "../ui/action.tsx";
import { confirm } from "../ui/dialog.tsx";
import { tearDown } from "../ui/teardown.tsx";

type LaneDeed = (lane: Lane) => Promise<string | null>;

const retry: LaneDeed = async ({ lane_id }) => {
  await hub.call("lane_retry", { lane_id });
  return `Retrying ${lane_id}.`;
};

export const cancel = async ({ lane_id }: Pick<Lane, "lane_id">): Promise<string | null> => {
  const consequences = (
    <p>
      Its agent is stopped and its paths are released; lanes that depend on it are blocked. Its work so far is kept, and
      you can retry it.
    </p>
  );
  if (!(await confirm({ title: `Cancel ${lane_id}?`, consequences, accept: "Cancel the lane" }))) return null;
  await hub.call("lane_cancel", { lane_id });
  return `Cancelled ${lane_id}.`;
};

const teardown: LaneDeed = ({ lane_id, worktree_path, branch }) =>
  tearDown(
    lane_id,
    <>
      <li>
        the worktree <code>{worktree_path}</code>, with any ignored files in it
      </li>
      <li>
        the branch <code>{branch}</code>
      </li>
      <li>the lane's database, if it has one</li>
    </>,
    (discard) => hub.call("lane_teardown", { lane_id, discard }),
  );

const forget: LaneDeed = async ({ lane_id }) => {
  const consequences = <p>This deletes the lane's record and its logs, and frees its id. Its snapshots stay in git.</p>;
  if (!(await confirm({ title: `Delete ${lane_id}?`, consequences, accept: "Delete the record" }))) return null;
  await hub.call("lane_delete", { lane_id });
  location.hash = lanesLink();
  return `Deleted ${lane_id}.`;
};

const revive: LaneDeed = async ({ lane_id }) => {
  const consequences = (
    <p>
      Its workflow is reset to its last good point, and the steps after that are taken again. The worktree is kept, and
      an agent that still runs is adopted.
    </p>
  );
  if (!(await confirm({ title: `Revive ${lane_id}?`, consequences, accept: "Revive", danger: false }))) return null;
  const [result] = (await hub.call("reset_stranded", { lane_id, dry_run: false })).lanes;
  if (result?.reset) return `Revived ${lane_id}.`;
  throw new Refused(conflict(result?.refusal ?? "The lane is not stranded.", "See its history in Temporal."));
};

const archive: LaneDeed = async ({ lane_id }) => {
  await hub.call("lane_archive", { lane_id });
  return `Archived ${lane_id}. A message wakes it.`;
};

const toggleKeep: LaneDeed = async ({ lane_id, keep }) => {
  await hub.call("lane_keep", { lane_id, keep: !keep });
  return keep ? `Once it has landed, ${lane_id} will be archived.` : `Keeping ${lane_id} out of the archive.`;
};

const move: LaneDeed = async (lane) => (await import("../hosts/move.tsx")).showMoveLane(lane);

interface LaneButtonsProps {
  lane: Lane;
  action: Action;
}

function RebindButton({ lane: { lane_id, plan_id, revision, blocked }, action }: LaneButtonsProps): VNode | null {
  const plan = allPlans().data.value?.find((summary) => summary.plan_id === plan_id);
  if (!plan || plan.revision <= (revision ?? 0)) return null;
  const rebind = async (): Promise<string> => {
    await hub.call("lane_rebind", { lane_id, plan_revision_id: plan.revision_id });
    return `Bound ${lane_id} to revision ${plan.revision}.`;
  };
  return (
    <ActionButton action={action} deed={rebind} primary={blocked}>
      Rebind to revision {plan.revision}
    </ActionButton>
  );
}

/** The buttons for all that can be done to the lane as it stands. */
export function LaneButtons({ lane, action, canMove }: LaneButtonsProps & { canMove?: boolean }): VNode {
  const button = (text: string, deed: LaneDeed, primary = false): VNode => (
    <ActionButton key={text} action={action} deed={() => deed(lane)} primary={primary}>
      {text}
    </ActionButton>
  );
  const archiving = !lane.archived && !isUnfinished(lane.status) && button("Archive", archive);
  if (lane.torn_down) {
    return (
      <>
        {archiving}
        {button("Delete", forget)}
      </>
    );
  }
  if (lane.stranded) return button("Revive", revive, true);
  return (
    <>
      {lane.plan_id && lane.status !== "cancelled" && <RebindButton lane={lane} action={action} />}
      {(lane.status === "failed" || lane.status === "cancelled") && button("Retry", retry, true)}
      {lane.status === "completed" && lane.stale && button("Bring up to date", retry, true)}
      {canMove && button("Move", move)}
      {lane.status === "completed" && !lane.archived && button(lane.keep ? "Stop keeping" : "Keep", toggleKeep)}
      {archiving}
      {isUnfinished(lane.status) ? button("Cancel", cancel) : button("Tear down", teardown)}
    </>
  );
}
