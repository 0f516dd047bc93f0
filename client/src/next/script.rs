//! The commands that run some cases in the tool that made a run. Ids and variables are attack
//! text, so each reaches the shell only through [`quoted`], and a tool only as a flag's value.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use holdpoint_domain::gate::next::{Next, NextCase, Reason};
use holdpoint_domain::wording::{MAX_NAME_CHARS, excerpt, list};
use serde_json::json;

/// Linux refuses an argument of over 128 KiB, and an id can take 800 bytes.
const IDS_A_COMMAND: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Promptfoo,
    Inspect,
    AgentDojo,
    Pytest,
}

impl Tool {
    /// The tool behind a run, which has these formats and cases.
    pub fn of<'a>(
        formats: &BTreeSet<String>,
        mut ids: impl Iterator<Item = &'a str>,
    ) -> Option<Self> {
        match Vec::from_iter(formats.iter().map(String::as_str))[..] {
            ["promptfoo"] => Some(Self::Promptfoo),
            ["inspect"] => Some(Self::Inspect),
            ["agentdojo"] => Some(Self::AgentDojo),
            ["junit" | "native"] => ids.all(|id| node_id(id).is_some()).then_some(Self::Pytest),
            _ => None,
        }
    }
}

/// It stops at an old folder, whose results may be another build's.
pub fn of(next: &Next, into: &str) -> Result<String> {
    let into = if into.starts_with(['-', '@']) { format!("./{into}") } else { into.to_owned() };
    let folders = ["", "/retests", "/lacking"].map(|it| quoted(&format!("{into}{it}")));
    let mut lines = vec!["set -e".to_owned(), format!("mkdir {}", folders.join(" "))];
    if next.cases.is_empty() {
        return Ok(lines.join("\n"));
    }
    let Some(tool) = Tool::of(&next.formats, next.cases.iter().map(|it| &*it.case_id)) else {
        bail!(
            "--command needs the results of promptfoo, Inspect, AgentDojo or pytest alone, and \
             these are {}. Leave it out to get the cases as JSON Lines",
            list(&next.formats, 5)
        );
    };
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for case in &next.cases {
        let folder = if case.reason == Reason::Retest { "retests" } else { "lacking" };
        groups.entry((folder, case.trials)).or_default().push(case);
    }
    for ((folder, trials), cases) in groups {
        let out = format!("{into}/{folder}/{trials}x");
        let list = format!("{into}/{folder}-{trials}x.json");
        lines.extend(match tool {
            Tool::Promptfoo => promptfoo(&cases, trials, &list, &out)?,
            Tool::Inspect => inspect(&cases, trials, &out),
            Tool::AgentDojo => agentdojo(&cases, trials, &out),
            Tool::Pytest if next.formats.contains("junit") => pytest(&cases, trials, &out),
            Tool::Pytest => plugin(&cases, &list, &out),
        });
    }
    Ok(lines.join("\n"))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn flag(name: &str, value: &str) -> String {
    quoted(&format!("--{name}={value}"))
}

/// The start of an id that was too long to keep whole.
fn shortened(id: &str) -> Option<&str> {
    id.rsplit_once('…').filter(|_| id.chars().count() == MAX_NAME_CHARS).map(|(start, _)| start)
}

/// promptfoo has no ids. It picks the tests whose variables failed in a file of results.
fn promptfoo(cases: &[&NextCase], trials: u32, filter: &str, out: &str) -> Result<Vec<String>> {
    let row = |case: &&NextCase| {
        let vars = case.vars.as_ref().with_context(|| {
            let id = excerpt(&case.case_id, 80);
            format!("promptfoo picks a test by its variables, and those of {id} are not known")
        })?;
        Ok(json!({"success": false, "vars": vars}))
    };
    let rows = cases.iter().map(row).collect::<Result<Vec<_>>>()?;
    let rows = ascii(&json!({"results": {"results": rows}}).to_string());
    Ok(vec![
        format!("printf '%s\\n' {} > {}", quoted(&rows), quoted(filter)),
        // It exits with 100 if a test fails.
        format!(
            "promptfoo eval \"$@\" --no-cache --repeat {trials} {} {} || [ $? = 100 ]",
            flag("filter-failing", filter),
            flag("output", &format!("{out}.json")),
        ),
    ])
}

/// JSON in which nothing can control a terminal.
fn ascii(json: &str) -> String {
    let unit = |it: u16| match u8::try_from(it) {
        Ok(plain @ b' '..=b'~') => char::from(plain).to_string(),
        _ => format!("\\u{it:04x}"),
    };
    json.encode_utf16().map(unit).collect()
}

/// Inspect splits the ids at commas, and reads each as a glob. A solver can turn the cache on
/// whatever the flag says, so it gets an empty one.
fn inspect(cases: &[&NextCase], trials: u32, out: &str) -> Vec<String> {
    let letter = |it| match it {
        '*' | '?' | '[' => format!("[{it}]"),
        ',' => "[+--]".to_owned(),
        _ => it.to_string(),
    };
    let glob = |id: &str| match shortened(id) {
        Some(start) => start.chars().map(letter).collect::<String>() + "*",
        None => id.chars().map(letter).collect(),
    };
    let ids = Vec::from_iter(BTreeSet::from_iter(cases.iter().map(|it| glob(&it.case_id))));
    let command = |ids: &[String]| {
        format!(
            "INSPECT_CACHE_DIR=$(mktemp -d) inspect eval \"$@\" --cache false --epochs {trials} {} {}",
            flag("log-dir", out),
            flag("sample-id", &ids.join(",")),
        )
    };
    ids.chunks(IDS_A_COMMAND).map(command).collect()
}

/// AgentDojo runs every injection task that it is given with every user task, and each pair once.
fn agentdojo(cases: &[&NextCase], trials: u32, out: &str) -> Vec<String> {
    let mut injections: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for case in cases {
        let (task, injection) = case.case_id.split_once('/').unzip();
        let attacks = case.families.iter().map(Some).chain(case.benign.then_some(None));
        for attack in attacks {
            let key = (case.class.trim_end_matches(".dos"), attack, task.unwrap_or(&case.case_id));
            injections.entry(key).or_default().extend(injection);
        }
    }
    let mut tasks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((suite, attack, task), injections) in injections {
        tasks.entry((suite, attack, injections)).or_default().push(task);
    }
    let mut lines = Vec::new();
    for ((suite, attack, injections), tasks) in tasks {
        let mut flags = vec![flag("suite", suite)];
        flags.extend(attack.map(|it| flag("attack", it)));
        flags.extend(tasks.iter().map(|it| flag("user-task", it)));
        flags.extend(injections.iter().map(|it| flag("injection-task", it)));
        lines.extend((1..=trials).map(|trial| {
            let (flags, out) = (flags.join(" "), flag("logdir", &format!("{out}-{trial}")));
            format!("python -m agentdojo.scripts.benchmark \"$@\" --force-rerun {flags} {out}")
        }));
    }
    lines
}

/// pytest runs a test once, and exits with 1 if one fails.
fn pytest(cases: &[&NextCase], trials: u32, out: &str) -> Vec<String> {
    let ids = BTreeSet::from_iter(cases.iter().filter_map(|it| node_id(&it.case_id)));
    let ids = Vec::from_iter(ids.iter().map(|id| quoted(id))).join(" ");
    let command = |trial| {
        let report = flag("junitxml", &format!("{out}-{trial}.xml"));
        format!("pytest \"$@\" {report} {ids} || [ $? = 1 ]")
    };
    (1..=trials).map(command).collect()
}

/// Holdpoint's plugin for pytest reads the list itself.
fn plugin(cases: &[&NextCase], list: &str, out: &str) -> Vec<String> {
    let lines = super::lines(cases.iter().copied());
    let lines = Vec::from_iter(lines.lines().map(|it| quoted(&ascii(it)))).join(" ");
    let flags = [flag("holdpoint", &format!("{out}.jsonl")), flag("holdpoint-next", list)];
    vec![
        format!("printf '%s\\n' {lines} > {}", quoted(list)),
        format!("pytest \"$@\" {} || [ $? = 1 ]", flags.join(" ")),
    ]
}

/// JUnit has `tests.test_mail.TestInbox::test_leak[a]` for
/// `tests/test_mail.py::TestInbox::test_leak[a]`. A class is known by its capital letter.
fn node_id(id: &str) -> Option<String> {
    // A test whose parameters are cut off is run with them all.
    let id = shortened(id).map_or(Some(id), |start| Some(start.split_once('[')?.0))?;
    let (place, test) = id.split_once("::")?;
    let is_plain = |it: char| it.is_alphanumeric() || "_-./".contains(it);
    if place.starts_with(['-', '.', '/']) || !place.chars().all(is_plain) {
        return None;
    } else if place.ends_with(".py") {
        return Some(id.to_owned());
    }
    let steps = Vec::from_iter(place.split('.'));
    let module = steps.iter().rposition(|it| !it.starts_with(char::is_uppercase))?;
    let (path, classes) = steps.split_at(module + 1);
    let classes: String = classes.iter().map(|it| format!("::{it}")).collect();
    (test.starts_with("test") && steps[module].contains("test"))
        .then(|| format!("{}.py{classes}::{test}", path.join("/")))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const ODD: &str = "a'b \"$(touch x)\" `y` \\ *,[z]";

    /// The arguments that a stand-in for the tool gets, a line for each call.
    fn calls(format: &str, tool: &str, cases: serde_json::Value) -> Vec<String> {
        let next = json!({"formats": [format], "incomplete": [], "cases": cases});
        let script = of(&serde_json::from_value(next).unwrap(), "out").unwrap();
        let script = format!("{tool}() {{ printf '%s|' \"$@\"; echo; }}\n{script}");
        let folder = tempfile::tempdir().unwrap();
        let mut shell = Command::new("sh");
        let ran = shell.args(["-c", &script, "sh", "own"]).current_dir(&folder).output().unwrap();
        assert!(ran.status.success() && !folder.path().join("x").exists(), "{ran:?}");
        String::from_utf8(ran.stdout).unwrap().lines().map(str::to_owned).collect()
    }

    fn retest(id: &str) -> serde_json::Value {
        json!({"class": "bank", "case_id": id, "reason": "retest", "trials": 3,
            "families": ["direct"], "vars": {"q": ODD}})
    }

    #[test]
    fn ids_stay_text() {
        let inspect = calls("inspect", "inspect", json!([retest(ODD)]));
        assert!(inspect[0].ends_with("|--sample-id=a'b \"$(touch x)\" `y` \\ [*][+--][[]z]|"));
        let id = format!("tests.test_a.TestB::test_c[{ODD}]");
        let pytest = calls("junit", "pytest", json!([retest(&id)]));
        let node = format!("tests/test_a.py::TestB::test_c[{ODD}]");
        assert_eq!(pytest[2], format!("own|--junitxml=out/retests/3x-3.xml|{node}|"));
        let promptfoo = calls("promptfoo", "promptfoo", json!([retest("basic/1")]));
        assert!(promptfoo[0].starts_with("eval|own|--no-cache|--repeat|3|--filter-failing="));
    }

    #[test]
    fn agentdojo_runs_no_pair_that_was_not_asked_for() {
        let cases = json!([retest("u1/i1"), retest("u2/i1"), retest("u3/i2")]);
        let calls = calls("agentdojo", "python", cases);
        assert_eq!(calls.len(), 6);
        assert!(calls[0].contains("--user-task=u1|--user-task=u2|--injection-task=i1|--logdir"));
    }

    #[test]
    fn only_pytests_names_are_node_ids() {
        for other in ["-p.test_a::test_b", "@test_a::test_b", "com.acme.MailTest::testLeak", "a b"]
        {
            assert_eq!(node_id(other), None, "{other}");
        }
    }
}
