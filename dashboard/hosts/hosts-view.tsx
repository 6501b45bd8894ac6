import type { VNode } from "preact";
import type { Host } from "../../domain/host.ts";
import { hub } from "../live/hub.ts";
import { laneMoves } from "../live/lane-changes.ts";
import { useQuery } from "../live/query.ts";
import { Loaded, Section } from "../ui/layout.tsx";
import { HostCard } from "./host-card.tsx";

export function HostsView(): VNode {
  const query = useQuery<Host[]>(() => {
    const moved = laneMoves();
    return {
      read: (signal) => hub.call("host_list", {}, signal),
      outdatedBy: (event) => event.type === "host" || moved(event),
    };
  }, []);
  return (
    <>
      <h1>Hosts</h1>
      <Loaded query={query}>
        {(hosts) => (
          <Section title="Machines that run lanes" count={hosts.length}>
            {hosts.map((host) => (
              <HostCard key={host.name} host={host} />
            ))}
            <p class="hint">
              To add one, run <code>laneward host add &lt;name&gt;</code>. It prints the command for that machine.
            </p>
          </Section>
        )}
      </Loaded>
    </>
  );
}
