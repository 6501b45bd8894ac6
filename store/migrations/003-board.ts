export default `
ALTER TABLE laneward.lanes ADD COLUMN card_id text, ADD COLUMN card_stage text, ADD COLUMN card_mark text;
CREATE INDEX ON laneward.lanes (card_id) WHERE card_id IS NOT NULL;

-- A deleted card keeps its row, so that no older state can bring it back.
CREATE TABLE laneward.cards (
  card_id text PRIMARY KEY,
  version bigint NOT NULL,
  deleted boolean NOT NULL,
  repo text NOT NULL,
  placed text NOT NULL,
  position double precision NOT NULL,
  overrules text[] NOT NULL,
  labels text[] NOT NULL,
  body_length integer NOT NULL,
  -- The state with only the start of its body.
  summary text NOT NULL,
  state text NOT NULL
);
CREATE INDEX ON laneward.cards (position, card_id);
CREATE INDEX ON laneward.cards (repo, position, card_id);

CREATE TABLE laneward.loops (
  loop_id text PRIMARY KEY,
  version bigint NOT NULL,
  arrival text COLLATE "C" NOT NULL,
  repo text NOT NULL,
  status text NOT NULL,
  summary text NOT NULL,
  state text NOT NULL
);
CREATE INDEX ON laneward.loops (arrival);
`;
