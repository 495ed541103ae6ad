-- Reads take the copies that several instances pushed of one call side by side.
CREATE INDEX IF NOT EXISTS calls_by_id ON calls (session, service, call, instance);
