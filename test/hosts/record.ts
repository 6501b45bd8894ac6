import { driving } from "../lanes/driving.ts";
import { scratchRepo, type TestHub, until } from "../support/index.ts";
import { startWorker } from "./worker.ts";

/** For the recorded histories: lanes that run on a host, and one that is taken from it when it has gone. */
export async function recordHosts(hub: TestHub): Promise<void> {
  const { call, create, run, wait } = driving(() => hub);
  const worker = await startWorker(hub, "studio");
  const repo = scratchRepo({ manifest: { checks: { lane: [{ name: "passes", command: ["true"] }] } } });
  await run(repo, "there", "echo x > there/a", { host: "studio" });
  await run(repo, "anywhere", "echo x > anywhere/a", { host: "any", depends_on: ["there"] });
  await call("lane_teardown", { lane_id: "anywhere", discard: true });
  const shell = "case $PWD in *-hosts/*) echo waiting; sleep 600;; esac; echo x > moved/a";
  await create(repo, "moved", shell, { host: "studio" });
  await until(async () => (await call("lane_log", { lane_id: "moved" })).includes("waiting"));
  await call("host_revoke", { name: "studio" });
  await call("lane_move", { lane_id: "moved", host: "local" });
  await wait("moved");
  await worker.stop();
}
