//! The manual's commands are run, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::Server;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const SET_UP: &str = "set -e
    holdpoint admin project add support-agent
    for role in owner approver; do holdpoint admin member add support-agent $role $role; done
    token() { holdpoint admin token add \"$@\"; }
    CI_TOKEN=$(token support-agent --branches '*') ADMIN_TOKEN=$(token --installation --user admin)
    OWNER_TOKEN=$(token support-agent --user owner --branches '*')
    APPROVER_TOKEN=$(token support-agent --user approver --branches '*')
    export HOLDPOINT_PROJECT=support-agent HOLDPOINT_TOKEN=$CI_TOKEN
    set -x\n";

fn pages(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| pages(&entry.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().is_some_and(|it| it == "md").then(|| path.into()))
        }
    }
}

fn manual() -> Vec<(PathBuf, String)> {
    let all = ["README.md", "CONTRIBUTING.md", "docs"]
        .iter()
        .flat_map(|it| pages(&Path::new(ROOT).join(it)));
    all.map(|page| (page.clone(), fs::read_to_string(page).unwrap())).collect()
}

/// A page's `sh` blocks run in order, beside the example files and a new server. A line that is
/// meant to fail ends in `# exits N`.
#[test]
fn every_sh_block_runs() {
    let mut ran = 0;
    for (page, text) in manual().iter().filter(|(_, text)| text.contains("```sh\n")) {
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let lines = blocks.flat_map(str::lines).map(|line| match line.split_once("# exits ") {
            Some((command, code)) => {
                format!("{command} && code=0 || code=$?; [ $code = {} ]\n", &code[..1])
            }
            None => format!("{line}\n"),
        });
        let script = format!("cp -R {ROOT}/docs/examples .\n{SET_UP}{}", String::from_iter(lines));
        println!("{}", page.display());
        Server::seeded().shell("ci").run(&script).exits(0);
        ran += 1;
    }
    assert!(ran > 5);
}

fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let mut broken = Vec::new();
    for (page, text) in manual() {
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|it| !it.starts_with("http")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let has_heading =
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            if !target.exists() || !(wanted.is_empty() || has_heading) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
