-- What each user stores. `usage` is the sum of their `logs.bytes` and `uploads.bytes`.
ALTER TABLE logs ADD COLUMN owner TEXT;
ALTER TABLE logs ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
CREATE TABLE usage (owner TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;

-- The size of each uploaded part. `written` is in Unix ms.
CREATE TABLE uploads (
    owner TEXT,
    file_id TEXT,
    part INTEGER,
    bytes INTEGER NOT NULL,
    written INTEGER NOT NULL,
    PRIMARY KEY (owner, file_id, part)
) WITHOUT ROWID;
CREATE INDEX uploads_by_age ON uploads (written);

-- Filler that is deleted when the disk is full, so that clips can still end and be erased.
CREATE TABLE reserve (zeros BLOB NOT NULL);

-- Counts the logs of format 1.
UPDATE logs SET owner = header ->> 'owner' WHERE json_valid(header);
UPDATE logs SET bytes = (SELECT coalesce(sum(length(lines)), 0) FROM segments WHERE log = key) WHERE owner IS NOT NULL;
INSERT INTO usage SELECT owner, sum(bytes) FROM logs WHERE owner IS NOT NULL GROUP BY owner;
