-- What a list shows of each clip besides its log. `tags` is a JSON array, and `created_at` is in Unix ms.
CREATE TABLE listed (
    log INTEGER PRIMARY KEY,
    created_at INTEGER NOT NULL,
    tags TEXT NOT NULL DEFAULT '[]',
    stage INTEGER NOT NULL DEFAULT 0,
    percent INTEGER NOT NULL DEFAULT 0,
    question_seq INTEGER NOT NULL DEFAULT 0
);

-- Each clip under each of its tags, and under the empty tag. Without logins the owner is empty. A later log has a higher key.
CREATE TABLE lists (owner TEXT, tag TEXT, log INTEGER, PRIMARY KEY (owner, tag, log)) WITHOUT ROWID;

CREATE INDEX logs_by_owner ON logs (owner) WHERE owner IS NOT NULL;

-- Lists the clips of earlier formats, each at the time of its handshake.
INSERT INTO listed (log, created_at)
SELECT key, coalesce(iif(json_valid(handshake), handshake ->> 'timestamp', NULL), idle_since, 0) FROM (
    SELECT key, idle_since, (
        SELECT CAST(substr(lines, 1, instr(lines, x'0a')) AS TEXT) FROM segments WHERE log = logs.key ORDER BY last LIMIT 1
    ) AS handshake
    FROM logs WHERE iif(json_valid(header), header ->> 'fingerprint', NULL) IS NOT NULL
);
INSERT INTO lists SELECT coalesce(owner, ''), '', key FROM listed JOIN logs ON key = log;
