CREATE TABLE rejections (
  id           INTEGER PRIMARY KEY,
  service      TEXT NOT NULL,
  instance     TEXT NOT NULL,
  file         TEXT NOT NULL,
  digest       TEXT NOT NULL,
  reason       TEXT NOT NULL,
  session      TEXT NOT NULL,
  conversation TEXT NOT NULL,
  bytes        INTEGER NOT NULL,
  detail       TEXT NOT NULL,
  arrived_us   INTEGER NOT NULL,
  UNIQUE (service, instance, file, digest, reason)
) STRICT;
CREATE INDEX rejections_by_time ON rejections (arrived_us);
