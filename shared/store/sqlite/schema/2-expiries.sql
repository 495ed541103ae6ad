CREATE TABLE IF NOT EXISTS expiries (
  service    TEXT NOT NULL,
  format     TEXT NOT NULL,
  owner      TEXT NOT NULL,
  through    INTEGER NOT NULL,
  expired_us INTEGER NOT NULL,
  PRIMARY KEY (service, format, owner)
) STRICT, WITHOUT ROWID;
