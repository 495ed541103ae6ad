-- Data files (format 'sd', owned by a session) and rounds ('sf', by a conversation).
CREATE TABLE files (
  id              INTEGER PRIMARY KEY,
  service         TEXT NOT NULL,
  instance        TEXT NOT NULL,
  format          TEXT NOT NULL,
  owner           TEXT NOT NULL,
  number          INTEGER NOT NULL,
  digest          TEXT NOT NULL,
  session         TEXT NOT NULL,
  conversation    TEXT NOT NULL,
  name            TEXT NOT NULL,
  bytes           INTEGER NOT NULL,
  lines           INTEGER NOT NULL,
  time_ms         INTEGER NOT NULL,
  arrived_us      INTEGER NOT NULL,
  through_seq     INTEGER NOT NULL,
  kind            TEXT NOT NULL,
  path            TEXT NOT NULL,
  format_version  TEXT NOT NULL,
  stream          TEXT NOT NULL,
  run             TEXT NOT NULL,
  from_time_ms    INTEGER NOT NULL,
  through_time_ms INTEGER NOT NULL,
  title           TEXT NOT NULL,
  started_ms      INTEGER NOT NULL,
  talks           INTEGER NOT NULL,
  steps           INTEGER NOT NULL,
  streams         INTEGER NOT NULL,
  segments        INTEGER NOT NULL,
  unresolved      INTEGER NOT NULL,
  changes         INTEGER,
  lines_added     INTEGER,
  lines_removed   INTEGER,
  llm_calls       INTEGER,
  subagents       INTEGER,
  bash_runs       INTEGER,
  UNIQUE (service, format, owner, number, instance, digest)
) STRICT;
CREATE INDEX files_by_sender ON files (service, instance, format, time_ms, bytes);

-- Apart from files, so that reading metadata touches no page of a body.
CREATE TABLE bodies (
  file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
  body BLOB NOT NULL
) STRICT;
