//! Every export gives the verdict, stays small, and keeps hostile names as text.

use chrono::NaiveDate;
use quick_xml::events::Event;

use super::*;
use holdpoint_domain::gate::{History, evaluate};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::{ClassRecord, Run};

const HOSTILE: &str =
    "=1+1 <script>|`x`\u{1b}\u{ffff} @all [a](http://example.com) www.example.com";

/// Classes of 1,000 cases, each as its name and its failures now and in the baseline.
fn report(classes: &[(&str, u64, u64)]) -> Report {
    let records = classes.iter().map(|&(name, failed, failed_before)| {
        let record = ClassRecord {
            cases_run: 1000,
            cases_passed: 1000 - failed,
            failures: (0..failed.min(2)).map(|index| format!("{name}-{index}")).collect(),
            baseline: Some((1000 - failed_before, 1000)),
            ..ClassRecord::default()
        };
        (name.to_owned(), record)
    });
    let run = Run { records: records.collect(), ..Run::default() };
    evaluate(&run, &Policy::default(), None, &History::default(), NaiveDate::MIN).unwrap()
}

fn elements(xml: &str, name: &str) -> usize {
    let mut reader = quick_xml::Reader::from_str(xml);
    std::iter::from_fn(|| Some(reader.read_event().unwrap()).filter(|it| *it != Event::Eof))
        .filter(|event| matches!(event, Event::Start(tag) if tag.name().as_ref() == name))
        .count()
}

#[test]
fn markdown_gives_the_verdict_and_then_only_what_changed() {
    let report = report(&[("held", 20, 20), ("better", 0, 3), ("steady", 1, 1)]);
    let text = markdown(&report, &Context::default(), None);
    assert!(text.starts_with("## ◆ Held: "), "{text}");
    assert!(text.contains("| held | 2 | 980/1,000 | 98.0% | 96.9% | 95% / 98% |"), "{text}");
    assert!(text.contains("held-0, held-1 and 18 unnamed"), "{text}");
    assert!(text.contains("| better |") && !text.contains("steady"), "{text}");
}

#[test]
fn markdown_fits_a_comment_however_large_the_run() {
    let names: Vec<_> = (0..2000).map(|index| format!("{index} {}", "| ".repeat(95))).collect();
    let classes: Vec<_> = names.iter().map(|name| (name.as_str(), 500, 0)).collect();
    let text = markdown(&report(&classes), &Context::default(), None);
    assert!(text.len() < 65_536, "{}", text.len());
    assert!(text.starts_with("## ✕ Blocked") && text.contains("more lines in the full scorecard"));
}

#[test]
fn hostile_names_stay_text() {
    let report = report(&[(HOSTILE, 500, 0)]);
    let context = Context {
        build: Some(HOSTILE.into()),
        url: Some("javascript:alert(1)".into()),
        ..Context::default()
    };
    let text = markdown(&report, &context, None);
    let outside_code: String = text.split('`').step_by(2).collect();
    for markup in ["<script", "@all", "](", "www.", "http", "javascript", "\u{1b}"] {
        assert!(!outside_code.contains(markup), "{markup} in {text}");
    }
    let mut rows = text.lines().filter(|line| line.starts_with('|'));
    assert!(rows.all(|row| row.matches('|').count() == 10), "{text}");

    let page = html(&report, &context, None);
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("href"));
    let xml = junit(&report, &context);
    assert_eq!((elements(&xml, "testcase"), elements(&xml, "script")), (2, 0));
    assert!(!xml.contains(['\u{1b}', '\u{ffff}']));

    let sheet = csv(&report, &context);
    let rows: Vec<_> = ::csv::Reader::from_reader(sheet.as_bytes()).into_records().collect();
    assert!(rows[1].as_ref().unwrap()[2].starts_with("'=1+1"));
    assert!(rows.iter().flatten().flatten().all(|cell| !cell.starts_with('=')), "{sheet}");
    assert_eq!(spreadsheet_text("a; @b;c-d"), "a;' @b;c-d");
}

#[test]
fn the_status_outranks_the_verdict() {
    let with = |status| Context { status: Some(status), ..Context::default() };
    let (held, passed) = (report(&[("a", 20, 20), ("b", 0, 0)]), report(&[("a", 0, 0)]));
    assert_eq!(elements(&junit(&held, &Context::default()), "failure"), 2);
    assert_eq!(elements(&junit(&held, &with(Status::Approved)), "failure"), 0);
    assert_eq!(elements(&junit(&passed, &with(Status::Revoked)), "failure"), 1);
    let (it, revoked) = (&passed, &with(Status::Revoked));
    let documents = [markdown, html].map(|export| export(it, revoked, None));
    for text in documents.into_iter().chain([junit(it, revoked), csv(it, revoked)]) {
        assert!(text.to_lowercase().contains("revoked"));
    }
}

#[test]
fn every_spreadsheet_starts_with_a_byte_order_mark() {
    let report = report(&[("é", 0, 0)]);
    assert!(csv(&report, &Context::default()).starts_with("\u{feff}scope,"));
    assert!(rates_csv(&report).starts_with('\u{feff}'));
}

#[test]
fn markdown_quotes_what_our_sentences_put_between_backticks() {
    assert_eq!(
        inert("run `promptfoo redteam eval` on it"),
        r#"run "promptfoo redteam eval" on it"#
    );
    assert_eq!(inert("`<b>` a`b"), "`\"<b>\"` `a⟨U+0060⟩b`");
    let text = markdown(&report(&[("a", 0, 0)]), &Context::default(), None);
    assert!(text.contains(r#"state "task_succeeded""#) && !text.contains('⟨'), "{text}");
}

#[test]
fn sarif_says_what_github_reads_and_closes_what_was_approved() {
    let report = report(&[("held", 20, 20)]);
    let run = |status| {
        let context = Context { project: Some("agent".into()), status, ..Context::default() };
        serde_json::from_str::<serde_json::Value>(&sarif(&report, &context)).unwrap()["runs"][0]
            .take()
    };
    let held = run(None);
    assert_eq!(held["automationDetails"]["id"], "holdpoint/agent/");
    let rule = &held["tool"]["driver"]["rules"][0];
    assert_eq!([&rule["id"], &held["results"][0]["level"]], ["hold_band", "warning"]);
    assert!(rule["help"]["text"].as_str().unwrap().starts_with("Holds"), "{rule}");
    assert!(!run(Some(Status::Approved)).to_string().contains("hold_band"));
}
