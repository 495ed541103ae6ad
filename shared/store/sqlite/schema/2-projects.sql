CREATE TABLE IF NOT EXISTS projects (
  service  TEXT NOT NULL,
  instance TEXT NOT NULL,
  session  TEXT NOT NULL,
  project  TEXT NOT NULL,
  clues    TEXT NOT NULL, -- a JSON array
  version  TEXT NOT NULL,
  PRIMARY KEY (session, service, instance)
) STRICT;
CREATE INDEX IF NOT EXISTS projects_by_name ON projects (project, service, instance, session);
