-- JSON, for the files of a shard: what they and its earlier uploads take of a run's limits.
ALTER TABLE runs ADD usage text;
