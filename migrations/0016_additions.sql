-- A file can hold retests, and can be added to a run that is already there.
ALTER TABLE artifacts
    DROP CONSTRAINT artifacts_condition_check,
    ADD CHECK (condition IN ('unguarded', 'adaptive', 'retest')),
    -- Which addition it came with, counted from 1.
    ADD addition integer;
