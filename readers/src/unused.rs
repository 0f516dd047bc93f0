//! The reading options that only some formats can follow.

use super::Options;

const KEYED: [&str; 11] = [
    "promptfoo",
    "inspect",
    "junit",
    "promptfoo-csv",
    "deepteam",
    "azure-red-team",
    "cyberseceval",
    "spikee",
    "bipia",
    "injecagent",
    "rampart",
];
/// The formats in which `--benign` can pick out trials.
pub(super) const WITH_BENIGN: [&str; 4] = ["native", "inspect", "junit", "rampart"];

/// A warning for each option that is set, but means nothing to a file. It is no error, since the
/// option may be meant for another file of the run, or be saved for the whole project.
pub(super) fn warnings(options: &Options, format: &str, is_sheet: bool) -> Vec<String> {
    let among = |formats: &[&str]| formats.contains(&format);
    let flags = [
        ("score", options.score.is_some(), among(&["garak", "inspect"])),
        ("high", options.high.is_some(), among(&["inspect"])),
        ("threshold", options.threshold.is_some(), among(&["garak"])),
        ("utility", options.utility.is_some(), among(&["inspect"])),
        ("benign", !options.benign.is_empty(), among(&WITH_BENIGN)),
        ("sheet", !options.sheets.is_empty(), is_sheet),
        ("map", !options.map.is_empty(), among(&["native", "junit"])),
        ("class-key", options.class_key.is_some(), among(&KEYED)),
    ];
    let unused = flags.into_iter().filter(|(_, is_set, applies)| *is_set && !applies);
    unused
        .map(|(flag, ..)| {
            format!("--{flag} cannot apply to these files, and changed nothing in them.")
        })
        .collect()
}
