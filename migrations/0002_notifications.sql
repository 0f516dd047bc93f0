ALTER TABLE projects ADD shows_badge boolean NOT NULL DEFAULT false;

-- Where a project's notifications go.
CREATE TABLE targets (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    kind text NOT NULL CHECK (kind IN ('email', 'slack', 'webhook', 'github', 'gitlab')),
    label text NOT NULL,
    -- What may be shown of the address: a host or a repository.
    place text NOT NULL DEFAULT '',
    -- These two are needed for sending, so they cannot be hashed.
    address text NOT NULL DEFAULT '',
    secret text NOT NULL DEFAULT '',
    repository text NOT NULL DEFAULT '',
    allows_private boolean NOT NULL DEFAULT false,
    is_on boolean NOT NULL DEFAULT true,
    -- Nothing is sent before this: a server is sending to it, or it asked for a pause.
    free_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON targets (project_id);

INSERT INTO targets (project_id, kind, label) SELECT id, 'email', 'Email' FROM projects;

-- The outbox, which is also the delivery log.
CREATE TABLE deliveries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    target_id bigint NOT NULL REFERENCES targets ON DELETE CASCADE,
    -- The same on every attempt and replay, so that a receiver can drop repeats.
    message_id text NOT NULL DEFAULT 'msg_' || replace(gen_random_uuid()::text, '-', ''),
    release integer,
    errand jsonb NOT NULL,
    -- Whom an email is for.
    recipient text REFERENCES users (name),
    state text NOT NULL DEFAULT 'waiting'
        CHECK (state IN ('waiting', 'delivered', 'failed', 'skipped')),
    attempts integer NOT NULL DEFAULT 0,
    -- What came of the latest attempt.
    remark text NOT NULL DEFAULT '',
    queued_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON deliveries (target_id, id);
CREATE INDEX ON deliveries (id) WHERE state = 'waiting';

-- The holds whose approvers have not been reminded yet.
CREATE TABLE reminders (
    release_id bigint PRIMARY KEY REFERENCES holds,
    due_at timestamptz NOT NULL
);
