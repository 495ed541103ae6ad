-- The usage ledger. The columns after version are the call's sum. This script can be repeated.
CREATE TABLE IF NOT EXISTS calls (
  key          TEXT NOT NULL UNIQUE,
  service      TEXT NOT NULL,
  call         TEXT NOT NULL,
  fragments    TEXT NOT NULL, -- a JSON array
  version      TEXT NOT NULL,
  instance     TEXT NOT NULL,
  session      TEXT NOT NULL,
  conversation TEXT NOT NULL,
  project      TEXT NOT NULL,
  time_ms      INTEGER NOT NULL,
  model        TEXT NOT NULL,
  finished     INTEGER NOT NULL,
  unknown      INTEGER NOT NULL,
  tokens_in    INTEGER NOT NULL,
  tokens_out   INTEGER NOT NULL,
  cache_read   INTEGER NOT NULL,
  cache_write  INTEGER NOT NULL,
  nanocredits  INTEGER NOT NULL,
  prompt       INTEGER NOT NULL,
  tags         TEXT NOT NULL -- a JSON array
) STRICT;
CREATE INDEX IF NOT EXISTS calls_by_session ON calls (session);
CREATE INDEX IF NOT EXISTS calls_by_conversation ON calls (conversation) WHERE conversation != '';
CREATE INDEX IF NOT EXISTS calls_by_time ON calls (time_ms);

-- An index over calls.tags.
CREATE TABLE IF NOT EXISTS call_tags (
  tag TEXT NOT NULL,
  key TEXT NOT NULL,
  PRIMARY KEY (tag, key)
) STRICT, WITHOUT ROWID;
INSERT INTO call_tags SELECT t.value, c.key FROM calls c, json_each(c.tags) t WHERE NOT EXISTS (SELECT 1 FROM call_tags);
CREATE TRIGGER IF NOT EXISTS calls_add_tags AFTER INSERT ON calls BEGIN
  INSERT INTO call_tags SELECT value, new.key FROM json_each(new.tags);
END;
CREATE TRIGGER IF NOT EXISTS calls_take_tags AFTER DELETE ON calls BEGIN
  DELETE FROM call_tags WHERE tag IN (SELECT value FROM json_each(old.tags)) AND key = old.key;
END;
