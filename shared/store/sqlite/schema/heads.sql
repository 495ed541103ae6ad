CREATE TABLE heads (
  id               INTEGER PRIMARY KEY,
  service          TEXT NOT NULL,
  instance         TEXT NOT NULL,
  conversation     TEXT NOT NULL,
  version          TEXT NOT NULL,
  round            INTEGER NOT NULL,
  digest           TEXT NOT NULL,
  arrived_us       INTEGER NOT NULL,
  time_ms          INTEGER NOT NULL,
  latest_ms        INTEGER NOT NULL,
  earliest_ms      INTEGER NOT NULL,
  sessions         TEXT NOT NULL, -- a JSON array
  first_arrival_us INTEGER NOT NULL,
  last_arrival_us  INTEGER NOT NULL,
  stage            TEXT NOT NULL,
  removal          TEXT NOT NULL,
  title            TEXT NOT NULL,
  started_ms       INTEGER NOT NULL,
  talks            INTEGER NOT NULL,
  steps            INTEGER NOT NULL,
  streams          INTEGER NOT NULL,
  segments         INTEGER NOT NULL,
  unresolved       INTEGER NOT NULL,
  changes          INTEGER,
  lines_added      INTEGER,
  lines_removed    INTEGER,
  llm_calls        INTEGER,
  subagents        INTEGER,
  bash_runs        INTEGER,
  claimed_us       INTEGER,
  UNIQUE (conversation, service, instance)
) STRICT;
CREATE INDEX heads_by_time ON heads (latest_ms DESC, conversation, service, instance);

-- An index over heads.sessions.
CREATE TABLE head_sessions (
  head    INTEGER NOT NULL REFERENCES heads ON DELETE CASCADE,
  session TEXT NOT NULL,
  PRIMARY KEY (head, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX head_sessions_by_session ON head_sessions (session);
