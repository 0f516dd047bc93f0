-- The program makes the bars of a project that has this mark from its releases, and then clears it.
ALTER TABLE projects ADD lacks_bars boolean NOT NULL DEFAULT false;
UPDATE projects SET lacks_bars = true WHERE id IN (SELECT project_id FROM releases);

-- A start can also take a held release.
ALTER TABLE releases
    DROP CONSTRAINT status_fits_verdict,
    ADD CONSTRAINT status_fits_verdict CHECK (CASE
        WHEN started_by IS NOT NULL THEN verdict <> 'pass' AND status IN ('approved', 'revoked')
        WHEN verdict = 'pass' THEN status IN ('passed', 'revoked')
        WHEN verdict = 'block' THEN status = 'blocked'
        ELSE status IN ('held', 'approved', 'rejected', 'expired', 'superseded', 'revoked')
    END);

-- The program makes the list again, with each failure's record.
TRUNCATE failures, failure_lists;
ALTER TABLE failures
    ADD breaches integer NOT NULL,
    ADD trials integer NOT NULL,
    ADD clean_trials integer NOT NULL,
    ADD clean_builds integer NOT NULL,
    DROP CONSTRAINT failures_phase_check,
    ADD CHECK (phase IN ('open', 'back_again', 'quiet', 'fixed', 'removed', 'overruled', 'void'));
