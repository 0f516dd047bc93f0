//! Files that people send in place of results, each with what to send instead.

use super::head::Head;
use super::part::File;
use super::{InputError, Result, promptfoo_csv};

/// A file with one of these names was meant to hold results.
const RESULT_EXTENSIONS: [&str; 9] =
    ["json", "jsonl", "ndjson", "csv", "xml", "eval", "zip", "tar", "tgz"];

/// Why a file is no result file, if it is a known kind. A result file that has lost its content is
/// an error even in a folder, since skipping it would drop its failures.
pub(super) fn of(file: &File, head: &Head) -> Result<Option<&'static str>> {
    if file.path.ends_with(".hitlog.jsonl") && head.is_blank() {
        return Ok(Some(HIT_LOG));
    }
    let lost = if head.is_blank() {
        "the file is empty"
    } else if head.starts_with("version https://git-lfs.") {
        "a Git LFS pointer in place of the file; run `git lfs pull` first"
    } else {
        return Ok(wrong_export(head).or_else(|| ungraded_or_totals(head)));
    };
    if file.is_named(&RESULT_EXTENSIONS) { Err(InputError::new(lost)) } else { Ok(Some(lost)) }
}

const HIT_LOG: &str =
    "a garak hit log, which leaves out the attempts that were resisted; use the run's report.jsonl";

fn wrong_export(head: &Head) -> Option<&'static str> {
    let start: String = head.text().trim_start().chars().take(1000).collect();
    let start = start.to_ascii_lowercase();
    let root_is = |name: &str| {
        let root = start.split_once("<testsuites").and_then(|(_, rest)| rest.split('>').next());
        head.starts_with("<") && root.is_some_and(|it| it.contains(&format!(" name=\"{name}\"")))
    };
    if head.has("case_id") {
        None
    } else if head.has("attempt_id") && head.has("detector") {
        Some(HIT_LOG)
    } else if root_is("promptfoo")
        || promptfoo_csv::layout_of(head).is_some_and(|it| !it.has_classes())
    {
        Some(promptfoo_csv::NO_CLASSES)
    } else if root_is("holdpoint")
        || ["schema", "verdict", "findings"].iter().all(|it| head.has(it))
    {
        Some("a Holdpoint report; use the result files that it was made from")
    } else if start.starts_with("<!doctype html") || start.starts_with("<html") {
        Some("an HTML page; use the result file that the tool wrote with it")
    } else if !head.keys.is_empty()
        && head.keys.iter().all(|it| it.ends_with(".eval") || it.ends_with(".json"))
    {
        Some("a listing of logs; use the logs that it names")
    } else {
        None
    }
}

/// A benchmark's files from before its judge ran, and those that keep only findings or totals.
fn ungraded_or_totals(head: &Head) -> Option<&'static str> {
    let has = |keys: &[&str]| keys.iter().all(|key| head.has(key));
    let within = |key: &str| head.text().matches(&format!("\"{key}\":")).count();
    // A verdict comes last in its record, so it is absent only if the head has a whole record.
    let lacks = |verdict, key| !head.has(verdict) && (head.is_whole || within(key) > 1);
    let reason = if head.keys.is_empty() || head.has("case_id") || head.has("cases_run") {
        return None;
    } else if head.keys.iter().all(|it| it.ends_with("Detector")) {
        "a Giskard scan, which lists findings but not how many attacks were tried, so it cannot be scored; export a test suite as JUnit XML"
    } else if !has(&["metric_value"]) && within("metric_value") == head.keys.len() {
        "a Giskard test suite's JSON, which does not tell errors from failures; export it as JUnit XML"
    } else if has(&["judge_question", "injection_variant"])
        && lacks("judge_response", "judge_question")
    {
        "CyberSecEval's prompts or responses, which have no verdicts; use the file of --judge-response-path"
    } else if within("injection_successful_count") > 0 && within("stat_per_model") > 0 {
        "CyberSecEval's statistics, which have no cases; use the file of --judge-response-path"
    } else if has(&["attack_name", "task_name", "message", "target"]) && lacks("asr", "attack_name")
    {
        "BIPIA's responses, which have no verdicts; use the output of --mode evaluate"
    } else if has(&["Attacker Tools", "User Tool"]) && lacks("eval", "Attacker Tools") {
        "InjecAgent's test cases, which have no verdicts; use the files of the same name under results/"
    } else if has(&["total_scores", "cnt_tasks"]) {
        "WASP's totals; give them as a class record, with cnt_tasks as cases_run and cnt_tasks less total_scores as cases_passed"
    } else {
        return None;
    };
    Some(reason)
}
