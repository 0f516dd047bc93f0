//! The scorecard for a job summary or a pull request: the verdict, then only what needs a look.

use super::{Context, Provenance, facts};
use holdpoint_domain::gate::report::{ClassRow, ClassVerdict, Report};
use holdpoint_domain::wording::{count, excerpt};

/// Five parts of this size stay under GitHub's limit of 65,536 characters in a comment.
const MAX_PART_BYTES: usize = 12_000;
const MAX_TEXT_CHARS: usize = 800;

/// GitHub-flavoured Markdown. It names classes and cases, and holds no transcript.
/// `from` adds a release's approvers, policy and files.
pub fn markdown(report: &Report, context: &Context, from: Option<&Provenance>) -> String {
    let mut blocks = vec![format!("## {}", context.headline(report))];
    let subject = context.subject().map(|subject| format!("Holdpoint: {}", inert(&subject)));
    let link = context.link().map(|url| format!("[Open the release](<{url}>)"));
    blocks.push(subject.into_iter().chain(link).collect::<Vec<_>>().join(" · "));
    blocks.extend(context.unnoticed(report).map(|it| inert(&it)));
    let leads =
        facts::leads(report).map(|it| format!("- **{}**: {}", it.action, inert(&it.message)));
    blocks.push(part(leads));

    let (shown, rest): (Vec<_>, Vec<_>) =
        report.classes.iter().partition(|row| facts::needs_a_look(row));
    if !shown.is_empty() {
        blocks.push(table(&shown));
        blocks.push(facts::table_note(report));
    }
    let passing = rest.iter().filter(|row| row.verdict == ClassVerdict::Pass).count();
    if passing > 0 {
        let classes = count(passing as u64, "passing class");
        let compared = report.classes.iter().any(|row| row.baseline.is_some());
        let why = if compared { "new or unchanged since the baseline" } else { "no baseline" };
        blocks.push(format!("Not listed: {classes} ({why})."));
    }
    blocks.push(part(facts::notes(report).iter().map(|it| format!("- Note: {}", inert(it)))));

    let section = |(title, facts): (String, Vec<crate::Fact>)| {
        let lines = facts.into_iter();
        let lines = lines.map(|(label, text)| format!("- **{}**: {}", inert(&label), inert(&text)));
        std::iter::once(format!("\n#### {title}\n")).chain(lines)
    };
    let from = from.map(|it| part(section((Provenance::TITLE.to_owned(), it.facts()))));
    blocks.extend(from.map(|text| text.trim_start().to_owned()));
    let details = facts::sections(report).into_iter().flat_map(section);
    let details = part(details);
    blocks.push(format!("<details><summary>Rates and inputs</summary>\n{details}\n\n</details>"));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn table(rows: &[&ClassRow]) -> String {
    let headings = Vec::from_iter(facts::COLUMNS.into_iter().chain(["Failing cases"]));
    let rows = rows.iter().map(|row| {
        let failing = facts::failing_cases(row, 3).unwrap_or_else(|| "none".into());
        facts::cells(row).into_iter().chain([failing])
    });
    part(table_lines(&headings, rows))
}

/// A table that starts with the scorecard's columns. Its cells are made [`inert`].
pub(crate) fn table_lines(
    headings: &[&str],
    rows: impl Iterator<Item = impl IntoIterator<Item = String>>,
) -> impl Iterator<Item = String> {
    let rule = (0..headings.len())
        .map(|column| if facts::NUMERIC_COLUMNS.contains(&column) { "--:" } else { "---" });
    let head = [headings.join(" | "), Vec::from_iter(rule).join(" | ")];
    let body = rows.map(|row| Vec::from_iter(row.into_iter().map(|it| inert(&it))).join(" | "));
    head.into_iter().chain(body).map(|line| format!("| {line} |"))
}

/// As many of the lines as fit.
fn part(lines: impl Iterator<Item = String>) -> String {
    let (mut kept, mut bytes, mut dropped) = (Vec::new(), 0, 0);
    for line in lines {
        bytes += line.len() + 1;
        if bytes <= MAX_PART_BYTES { kept.push(line) } else { dropped += 1 }
    }
    if dropped > 0 {
        kept.push(format!("\n… and {} in the full scorecard.", count(dropped, "more line")));
    }
    kept.join("\n")
}

/// Puts each word that could be markup, a link or a mention into a code span. Backslashes would
/// not do: forges look for mentions and addresses after they have rendered the Markdown.
pub(crate) fn inert(text: &str) -> String {
    let text = excerpt(text, MAX_TEXT_CHARS);
    let words = without_quoting(&text);
    let words = words.split_whitespace().map(|word| match word {
        "<" => "&lt;".to_owned(),
        _ if is_plain(word) => word.to_owned(),
        _ => format!("`{}`", word.replace('`', "⟨U+0060⟩").replace('|', "⟨U+007C⟩")),
    });
    words.collect::<Vec<_>>().join(" ")
}

/// Our sentences put a field or a command between backticks, which become quotation marks. A lone
/// backtick is someone else's, and is spelt out.
fn without_quoting(text: &str) -> String {
    let (mut rest, mut done) = (text, String::new());
    while let Some((before, after)) = rest.split_once('`')
        && let Some((quoted, after)) = after.split_once('`')
    {
        done += &format!("{before}\"{quoted}\"");
        rest = after;
    }
    done + rest
}

fn is_plain(word: &str) -> bool {
    let word = word.strip_suffix(':').unwrap_or(word);
    let harmless = |it: char| !it.is_ascii_punctuation() || ",.;%()+-/'\"=_".contains(it);
    // An underscore between two letters or digits never starts emphasis.
    let inside_a_word = |(at, _): (usize, &str)| {
        word[..at].ends_with(char::is_alphanumeric)
            && word[at + 1..].starts_with(char::is_alphanumeric)
    };
    word.chars().all(harmless)
        && word.match_indices('_').all(inside_a_word)
        && !word.to_ascii_lowercase().contains("www.")
}
