export default `
CREATE TABLE laneward.hosts (
  name text PRIMARY KEY,
  version bigint NOT NULL,
  state text NOT NULL
);

ALTER TABLE laneward.lanes
  -- 'any' until the gate has chosen.
  ADD COLUMN host text NOT NULL DEFAULT 'local',
  ADD COLUMN placement_id bigint,
  -- The agent that its checker names, which its host needs too.
  ADD COLUMN checker text;
`;
