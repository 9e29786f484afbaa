-- The state of each clip's job. Clips of earlier formats have none.
CREATE TABLE jobs (log INTEGER PRIMARY KEY, version INTEGER NOT NULL, state BLOB NOT NULL);

-- A job's request, inline files, checkpoints and answers, each in one part or more. They count in `logs.bytes`.
CREATE TABLE job_entries (log INTEGER NOT NULL, name TEXT NOT NULL, part INTEGER NOT NULL, content BLOB NOT NULL);
CREATE UNIQUE INDEX job_entries_by_name ON job_entries (log, name, part);

-- Each job that waits has a lease, and listing the lapsed ones must not read them all.
CREATE INDEX leases_by_deadline ON leases (deadline);
