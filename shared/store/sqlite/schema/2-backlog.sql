-- Indexers of format 1 take any task whose due_us has passed, and would finish it
-- without filling later tables. With due_us kept 2^62 ahead they find none, while
-- their pushes still add tasks.
UPDATE backlog SET due_us = due_us + (1 << 62);
CREATE TRIGGER backlog_shifts_due AFTER INSERT ON backlog BEGIN
  UPDATE backlog SET due_us = due_us + (1 << 62) WHERE rowid = new.rowid;
END;
ALTER TABLE backlog ADD COLUMN strikes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE backlog ADD COLUMN set_aside TEXT NOT NULL DEFAULT '';
