CREATE TABLE sessions (
  service          TEXT NOT NULL,
  instance         TEXT NOT NULL,
  session          TEXT NOT NULL,
  version          TEXT NOT NULL,
  first_arrival_us INTEGER NOT NULL,
  last_arrival_us  INTEGER NOT NULL,
  sdk_version      TEXT NOT NULL,
  removal          TEXT NOT NULL,
  claimed_us       INTEGER,
  PRIMARY KEY (service, instance, session)
) STRICT;
CREATE INDEX sessions_by_id ON sessions (session, service);
