BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS gw_threads (
    id TEXT PRIMARY KEY,
    user TEXT,
    title TEXT NOT NULL DEFAULT '',
    updated INTEGER NOT NULL DEFAULT 0,
    turn INTEGER NOT NULL DEFAULT 0,
    last TEXT,
    ending TEXT,
    active TEXT
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS gw_threads_by_user ON gw_threads (user, updated) WHERE updated > 0;
CREATE INDEX IF NOT EXISTS gw_threads_by_age ON gw_threads (updated) WHERE updated > 0;

-- `serial` keeps the runs of one moment, and their appends, on neighbouring pages.
CREATE TABLE IF NOT EXISTS gw_runs (
    serial INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    thread TEXT NOT NULL,
    user TEXT,
    key TEXT,
    expires REAL NOT NULL,
    cancelled INTEGER NOT NULL DEFAULT 0,
    turn INTEGER NOT NULL DEFAULT 0,
    continues INTEGER NOT NULL DEFAULT 0,
    branch_at REAL NOT NULL DEFAULT 0,
    ending TEXT,
    listed_turn INTEGER  -- null while the run is active, and once it is replaced
);
CREATE INDEX IF NOT EXISTS gw_runs_by_thread ON gw_runs (thread, listed_turn);
CREATE UNIQUE INDEX IF NOT EXISTS gw_runs_by_key ON gw_runs (thread, key) WHERE key IS NOT NULL;
CREATE INDEX IF NOT EXISTS gw_runs_active ON gw_runs (user, expires) WHERE ending IS NULL;

-- Rows lie in the order of writing, so one flush of many runs touches few pages.
CREATE TABLE IF NOT EXISTS gw_appends (
    run INTEGER NOT NULL,
    last INTEGER NOT NULL,
    frames BLOB NOT NULL,
    UNIQUE (run, last)
);

CREATE TABLE IF NOT EXISTS gw_notes (
    thread TEXT NOT NULL,
    run INTEGER NOT NULL,
    last INTEGER NOT NULL,
    notes BLOB NOT NULL,
    PRIMARY KEY (thread, run, last)
) WITHOUT ROWID;

COMMIT;
