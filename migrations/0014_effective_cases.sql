-- What a class's related cases were worth, if the interval for them decided.
ALTER TABLE class_results ADD effective_cases double precision;
