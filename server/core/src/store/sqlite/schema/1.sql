-- `key` is never reused, so rows that wait to be purged cannot join a later log.
CREATE TABLE logs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    header TEXT NOT NULL,
    epoch TEXT NOT NULL,
    first INTEGER NOT NULL DEFAULT 1,
    -- The last seq in `segments`. The journal may hold more.
    head INTEGER NOT NULL DEFAULT 0,
    -- NULL while the log is open.
    completed INTEGER,
    -- Unix ms of the last write; NULL while the log may not expire.
    idle_since INTEGER
);
CREATE INDEX logs_by_age ON logs (idle_since);

-- Runs of one log's messages, each message followed by a line feed.
CREATE TABLE segments (log INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL, lines BLOB NOT NULL);
CREATE INDEX segments_by_seq ON segments (log, last);

-- Recent appends of all running clips, in the order of arrival.
CREATE TABLE journal (position INTEGER PRIMARY KEY, log INTEGER NOT NULL, first INTEGER NOT NULL, lines BLOB NOT NULL);

CREATE TABLE keys (log INTEGER, key TEXT, seq INTEGER NOT NULL, PRIMARY KEY (log, key)) WITHOUT ROWID;
CREATE INDEX keys_by_seq ON keys (log, seq);

CREATE TABLE states (
    log INTEGER,
    agent TEXT,
    rank INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    message BLOB NOT NULL,
    PRIMARY KEY (log, agent)
);

-- A deadline is in ms since the file was opened.
CREATE TABLE leases (lease TEXT PRIMARY KEY, deadline INTEGER NOT NULL) WITHOUT ROWID;

-- Deleted logs whose segments are still being purged.
CREATE TABLE deleted (log INTEGER PRIMARY KEY);
