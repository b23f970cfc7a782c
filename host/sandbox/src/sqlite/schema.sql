-- Format 2. Times are milliseconds since 1970.

-- Immutable, and named by the BLAKE3 hash of their bytes. `data` is NULL for one kept as a file.
-- Writing one again gives it a new id, which tells the collector that it is in use.
CREATE TABLE objects (
    id   INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    data BLOB
) STRICT;

-- Ids are never used again, so a stale handle or lock can't reach a successor of the same name.
CREATE TABLE sandboxes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant      TEXT NOT NULL,
    name        TEXT NOT NULL,
    project     TEXT NOT NULL,
    env         TEXT NOT NULL,  -- a JSON object
    mount_dir   TEXT,           -- with symlinks resolved
    mount_alias TEXT,           -- as it was given
    mount_mode  TEXT,           -- held | rw | ro, as it was made
    used_at     INTEGER NOT NULL, -- up to an hour behind
    retention   TEXT,           -- a JSON object; NULL for a sandbox of format 1, until a config sets one
    ownership   TEXT,           -- a JSON object; NULL if the sandbox belongs to the whole tenant
    UNIQUE (tenant, name)
) STRICT;

-- A sandbox's head is its highest number, so inserting the next one is a compare-and-swap.
CREATE TABLE revisions (
    sandbox   INTEGER NOT NULL,
    number    INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    action    TEXT NOT NULL,    -- a tool's name, or what else made the revision
    arguments TEXT NOT NULL,    -- in brief
    head      BLOB NOT NULL,    -- the sandbox's own content
    journal   BLOB,             -- what the revision replaced and wrote in the host's directory
    pinned    INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (sandbox, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX revisions_with_journal ON revisions (sandbox, number) WHERE journal IS NOT NULL;

-- One row. `dropped` counts the revisions removed since objects were last collected.
CREATE TABLE tidying (
    due_at  INTEGER NOT NULL,
    dropped INTEGER NOT NULL
) STRICT;
INSERT INTO tidying VALUES ((unixepoch() + 600) * 1000, 0);

-- Every write takes a new rowid, so rowids give the order of writing.
CREATE TABLE store (
    tenant     TEXT NOT NULL,
    project    TEXT NOT NULL,
    store      TEXT NOT NULL,
    key        TEXT NOT NULL,
    version    TEXT NOT NULL,
    task_id    TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    value      TEXT NOT NULL,
    UNIQUE (tenant, project, store, key)
) STRICT;
CREATE INDEX store_by_age ON store (tenant, project, store, updated_at);

-- So that keeping a store within `max_entries` need not count it.
CREATE TABLE store_sizes (
    tenant  TEXT NOT NULL,
    project TEXT NOT NULL,
    store   TEXT NOT NULL,
    entries INTEGER NOT NULL,
    PRIMARY KEY (tenant, project, store)
) STRICT, WITHOUT ROWID;

-- The stores that a backend keeps for a tenant other than `local`, for its export and removal.
CREATE TABLE backend_stores (
    tenant  TEXT NOT NULL,
    project TEXT NOT NULL,
    store   TEXT NOT NULL,
    PRIMARY KEY (tenant, project, store)
) STRICT, WITHOUT ROWID;

-- A row is there before its file and goes after it. `bytes` is NULL unless the file is whole.
CREATE TABLE spills (
    name       TEXT NOT NULL UNIQUE,
    tenant     TEXT NOT NULL,
    bytes      INTEGER,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX spills_by_expiry ON spills (expires_at);
CREATE INDEX spills_by_tenant ON spills (tenant) WHERE bytes IS NOT NULL;

CREATE TABLE spill_usage (
    tenant TEXT PRIMARY KEY,
    bytes  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- `outcome` is NULL for a call that has started to use the network and not finished.
CREATE TABLE named_calls (
    tenant     TEXT NOT NULL,
    name       TEXT NOT NULL,
    request    BLOB NOT NULL,   -- a hash of the sandbox, tool and arguments
    attempt    INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    outcome    BLOB,
    UNIQUE (tenant, name)
) STRICT;
CREATE INDEX named_calls_by_expiry ON named_calls (expires_at);

-- The threads of agent sessions. Inserting the next entry is a compare-and-swap.
CREATE TABLE threads (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    name   TEXT NOT NULL,
    UNIQUE (tenant, name)
) STRICT;
CREATE INDEX threads_by_age ON threads (tenant, id);

CREATE TABLE thread_entries (
    thread INTEGER NOT NULL,
    number INTEGER NOT NULL,
    entry  TEXT NOT NULL,       -- JSON, whose format the first entry names
    PRIMARY KEY (thread, number)
) STRICT, WITHOUT ROWID;

-- Every tenant but `local`, from when it is added or first makes something. Ids are never used
-- again, so what a process has yet to count can't go to a successor of the same name.
CREATE TABLE tenants (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    name          TEXT NOT NULL UNIQUE,
    terms         TEXT NOT NULL DEFAULT '{}',  -- JSON: its grants and its own connections
    is_leaving    INTEGER NOT NULL DEFAULT 0,
    calls         INTEGER NOT NULL DEFAULT 0,
    bytes_in      INTEGER NOT NULL DEFAULT 0,
    bytes_out     INTEGER NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Inserting a name here adds its tenant if that is new, and fails if it is leaving.
CREATE VIEW arrivals AS SELECT name FROM tenants;
CREATE TRIGGER arrival INSTEAD OF INSERT ON arrivals WHEN NEW.name <> 'local' AND NEW.name NOT LIKE '%/%' BEGIN
    SELECT raise(ABORT, 'the tenant is being removed') FROM tenants WHERE name = NEW.name AND is_leaving;
    INSERT INTO tenants (name) SELECT NEW.name WHERE NOT EXISTS (SELECT 1 FROM tenants WHERE name = NEW.name);
END;
CREATE TRIGGER first_backend_store AFTER INSERT ON backend_stores BEGIN INSERT INTO arrivals VALUES (NEW.tenant); END;
CREATE TRIGGER first_sandbox AFTER INSERT ON sandboxes BEGIN INSERT INTO arrivals VALUES (NEW.tenant); END;
CREATE TRIGGER first_store AFTER INSERT ON store_sizes BEGIN INSERT INTO arrivals VALUES (NEW.tenant); END;
CREATE TRIGGER first_thread AFTER INSERT ON threads BEGIN INSERT INTO arrivals VALUES (NEW.tenant); END;

CREATE TABLE tokens (
    digest     TEXT PRIMARY KEY,  -- SHA-256, in hex
    id         TEXT NOT NULL,
    tenant     TEXT NOT NULL,
    member     TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    user       TEXT,
    UNIQUE (tenant, id)
) STRICT, WITHOUT ROWID;

-- The owners of things that have no row of their own, such as projects.
CREATE TABLE owners (
    tenant    TEXT NOT NULL,
    key       TEXT NOT NULL,
    ownership TEXT NOT NULL,  -- a JSON object
    PRIMARY KEY (tenant, key)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER first_owner AFTER INSERT ON owners BEGIN INSERT INTO arrivals VALUES (NEW.tenant); END;
