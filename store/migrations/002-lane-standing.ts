// A stored view is sent as it is, so each gains the new fields. It is edited as text, which is how it is kept.
export default `
ALTER TABLE laneward.lanes
  ADD COLUMN groups text[] NOT NULL DEFAULT '{}',
  ADD COLUMN parent text,
  ADD COLUMN reports text,
  ADD COLUMN archived boolean NOT NULL DEFAULT false,
  ADD COLUMN stale boolean NOT NULL DEFAULT false,
  -- In epoch milliseconds; null unless it is completed.
  ADD COLUMN completed_at bigint,
  -- In epoch milliseconds; null unless it is to be archived by itself.
  ADD COLUMN landed_at bigint;
CREATE INDEX ON laneward.lanes USING gin (groups) WITH (fastupdate = off) WHERE groups <> '{}';
CREATE INDEX ON laneward.lanes (parent) WHERE reports IS NOT NULL;
CREATE INDEX ON laneward.lanes (arrival) WHERE NOT archived;
CREATE INDEX ON laneward.lanes (completed_at) WHERE completed_at IS NOT NULL;
CREATE INDEX ON laneward.lanes (landed_at) WHERE landed_at IS NOT NULL;
CREATE INDEX ON laneward.lanes USING gin (depends_on) WITH (fastupdate = off) WHERE depends_on <> '{}';

UPDATE laneward.lanes SET view = left(view, -1)
  || ',"archived":false,"keep":false,"landed":null,"stale":false,"open_claim":false,"card_id":null,"groups":[]'
  || ',"parent":null,"unread":0,"told":0,"checked":' || (status = 'completed' AND owned_paths <> '{}') || '}';
`;
