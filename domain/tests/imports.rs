//! In every crate of the workspace, sibling files and folders form no circle of imports.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The words of a path, from the crate's root.
type Words = Vec<String>;

/// Each module of a crate, with the paths within the crate that it names.
type Modules = BTreeMap<Words, Vec<Words>>;

fn is_word(it: char) -> bool {
    it.is_alphanumeric() || it == '_'
}

/// The paths of the path or `use` tree at the start of `text`, and the text after it.
fn paths(text: &str) -> (Vec<Words>, &str) {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        let mut all = Vec::new();
        loop {
            let (found, after) = paths(rest);
            all.extend(found);
            let (end, after) = after.split_at(after.find([',', '}']).unwrap() + 1);
            if end.ends_with('}') {
                return (all, after);
            }
            rest = after;
        }
    }
    let (word, rest) = text.split_at(text.find(|it| !is_word(it)).unwrap_or(text.len()));
    let (tails, rest) = rest.strip_prefix("::").map_or((vec![Vec::new()], rest), paths);
    (tails.into_iter().map(|tail| [vec![word.to_owned()], tail].concat()).collect(), rest)
}

/// A unit test may build its input with any part of the crate.
fn named_in(module: &[String], source: &str) -> Vec<Words> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let code = Vec::from_iter(code.filter(|it| !it.trim_start().starts_with("//"))).join("\n");
    let starts = ["crate::", "super::", "use "].into_iter().flat_map(|it| code.match_indices(it));
    let starts = starts.filter(|(at, _)| !code[..*at].ends_with(|it| is_word(it) || it == ':'));
    let found = starts.flat_map(|(at, _)| paths(code[at..].trim_start_matches("use ")).0);
    let absolute = |path: Words| {
        path.into_iter().fold(module.to_vec(), |mut path, word| {
            match &*word {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" | "" => {}
                _ => path.push(word),
            }
            path
        })
    };
    found.map(absolute).collect()
}

fn read(folder: &Path, parent: &[String], modules: &mut Modules) {
    for file in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let own = (!["mod", "lib"].contains(&name)).then(|| name.to_owned());
        let module = Vec::from_iter(parent.iter().cloned().chain(own));
        if file.is_dir() {
            read(&file, &module, modules);
        } else if file.extension().is_some_and(|it| it == "rs") && name != "tests" {
            let named = named_in(&module, &fs::read_to_string(&file).unwrap());
            modules.insert(module, named);
        }
    }
}

/// The module that declares what `path` names, even if a parent passes it on.
fn home<'a>(path: &'a [String], modules: &'a Modules) -> &'a [String] {
    let depth = (0..=path.len()).rfind(|it| modules.contains_key(&path[..*it])).unwrap();
    let (module, name) = (&path[..depth], path.get(depth));
    let is_source = |it: &&Words| {
        let is_inner = it.len() > depth + 1 && modules.contains_key(&it[..=depth]);
        it.last() == name && (is_inner || !it.starts_with(module))
    };
    modules[module].iter().find(is_source).map_or(module, |it| home(it, modules))
}

fn circles(modules: &Modules) -> BTreeSet<Vec<String>> {
    let mut reach = BTreeMap::<String, BTreeSet<String>>::new();
    for (module, path) in modules.iter().flat_map(|(it, all)| all.iter().map(move |to| (it, to))) {
        let used = home(path, modules);
        if let Some(fork) = module.iter().zip(used).position(|(one, other)| one != other) {
            reach.entry(module[..=fork].join("/")).or_default().insert(used[..=fork].join("/"));
        }
    }
    for via in Vec::from_iter(reach.keys().cloned()) {
        let onward = reach[&via].clone();
        reach.values_mut().filter(|it| it.contains(&via)).for_each(|it| it.extend(onward.clone()));
    }
    let circle = |(module, reached): (&String, &BTreeSet<String>)| {
        let leads_back = |it: &&String| reach.get(*it).is_some_and(|it| it.contains(module));
        Vec::from_iter(reached.iter().filter(leads_back).cloned())
    };
    reach.iter().map(circle).filter(|it| !it.is_empty()).collect()
}

#[test]
fn no_crate_has_a_circle() {
    let (workspace, mut found) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), BTreeMap::new());
    let crates = fs::read_dir(workspace).unwrap().map(|it| it.unwrap().path());
    let crates = Vec::from_iter(crates.filter(|it| it.join("src/lib.rs").exists()));
    assert!(crates.len() >= 8, "{crates:?}");
    for folder in crates {
        let (name, mut modules) = (folder.file_name().unwrap().display(), Modules::new());
        read(&folder.join("src"), &[], &mut modules);
        found.extend(circles(&modules).into_iter().map(|it| (format!("{name}: {}", it[0]), it)));
    }
    assert!(found.is_empty(), "these import each other: {found:#?}");
}

#[test]
fn a_circle_is_found_through_a_parent_a_list_or_a_folder() {
    let of = |last: &str| {
        let sources = [
            (vec![], "pub use a::{A, Other};"),
            (vec!["a"], "use crate::{b::{self, inner::B}, Elsewhere};"),
            (vec!["b"], ""),
            (vec!["b", "inner"], last),
        ];
        let module = |(words, source): (Vec<&str>, _)| {
            let words = Vec::from_iter(words.into_iter().map(str::to_owned));
            (words.clone(), named_in(&words, source))
        };
        Vec::from_iter(circles(&sources.into_iter().map(module).collect()))
    };
    for closing in ["use crate::A;", "use super::super::a::*;", "fn it() { crate::a::run() }"] {
        assert_eq!(of(closing), [["a", "b"]], "{closing}");
    }
    assert!(of("/// See [`crate::A`].\nuse crate::Elsewhere;").is_empty());
}
