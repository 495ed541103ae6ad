-- The columns after version are the call's outcome.
CREATE TABLE calls (
  service     TEXT NOT NULL,
  instance    TEXT NOT NULL,
  session     TEXT NOT NULL,
  call        TEXT NOT NULL,
  fragments   TEXT NOT NULL, -- a JSON array
  version     TEXT NOT NULL,
  time_ms     INTEGER NOT NULL,
  model       TEXT NOT NULL,
  finished    INTEGER NOT NULL,
  tokens_in   INTEGER NOT NULL,
  tokens_out  INTEGER NOT NULL,
  cache_read  INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  PRIMARY KEY (session, service, instance, call)
) STRICT;
