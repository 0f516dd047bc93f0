ALTER TABLE releases
    -- The release whose trials its run has too.
    ADD extends integer,
    -- Nobody asked for it: a review had changed.
    ADD is_automatic boolean NOT NULL DEFAULT false,
    -- Those of its report. Releases can now share a run, which is stored as it was graded.
    ADD corrections jsonb NOT NULL DEFAULT '[]',
    -- Where the reviews that stand now differ from its verdict.
    ADD recounts jsonb NOT NULL DEFAULT '[]';

-- PostgreSQL reads no JSON that has an escaped NUL anywhere, and a correction never has one.
UPDATE releases
SET corrections = coalesce(replace(report, '\u0000', '\u0001')::jsonb -> 'corrections', '[]')
FROM reports WHERE release_id = id AND strpos(report, '"corrections":[') > 0;

CREATE INDEX ON releases (project_id, number) WHERE recounts <> '[]';
CREATE INDEX ON releases (project_id, baseline);
CREATE INDEX ON releases (project_id, input_digest);

-- The program works out the recounts of a project that has this mark, and then clears it.
ALTER TABLE projects ADD lacks_recounts boolean NOT NULL DEFAULT false;
UPDATE projects SET lacks_recounts = true WHERE id IN (SELECT project_id FROM reviews);

-- Both followed from the releases and their reviews.
DROP TABLE failed_cases, overruled_cases;

-- Each reviewer has a review of their own.
ALTER TABLE reviews ADD reviewer text GENERATED ALWAYS AS (review ->> 'by') STORED;
ALTER TABLE reviews
    DROP CONSTRAINT reviews_pkey,
    ADD PRIMARY KEY (project_id, release, class, case_id, reviewer);
DROP INDEX reviews_project_id_class_case_id_idx;
CREATE INDEX ON reviews (project_id, case_id);

-- The case that a reviewer has open in one of a release's queues.
CREATE TABLE review_turns (
    release_id bigint REFERENCES releases,
    reviewer text,
    queue text,
    skips bigint NOT NULL,
    class text NOT NULL,
    case_id text NOT NULL,
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (release_id, reviewer, queue)
);

-- The program makes the list again from the releases and the audit log, with the same ids.
TRUNCATE failures, failure_lists;
ALTER TABLE failures
    ADD merged integer[] NOT NULL,
    DROP CONSTRAINT failures_phase_check,
    ADD CHECK (phase IN ('open', 'back_again', 'fixed', 'removed', 'overruled', 'void')),
    -- Two failures change places when a rename merges them.
    DROP CONSTRAINT failures_project_id_class_case_id_key,
    ADD UNIQUE (project_id, class, case_id) DEFERRABLE INITIALLY DEFERRED;
