-- A row with an issuer is no token that anyone holds: it lets in the CI jobs of one repository.
ALTER TABLE tokens
    ADD forge text CHECK (forge IN ('github', 'gitlab')),
    ADD issuer text,
    ADD repository_id bigint;

-- Each project's key is derived from such a key, which itself signs nothing.
ALTER TABLE signing_keys ADD is_root boolean NOT NULL DEFAULT false;

-- The latest head of each audit chain that a server has signed.
CREATE TABLE signed_heads (
    chain bigint PRIMARY KEY REFERENCES audit_heads,
    number bigint NOT NULL,
    hash text NOT NULL,
    signed_at timestamptz NOT NULL,
    signature text NOT NULL
);

ALTER TABLE users ADD github text, ADD gitlab text;

-- A link that was made by hand, or by an earlier version, counts as a sign-on of half a day ago.
ALTER TABLE identities ADD signed_on_at timestamptz NOT NULL DEFAULT now() - interval '12 hours';

-- One-time links with which a person sets their own password.
CREATE TABLE password_links (
    user_id bigint PRIMARY KEY REFERENCES users,
    hash text NOT NULL UNIQUE,
    expires_at timestamptz NOT NULL
);

-- Those whom an owner removed, and whom no group brings back.
CREATE TABLE removed_members (
    project_id bigint REFERENCES projects,
    user_id bigint REFERENCES users,
    PRIMARY KEY (project_id, user_id)
);

INSERT INTO removed_members
SELECT chain, users.id FROM users JOIN (
    SELECT DISTINCT ON (1, 2) chain, event::json ->> 'user' AS name, event::json ->> 'role' AS role, actor
    FROM audit_entries WHERE starts_with(event, '{"action":"member_set"') ORDER BY 1, 2, number DESC
) last USING (name)
WHERE role IS NULL AND actor <> 'single sign-on';
