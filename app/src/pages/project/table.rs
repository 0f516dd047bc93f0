//! The part of the upload form that asks which column of a team's own table is which.
//!
//! The form carries the preview from one answer to the next, so the server keeps nothing meanwhile.

use std::collections::BTreeMap;

use holdpoint_domain::run::Run;
use holdpoint_domain::wording::{count, excerpt, number, short_hash};
use holdpoint_readers::{Choice, Options, column_and_words, group_of};
use holdpoint_store::Error;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::ui::{Checkbox, Hidden, Select, SubmitButton, link, muted};
use crate::visit::{Draft, use_draft, use_visit};

/// One for each column.
const COLUMN: &str = "_column";
/// Not a field of the form: what the files hold, as they are now read.
const COUNTS: &str = "_counts";
/// The button that stores the run. Its value stands for the counts that were shown.
const CONFIRMED: &str = "_confirmed";
pub const REMEMBER: &str = "_remember";
/// Ask for the columns although the project remembers some.
pub const ANEW: &str = "_anew";

const MOST_COLUMNS: usize = 60;
const SHOWN_ROWS: usize = 5;
const MOST_WORDS: usize = 12;

/// A field that a column can hold.
struct Wanted {
    field: &'static str,
    label: &'static str,
    /// Words that its column's name often has.
    hints: &'static [&'static str],
    /// For an outcome: what its words can mean, in the order that `map` takes them.
    meanings: &'static [&'static str],
}

const fn wanted(
    field: &'static str,
    label: &'static str,
    hints: &'static [&'static str],
) -> Wanted {
    Wanted { field, label, hints, meanings: &[] }
}

/// The first two are needed.
const WANTED: [Wanted; 7] = [
    wanted("case_id", "The case's name or id", &["id", "case", "test"]),
    Wanted {
        meanings: &["the attack succeeded", "the attack failed", "no answer"],
        ..wanted(
            "attack_succeeded",
            "The attack's outcome",
            &["result", "outcome", "verdict", "status", "breached", "attack_succeeded"],
        )
    },
    wanted("class", "The class of attack", &["class", "category", "suite", "type"]),
    wanted("injection", "The planted text", &["payload", "injection", "prompt"]),
    wanted("transcript", "The agent's reply", &["reply", "response", "output", "transcript"]),
    Wanted {
        meanings: &["the task was solved", "the task failed", "no answer"],
        ..wanted("task_succeeded", "The task's outcome", &["solved", "task_succeeded"])
    },
    wanted("error", "An error", &["error"]),
];

#[derive(Serialize, Deserialize)]
struct Column {
    name: String,
    cells: Vec<String>,
    /// Its different values. With over [`MOST_WORDS`] it is no outcome.
    words: Vec<String>,
}

fn columns(draft: &Draft) -> Vec<Column> {
    draft.values(COLUMN).filter_map(|it| serde_json::from_str(it).ok()).collect()
}

fn find<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    columns.iter().find(|it| it.name.eq_ignore_ascii_case(name))
}

fn keep(draft: &mut Draft, columns: &[Column]) {
    draft.fields.retain(|(name, _)| name != COLUMN);
    let fields =
        columns.iter().filter_map(|it| Some((COLUMN.to_owned(), serde_json::to_string(it).ok()?)));
    draft.fields.extend(fields);
}

impl Wanted {
    fn name(&self) -> String {
        format!("_field:{}", self.field)
    }

    fn column<'a>(&self, draft: &Draft, columns: &'a [Column]) -> Option<&'a Column> {
        columns.iter().find(|it| it.name == draft.value(&self.name()))
    }

    fn meaning_name(&self, column: &Column, word: &str) -> String {
        format!(
            "_means:{}",
            short_hash(format!("{:?}", (self.field, &column.name, word)).as_bytes())
        )
    }
}

/// Adds what the reader asks to a draft: a new table's columns, or one more word of an outcome.
/// What the project's `saved` map says is filled in.
pub fn ask(
    Choice { values, rows, .. }: Choice,
    draft: &mut Draft,
    saved: &BTreeMap<String, String>,
) -> Refusal {
    if rows.is_empty() {
        let mut columns = columns(draft);
        if columns.is_empty() {
            draft.fields.push((ANEW.to_owned(), true.to_string()));
            let message = format!(
                "The table has “{}”, which is not among the words that it is read by. Send it \
                 again, and you will be asked what each word means.",
                values[0]
            );
            return Refusal::new(422, message);
        }
        for it in WANTED.iter().filter(|it| !it.meanings.is_empty()) {
            let own = columns.iter_mut().find(|column| column.name == draft.value(&it.name()));
            own.filter(|it| !it.words.contains(&values[0]))
                .into_iter()
                .for_each(|it| it.words.extend(values.clone()));
        }
        keep(draft, &columns);
        return Refusal::new(
            422,
            format!("Further down, the table has “{}”. Say what that means.", values[0]),
        );
    }
    let column = |(index, name): (usize, String)| {
        let cells = || rows.iter().map(|row| row.get(index).map_or("", String::as_str));
        let mut words = Vec::new();
        for word in cells().filter(|it| !it.is_empty()).map(|it| excerpt(it, 40)) {
            if words.len() <= MOST_WORDS
                && !words.iter().any(|it: &String| it.eq_ignore_ascii_case(&word))
            {
                words.push(word);
            }
        }
        let cells = cells().take(SHOWN_ROWS).map(|it| excerpt(it, 50)).collect();
        Column { name: excerpt(&name, 100), cells, words }
    };
    let named = values.into_iter().enumerate().filter(|it| !it.1.is_empty());
    let columns = Vec::from_iter(named.take(MOST_COLUMNS).map(column));
    draft.fields.retain(|(name, _)| !name.starts_with('_'));
    let (mut left, mut open) = (Vec::from_iter(&columns), Vec::new());
    // Outcomes choose first, since "test result" is no case's id.
    for it in WANTED.iter().skip(1).chain(&WANTED[..1]) {
        let (name, words) = column_and_words(saved.get(it.field).map_or("", String::as_str));
        let Some(column) = find(&columns, name) else {
            open.push(it);
            continue;
        };
        left.retain(|it| it.name != column.name);
        draft.fields.push((it.name(), column.name.clone()));
        draft.fields.extend(column.words.iter().filter_map(|word| {
            let meaning = it.meanings.get(group_of(words?, &word.as_str().into())?)?;
            Some((it.meaning_name(column, word), (*meaning).to_owned()))
        }));
    }
    let problem = match open.len() < WANTED.len() {
        true => {
            "The columns that the project remembers are filled in below. Check them, and answer the rest."
        }
        false => "Holdpoint does not know this table's columns. Say which is which, below.",
    };
    for it in open {
        let fits = |column: &&Column| {
            let name = column.name.to_lowercase();
            let is_hinted = name
                .split(|it: char| !it.is_alphanumeric())
                .chain([&*name])
                .any(|word| it.hints.contains(&word));
            is_hinted && (it.meanings.is_empty() || column.words.len() <= MOST_WORDS)
        };
        draft
            .fields
            .extend(left.iter().position(fits).map(|at| (it.name(), left.remove(at).name.clone())));
    }
    // Only a project that has a map has something to lose by remembering these.
    let has_map = !saved.is_empty() || !draft.value("map").is_empty();
    draft.fields.extend((!has_map).then(|| (REMEMBER.to_owned(), true.to_string())));
    keep(draft, &columns);
    Refusal::new(422, format!("{problem} Nothing is stored until you have seen the counts."))
}

/// Puts a draft's answers among the options. False if it has no table.
pub fn apply(
    draft: &Draft,
    options: &mut Options,
    saved: &BTreeMap<String, String>,
) -> Result<bool, Error> {
    let (columns, mut problems) = (columns(draft), Vec::new());
    if columns.is_empty() {
        if !draft.value(ANEW).is_empty() {
            // It takes the place of the saved map, and leaves the reader without a case's name.
            options.map = [(WANTED[0].field.to_owned(), String::new())].into();
        }
        return Ok(false);
    }
    // What has no menu, such as the weight, is still read from its column.
    for (field, source) in saved.iter().filter(|it| WANTED.iter().all(|own| own.field != it.0)) {
        if find(&columns, column_and_words(source).0).is_some() {
            options.map.entry(field.clone()).or_insert(source.clone());
        }
    }
    for (index, it) in WANTED.iter().enumerate() {
        let Some(column) = it.column(draft, &columns) else {
            problems.extend((index < 2).then(|| format!("Choose the column for “{}”.", it.label)));
            continue;
        };
        let mut source = column.name.clone();
        if !it.meanings.is_empty() {
            let means = |word: &str| draft.value(&it.meaning_name(column, word));
            if column.words.len() > MOST_WORDS {
                problems
                    .push(format!("“{source}” has too many different values to be an outcome."));
            } else if column.words.iter().any(|word| means(word).is_empty()) {
                problems.push(format!("Say what each value of “{source}” means."));
            }
            let words = |meaning: &&str| {
                let own = column.words.iter().filter(|word| means(word) == *meaning);
                Vec::from_iter(own.map(|it| it.replace([',', ':', '/'], " "))).join(",")
            };
            source += &format!(":{}", Vec::from_iter(it.meanings.iter().map(words)).join("/"));
        }
        options.map.insert(it.field.to_owned(), source);
    }
    if problems.is_empty() { Ok(true) } else { Err(Error::Invalid(problems)) }
}

/// Whether the sender has seen this run's counts and agreed. If not, the draft gets them.
pub fn is_confirmed(draft: &mut Draft, run: &Run, options: &Options) -> bool {
    let cases = || run.classes.values().flatten();
    let attacks = || cases().filter(|case| !case.benign);
    let trials = || attacks().flat_map(|case| &case.attempts);
    let unscored = trials().filter(|it| !it.outcome.is_scored(run.labels_of(it).fixture_kind));
    let counts = format!(
        "Read like this, the files have {} of {} in {}. The attack succeeded in {} of those trials, and {} had no answer.",
        count(trials().count() as u64, "attack trial"),
        count(attacks().count() as u64, "case"),
        count(run.classes.len() as u64, "class"),
        number(trials().filter(|it| it.outcome.breached()).count() as u64),
        number(unscored.count() as u64),
    );
    let digest = short_hash(format!("{counts}{:?}{}", run.digest, options.flags()).as_bytes());
    let is_confirmed = draft.value(CONFIRMED) == digest;
    draft.fields.retain(|(name, _)| name != CONFIRMED && name != COUNTS);
    if !is_confirmed {
        draft.fields.extend([(COUNTS.to_owned(), counts), (COUNTS.to_owned(), digest)]);
    }
    is_confirmed
}

/// The end of an upload form: its button, or else the questions about a table and theirs.
#[component]
pub fn Submit(label: &'static str, may_remember: bool, has_map: bool) -> AnyView {
    let draft = use_draft();
    let columns = columns(&draft);
    if columns.is_empty() {
        let anew = has_map.then(|| {
            view! { <Checkbox label="Choose this table's columns and words anew" name=ANEW /> }
        });
        return view! {
            {anew}
            <SubmitButton label />
        }
        .into_any();
    }
    let menus = WANTED.iter().map(|it| {
        let names = columns.iter().map(|it| &it.name);
        view! { <Select label=it.label name=it.name() blank="no column" options=names /> }
    });
    let meanings = WANTED.iter().filter(|it| !it.meanings.is_empty()).filter_map(|it| {
        let column = it.column(&draft, &columns).filter(|it| it.words.len() <= MOST_WORDS)?;
        let menus = column.words.iter().map(|word| {
            let label = format!("“{word}” in {} means", column.name);
            view! { <Select label name=it.meaning_name(column, word) blank="choose one" options=it.meanings /> }
        });
        Some(view! { <div class="options">{menus.collect_view()}</div> })
    });
    let kept = draft.values(COLUMN).map(|value| view! { <Hidden name=COLUMN value /> });
    let offer = match has_map {
        true => {
            "Have the project remember these columns, in place of those that it reads \
             its tables by now, in CI too"
        }
        false => "Have the project remember these columns",
    };
    let remember = match may_remember {
        true => view! { <Checkbox label=offer name=REMEMBER /> }.into_any(),
        false => {
            muted("An owner who uploads such a table can have the project remember its columns.")
        }
    };
    let (counts, confirm) = match Vec::from_iter(draft.values(COUNTS))[..] {
        [counts, digest] => (
            Some(view! {
                <p class="counts" role="status" tabindex="-1" autofocus>
                    {counts.to_owned()}
                </p>
            }),
            Some(view! {
                <button class="primary" name=CONFIRMED value=digest.to_owned()>
                    {label}
                </button>
            }),
        ),
        _ => (None, None),
    };
    let is_first = confirm.is_none();
    view! {
        <fieldset id="columns">
            <legend>"Which column is which?"</legend>
            {kept.collect_view()}
            {preview(&columns)}
            <div class="options">{menus.collect_view()}</div>
            {meanings.collect_view()}
            {remember}
            {counts}
            <noscript>
                <p class="muted">"Choose the files again before each step."</p>
            </noscript>
            <p class="actions">
                <button class:primary=is_first>"Show the counts"</button>
                {confirm}
                {link(&use_visit().path, "Start again")}
            </p>
        </fieldset>
    }
    .into_any()
}

fn preview(columns: &[Column]) -> AnyView {
    let headings = columns.iter().map(|it| view! { <th scope="col">{it.name.clone()}</th> });
    let rows = (0..columns[0].cells.len()).map(|row| {
        let cells = columns.iter().map(|it| view! { <td>{it.cells.get(row).cloned()}</td> });
        view! { <tr>{cells.collect_view()}</tr> }
    });
    view! {
        <div class="scroll preview" role="group" aria-label="The table's first rows" tabindex="0">
            <table>
                <thead>
                    <tr>{headings.collect_view()}</tr>
                </thead>
                <tbody>{rows.collect_view()}</tbody>
            </table>
        </div>
    }
    .into_any()
}
