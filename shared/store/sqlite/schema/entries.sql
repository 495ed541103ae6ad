-- Each table of entries has these three. {T} is its name and an underscore, or nothing for search.

-- The key that a file's entries share.
CREATE TABLE {T}entry_files (
  id       INTEGER PRIMARY KEY,
  service  TEXT NOT NULL,
  instance TEXT NOT NULL,
  session  TEXT NOT NULL,
  seq      INTEGER NOT NULL,
  UNIQUE (service, instance, session, seq)
) STRICT;

CREATE TABLE {T}entries (
  id      INTEGER PRIMARY KEY,
  file    INTEGER NOT NULL REFERENCES {T}entry_files ON DELETE CASCADE,
  row     INTEGER NOT NULL,
  digest  TEXT NOT NULL,
  time_ms INTEGER NOT NULL,
  uses    TEXT NOT NULL, -- a JSON object
  UNIQUE (file, row)
) STRICT;

-- An index over the terms of entries, which keeps no text. It splits at spaces alone.
CREATE VIRTUAL TABLE {T}terms USING fts5 (
  text, content = '', contentless_delete = 1,
  tokenize = "ascii tokenchars '!""#$%&''()*+,-./:;<=>?@[\]^_`{|}~'"
);
CREATE TRIGGER {T}entries_take_terms AFTER DELETE ON {T}entries BEGIN
  DELETE FROM {T}terms WHERE rowid = old.id;
END;
