import type { Lane } from "../../domain/lane.ts";
import { ANY_HOST } from "../../domain/placement.ts";
import { hub } from "../live/hub.ts";
import { Field, showForm } from "../ui/form.tsx";

export async function showMoveLane({ lane_id, host: now }: Lane): Promise<null> {
  const others = (await hub.call("host_list", {})).filter(({ name, status }) => name !== now && status === "healthy");
  const named = others.map(({ name, running, capacity }): [string, string] => [
    name,
    `${name} (${running} of ${capacity} slots in use)`,
  ]);
  showForm({
    title: `Move ${lane_id}`,
    accept: "Move the lane",
    initial: { host: others[0]?.name ?? ANY_HOST },
    fields: (
      <>
        <p>
          It goes on from its last snapshot. If {now} is silent, whatever was done there since is refused when it
          returns.
        </p>
        <Field name="host" title="Host" choices={[...named, [ANY_HOST, "Any that has room"]]} />
      </>
    ),
    async submit({ host = ANY_HOST }) {
      await hub.call("lane_move", { lane_id, host });
      return `Moved ${lane_id} to ${host}.`;
    },
  });
  return null;
}
