import type { VNode } from "preact";
import { showStartLoop } from "../loops/forms.tsx";
import { type BoardFilter, boardLink } from "../route.ts";
import { useAction } from "../ui/action.tsx";
import { Filter, repoOptions } from "../ui/filter.tsx";
import { Empty, Loaded, Problem } from "../ui/layout.tsx";
import { Columns } from "./columns.tsx";
import { knownRepos, showImport, showNewCard } from "./forms.tsx";
import { useBoard } from "./use-board.ts";

export function BoardView({ filter }: { filter: BoardFilter }): VNode {
  const live = useBoard(filter);
  const action = useAction();
  const { board } = live;
  const labels = [...new Set(board?.cards.flatMap((card) => card.labels))].sort();
  const nothing = Object.values(filter).some(Boolean) ? (
    <Empty title="No card matches">
      <a href={boardLink()}>Show all cards</a>
    </Empty>
  ) : (
    <Empty title="No cards yet">
      <p>
        A card is a task for an agent. Started, it moves to review when its work passes the checks, and to done when
        that lands. Add one, or import issues from GitHub.
      </p>
    </Empty>
  );
  return (
    <>
      <div class="page-head tools">
        <h1>Board</h1>
        <div class="filters">
          <Filter
            title="Repository"
            chosen={filter.repo}
            options={repoOptions(knownRepos(board?.cards))}
            link={(repo) => boardLink({ ...filter, repo })}
          />
          <Filter
            title="Label"
            chosen={filter.label}
            options={labels.map((name) => [name, name])}
            link={(label) => boardLink({ ...filter, label })}
          />
        </div>
        <div class="actions">
          <button type="button" class="button" onClick={() => showImport(filter)}>
            Import
          </button>
          <button type="button" class="button" onClick={() => showStartLoop(filter)}>
            Start a loop
          </button>
          <button type="button" class="button primary" onClick={() => showNewCard(filter)}>
            New card
          </button>
        </div>
      </div>
      <div class="pinned">
        {action.problem}
        {live.refusal && <Problem refusal={live.refusal} />}
      </div>
      <Loaded query={live.query}>
        {() => (board?.cards.length ? <Columns board={board} live={live} run={action.run} /> : nothing)}
      </Loaded>
    </>
  );
}
