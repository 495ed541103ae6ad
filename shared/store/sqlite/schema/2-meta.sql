-- At most one row.
CREATE TABLE IF NOT EXISTS secret_rules (
  rowid   INTEGER PRIMARY KEY CHECK (rowid = 1),
  id      TEXT NOT NULL,
  file    BLOB,
  queued  INTEGER NOT NULL,
  version TEXT NOT NULL
) STRICT;
