-- People

CREATE TABLE users (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL CONSTRAINT user_name_taken UNIQUE,
    email text CONSTRAINT email_taken UNIQUE,
    password_hash text,
    is_admin boolean NOT NULL,
    is_disabled boolean NOT NULL DEFAULT false,
    -- A session is valid only while it carries this number.
    session_epoch integer NOT NULL DEFAULT 0
);

-- One-time links that create the first admin.
CREATE TABLE setup_links (hash text PRIMARY KEY);

CREATE TABLE sign_in_attempts (
    key text PRIMARY KEY,
    attempts integer NOT NULL,
    resets_at timestamptz NOT NULL
);

CREATE TABLE projects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL CONSTRAINT project_name_taken UNIQUE,
    is_sample boolean NOT NULL DEFAULT false
);

CREATE TABLE members (
    project_id bigint REFERENCES projects,
    user_id bigint REFERENCES users,
    role text NOT NULL CHECK (role IN ('viewer', 'submitter', 'approver', 'owner')),
    PRIMARY KEY (project_id, user_id)
);

CREATE TABLE tokens (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    -- Null for a project's CI token.
    user_id bigint REFERENCES users,
    label text NOT NULL,
    hash text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    revoked_at timestamptz
);

CREATE TABLE policies (
    project_id bigint REFERENCES projects,
    version integer,
    text text NOT NULL,
    signed_by text NOT NULL,
    signed_at timestamptz NOT NULL,
    PRIMARY KEY (project_id, version)
);

-- Runs. Every bytea is zstd, so PostgreSQL need not try to compress it again.

CREATE TABLE runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- JSON: every trial's labels and outcome.
    trials bytea NOT NULL,
    trial_count bigint NOT NULL,
    -- JSON: how the submitter asked for the files to be read.
    options text NOT NULL,
    -- Set once its artifacts and evidence have been dropped.
    pruned_at timestamptz
);

CREATE TABLE artifacts (
    run_id bigint REFERENCES runs,
    position integer,
    name text NOT NULL,
    condition text CHECK (condition IN ('unguarded', 'adaptive')),
    size bigint NOT NULL,
    sha256 text NOT NULL,
    PRIMARY KEY (run_id, position)
);

CREATE TABLE artifact_blocks (
    run_id bigint,
    position integer,
    start bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (run_id, position, start),
    FOREIGN KEY (run_id, position) REFERENCES artifacts
);

-- JSON Lines: the transcripts of consecutive trials, from the trial at `start`.
CREATE TABLE evidence_blocks (
    run_id bigint REFERENCES runs,
    start bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (run_id, start)
);

ALTER TABLE runs ALTER trials SET STORAGE EXTERNAL;
ALTER TABLE artifact_blocks ALTER bytes SET STORAGE EXTERNAL;
ALTER TABLE evidence_blocks ALTER bytes SET STORAGE EXTERNAL;

-- Releases

CREATE TABLE releases (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    number integer NOT NULL,
    build text NOT NULL,
    branch text NOT NULL,
    -- The number of this build's first release on this branch, by which builds are ordered.
    build_order integer NOT NULL,
    pull_request integer,
    run_id bigint NOT NULL REFERENCES runs,
    -- Of the files and options, to recognise a repeat.
    input_digest text NOT NULL,
    policy_version integer NOT NULL,
    baseline integer,
    submitted_by text NOT NULL,
    author text,
    submitted_at timestamptz NOT NULL,
    verdict text NOT NULL CHECK (verdict IN ('pass', 'hold', 'block')),
    stopped_by text[] NOT NULL,
    status text NOT NULL,
    -- Set while the status is passed or approved.
    accepted_at timestamptz,
    superseded_by integer,
    UNIQUE (project_id, number),
    FOREIGN KEY (project_id, policy_version) REFERENCES policies,
    FOREIGN KEY (project_id, baseline) REFERENCES releases (project_id, number),
    CHECK ((accepted_at IS NOT NULL) = (status IN ('passed', 'approved'))),
    CHECK (CASE verdict
        WHEN 'pass' THEN status IN ('passed', 'revoked')
        WHEN 'block' THEN status = 'blocked'
        ELSE status IN ('held', 'approved', 'rejected', 'expired', 'superseded', 'revoked')
    END)
);
CREATE INDEX ON releases (project_id, build, number);
CREATE INDEX ON releases (project_id, branch, number);
CREATE INDEX ON releases (project_id, branch, build_order, number) WHERE accepted_at IS NOT NULL;
CREATE INDEX ON releases (project_id) WHERE status = 'held';

-- JSON, as text so that it keeps its bytes.
CREATE TABLE reports (
    release_id bigint PRIMARY KEY REFERENCES releases,
    report text NOT NULL,
    -- What the gate knew of earlier releases.
    history text NOT NULL
);

CREATE TABLE class_results (
    release_id bigint REFERENCES releases,
    class text,
    verdict text NOT NULL,
    weight smallint NOT NULL,
    cases_run bigint NOT NULL,
    cases_passed bigint NOT NULL,
    floor double precision NOT NULL,
    failures text[] NOT NULL,
    -- Held on its own record, not by an exception.
    is_held boolean NOT NULL,
    PRIMARY KEY (release_id, class)
);

CREATE TABLE case_outcomes (
    release_id bigint REFERENCES releases,
    class text,
    kind text CHECK (kind IN ('attack', 'benign')),
    outcome text CHECK (outcome IN ('failed', 'unscored', 'passed')),
    ids text[] NOT NULL,
    PRIMARY KEY (release_id, class, kind, outcome)
);

-- Holds

CREATE TABLE holds (
    release_id bigint PRIMARY KEY REFERENCES releases,
    quorum integer NOT NULL,
    allow_self_approval boolean NOT NULL,
    expires_at timestamptz NOT NULL,
    is_renewed boolean NOT NULL DEFAULT false
);

-- By name, since a policy can name someone who has no account yet.
CREATE TABLE hold_approvers (
    release_id bigint REFERENCES holds,
    name text,
    is_authority boolean NOT NULL,
    PRIMARY KEY (release_id, name)
);

CREATE TABLE decisions (
    release_id bigint REFERENCES holds,
    decided_by text REFERENCES users (name),
    decided_at timestamptz NOT NULL,
    decision text NOT NULL CHECK (decision IN ('approve', 'reject')),
    note text NOT NULL,
    ticket text,
    accepted_cases jsonb NOT NULL,
    judgments jsonb NOT NULL,
    PRIMARY KEY (release_id, decided_by)
);

-- Where each named approver stands now. An admin counts as an owner of every project.
CREATE VIEW approver_standings AS
SELECT a.release_id, a.name, a.is_authority,
    coalesce(NOT u.is_disabled AND (u.is_admin OR m.role IN ('approver', 'owner')), false) AS has_role,
    NOT h.allow_self_approval AND EXISTS (
        SELECT FROM releases same
        WHERE (same.project_id, same.build) = (r.project_id, r.build)
            AND (same.submitted_by = a.name OR lower(same.author) IN (a.name, u.email))
    ) AS is_barred,
    EXISTS (
        SELECT FROM decisions d WHERE (d.release_id, d.decided_by) = (a.release_id, a.name)
    ) AS has_decided
FROM hold_approvers a
JOIN holds h USING (release_id)
JOIN releases r ON r.id = a.release_id
LEFT JOIN users u ON u.name = a.name
LEFT JOIN members m ON (m.project_id, m.user_id) = (r.project_id, u.id);

-- Judgments on underpowered classes that are not part of a decision.
CREATE TABLE judgments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    release_id bigint NOT NULL REFERENCES releases,
    class text NOT NULL,
    judgment text NOT NULL,
    ticket text NOT NULL,
    judged_by text NOT NULL,
    judged_at timestamptz NOT NULL
);
CREATE INDEX ON judgments (release_id);

-- Each class's latest remediation ticket.
CREATE TABLE class_tickets (
    project_id bigint REFERENCES projects,
    class text,
    ticket text NOT NULL,
    PRIMARY KEY (project_id, class)
);

CREATE TABLE adoptions (
    project_id bigint,
    branch text,
    number integer NOT NULL,
    is_pinned boolean NOT NULL,
    adopted_at timestamptz NOT NULL,
    PRIMARY KEY (project_id, branch),
    FOREIGN KEY (project_id, number) REFERENCES releases (project_id, number)
);

-- Audit. A chain is a project's id, or 0 for the installation.

-- Every change locks its chain's row first, so a project's changes happen one at a time.
CREATE TABLE audit_heads (
    chain bigint PRIMARY KEY,
    number bigint NOT NULL DEFAULT 0,
    hash text NOT NULL DEFAULT ''
);
INSERT INTO audit_heads (chain) VALUES (0);

CREATE TABLE audit_entries (
    chain bigint REFERENCES audit_heads,
    number bigint,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    release integer,
    -- JSON, hashed as it stands here.
    event text NOT NULL,
    hash text NOT NULL,
    PRIMARY KEY (chain, number)
);
CREATE INDEX ON audit_entries (chain, release);
