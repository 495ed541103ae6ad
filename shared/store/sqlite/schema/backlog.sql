CREATE TABLE backlog (
  service   TEXT NOT NULL,
  instance  TEXT NOT NULL,
  session   TEXT NOT NULL,
  seq       INTEGER NOT NULL,
  bytes     INTEGER NOT NULL,
  queued_us INTEGER NOT NULL,
  due_us    INTEGER NOT NULL,
  attempts  INTEGER NOT NULL,
  version   TEXT NOT NULL,
  PRIMARY KEY (service, instance, session, seq)
) STRICT;
CREATE INDEX backlog_by_age ON backlog (queued_us, session, seq);
