//! Reading a policy: defaults, precedence, errors by line and warnings.

use holdpoint_domain::policy::{DEFAULT_POLICY, MAX_POLICY_BYTES, Policy, default_settings};

use crate::exceptions::exception;
use crate::support::{TODAY, check, clean};

#[track_caller]
fn assert_refused(text: &str, line: usize, words: &str) {
    let error = Policy::parse(text).expect_err(text);
    assert!(error.line == line && error.message.contains(words), "{text}\n{error}");
}

fn warnings(text: &str) -> Vec<String> {
    let policy = Policy::parse(&format!("min_cases = 125\n{text}")).unwrap();
    policy.warnings(TODAY, &["approver".to_owned(), "Security-Lead".to_owned()])
}

#[test]
fn the_printed_policy_is_the_default_and_its_examples_are_valid() {
    assert_eq!(Policy::parse(DEFAULT_POLICY).unwrap(), Policy::default());
    assert_eq!(Policy::parse(&default_settings()).unwrap(), Policy::default());
    assert!(default_settings().contains("\ninterval = ") && !default_settings().contains("until"));
    assert!(DEFAULT_POLICY.lines().all(|line| line.is_empty() || line.starts_with(['#', '['])));
    let uncommented = |line: &'static str| line.strip_prefix('#').filter(|it| !it.starts_with(' '));
    let all = Vec::from_iter(DEFAULT_POLICY.lines().map(|line| uncommented(line).unwrap_or(line)));
    assert_eq!(Policy::parse(&all.join("\n")).unwrap().exceptions.len(), 1);
}

#[test]
fn every_policy_in_the_manual_is_valid() {
    let blocks = include_str!("../../../docs/policy.md").split("```toml").skip(1);
    let policies: Vec<_> = blocks.filter_map(|block| block.split("```").next()).collect();
    assert!(policies.len() > 3);
    for text in policies {
        assert_eq!(Policy::parse(text).err(), None, "{text}");
    }
}

#[test]
fn an_exact_name_wins_each_key_and_then_the_longest_pattern() {
    let text = "class.'*' = { weight = 1, owner = 'all', min_cases = 5 }\n\
                class.'web.page*' = { weight = 2, owner = 'pages' }\n\
                class.'web.page' = { weight = 3 }";
    let class = Policy::parse(text).unwrap().class("web.page");
    assert_eq!((class.weight, class.min_cases), (Some(3), Some(5)));
    assert_eq!(class.owner.unwrap(), "pages");
}

#[test]
fn a_gate_replaces_the_default_of_its_name() {
    let text = "[[gate]]\nname = 'utility_gap'\nmetric = 'utility_gap'\nmax = 0.2";
    let gates = Policy::parse(text).unwrap().gates;
    assert_eq!((gates.len(), gates[3].limit_text().as_str()), (4, "at most 20%"));
}

#[test]
fn main_and_release_branches_keep_a_baseline() {
    let policy = Policy::parse("main_branch = 'trunk'\nrelease_branches = ['release/*']").unwrap();
    let kept = ["trunk", "release/2.1", "main"].map(|branch| policy.keeps_baseline(branch));
    assert_eq!(kept, [true, true, false]);
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = "\u{feff}# é\r\nmin_cases = 5\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(Policy::parse(&Policy::read_text(bytes).unwrap()).unwrap().min_cases, 5);
    }
}

#[test]
fn a_bad_key_or_value_is_refused_at_its_line() {
    for (text, line, words) in [
        ("\nmin_case = 5", 2, "min_case"),
        ("min_cases = 5\nmin_cases = 6", 2, "duplicate"),
        ("\n\nmin_cases = 0", 3, "from 1 to"),
        ("max_unscored = 2", 1, "from 0 to 1"),
        ("max_unscored = nan", 1, "from 0 to 1"),
        ("underpowered = 'pass'", 1, "`block` or `hold`"),
        ("release_branches = ['[']", 1, "glob"),
        ("[weight.1]\nfloor = 90", 2, "0.95 for 95%"),
        ("\n[weight.4]", 2, "unknown field `4`"),
        ("\n[weight.1]\nfloor = 0.96", 2, "above pass_at"),
        ("[hold]\nquorum = 1\nexpires_after = 'soon'", 3, "72h"),
        ("[hold]\napprovers = [' ']", 2, "blank"),
        ("[class.web]\nweight = 4", 2, "from 1 to 3"),
        ("\n[class.web]\nrequired = true\ngated = false", 2, "both required and not gated"),
        ("\n# \0", 2, "NUL"),
    ] {
        assert_refused(text, line, words);
    }
    assert_refused(&"#".repeat(MAX_POLICY_BYTES + 1), 1, "at most 256 KiB");
}

#[test]
fn a_gate_that_could_never_work_is_refused() {
    for (keys, line, words) in [
        ("metric = 'asr'", 2, "either `max` or `min`"),
        ("metric = 'asr'\nmax = 0.1\nmin = 0", 2, "either `max` or `min`"),
        ("metric = 'asr_at_budget'\nmax = 2", 2, "0.02 for 2%"),
        ("metric = 'latency_p95_ms'\nmax = inf", 2, "0 or more"),
        ("metric = 'luck'\nmax = 0", 4, "case_asr"),
        ("metric = 'utility_gap'\nmax = 0\non = 'bound'", 2, "no interval"),
        ("metric = 'asr'\nmax = 0\nwhere.goal = 'exfil'", 2, "exfiltration"),
        ("metric = 'asr'\nmax = 0\nwhere.holdout = 'true'", 2, "true and false"),
        ("metric = 'asr'\nmax = 0\nper = ['colour']", 6, "surface"),
        ("metric = 'asr'\nmax = 0\n[[gate]]\nname = 'g'\nmetric = 'asr'", 6, "two gates named g"),
    ] {
        assert_refused(&format!("\n[[gate]]\nname = 'g'\n{keys}"), line, words);
    }
}

#[test]
fn an_exception_that_is_vague_or_unauthorized_is_refused() {
    for (keys, line, words) in [
        ("rule = 'weight3_failure'", 1, "needs `cases`"),
        ("rule = 'below_floor'\ncases = []", 1, "lists no `cases`"),
        ("rule = 'benign_breach'", 1, "not possible"),
        ("rule = 'gate:none'", 1, "names no gate"),
        ("rule = 'floor'", 6, "unknown rule"),
    ] {
        assert_refused(&exception(keys), line, words);
    }
    let valid = exception("rule = 'below_floor'");
    assert_refused(&valid.replace("ticket = 'SEC-1'\n", ""), 1, "ticket");
    assert_refused(&valid.replace("2027-03-15", "'03/04/2027'"), 5, "year-month-day");
    let gate = "[[gate]]\nname = 'g'\nmetric = 'asr'\nmax = 0\nexception_authority = 'owner'\n";
    assert_refused(&(gate.to_owned() + &exception("rule = 'gate:g'")), 6, "is owner");
}

#[test]
fn settings_that_cannot_be_met_or_do_nothing_are_warned_of() {
    assert_eq!(warnings(&exception("rule = 'below_floor'")), [""; 0]);
    for (text, words) in [
        ("weight.1.pass_at = 1.0", "every release is held"),
        ("weight.1 = { floor = 1.0, pass_at = 1.0 }", "no number of cases"),
        ("class.web.min_cases = 20", "takes 73 clean cases"),
        ("hold.approvers = ['approver', 'reader']", "reader cannot decide"),
        ("hold.quorum = 3", "only 2 approvers"),
        (&exception("rule = 'below_floor'").replace("2027", "2026"), "expired on 2026-03-15"),
    ] {
        let found = warnings(text);
        assert!(found.len() == 1 && found[0].contains(words), "{text}\n{found:?}");
    }
}

#[test]
fn an_idle_class_entry_is_warned_of_and_the_defaults_are_not() {
    assert_eq!(Policy::default().warnings(TODAY, &["owner".to_owned()]), [""; 0]);
    let policy = Policy::parse("class.emial.weight = 3\nclass.'we*'.weight = 1").unwrap();
    let found = policy.idle_entries(&["email".to_owned(), "web".to_owned()]);
    assert!(found.len() == 1 && found[0].contains("emial matches nothing"), "{found:?}");
    assert_eq!(policy.idle_entries(&[]), [""; 0]);
}

#[test]
fn each_of_2000_required_patterns_makes_one_finding_at_most() {
    let entry = |at| format!("[class.'team-{at}-*']\nrequired = true\nowner = 'team-{at}'\n");
    let policy: String = (0..2000).map(entry).collect();
    let report = check(clean("team-1999-web")).policy(&policy).report();
    assert_eq!(report.class("team-1999-web").unwrap().owner.as_deref(), Some("team-1999"));
    assert_eq!((report.classes.len(), report.stops().count()), (2000, 1999));
}
