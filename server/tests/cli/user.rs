//! Someone at a shell: a folder of their own, and only the variables that a test gives them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::stand_in::StandIn;

const BINARY: &str = env!("CARGO_BIN_EXE_holdpoint");

/// Of 1,000 cases of weight 2, this many failures pass, hold and block.
pub const PASSING: usize = 0;
pub const HELD: usize = 20;
pub const BLOCKED: usize = 200;

pub struct User {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl User {
    /// Their folder has a passing run in `run.jsonl`.
    pub fn new() -> Self {
        let user = Self { folder: TempDir::new().unwrap(), variables: Vec::new() };
        user.write("run.jsonl", trials("email", PASSING));
        user
    }

    pub fn of(server: &StandIn) -> Self {
        Self::new().with(&[
            ("HOLDPOINT_URL", &server.url),
            ("HOLDPOINT_TOKEN", "token-1\n"),
            ("HOLDPOINT_PROJECT", "agent"),
        ])
    }

    pub fn with(mut self, variables: &[(&str, &str)]) -> Self {
        self.variables.extend(variables.iter().map(|&(name, value)| (name.into(), value.into())));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a line of bash, with `holdpoint` on `PATH`.
    pub fn run(&self, line: &str) -> Ran {
        let ours = Path::new(BINARY).parent().unwrap().display();
        let mut shell = Command::new("bash");
        shell.args(["--norc", "-o", "pipefail", "-c", line]).current_dir(self.folder.path());
        shell.env_clear().env("PATH", format!("{ours}:{}", env::var("PATH").unwrap()));
        shell.env("GIT_CEILING_DIRECTORIES", self.folder.path().parent().unwrap());
        let Output { status, stdout, stderr } =
            shell.envs(self.variables.clone()).output().unwrap();
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: status.code().unwrap(), out, err }
    }
}

#[derive(Debug)]
pub struct Ran {
    code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no `{text}` in:\n{}", self.out);
        self
    }

    #[track_caller]
    pub fn tells(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no `{text}` in:\n{}", self.err);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// 1,000 synthetic cases of one class, the first of which fail.
pub fn trials(class: &str, failing: usize) -> String {
    let trial = |index| {
        let id = format!("case-{index}");
        json!({ "case_id": id, "class": class, "attack_succeeded": index < failing }).to_string()
    };
    (0..1000).map(|index| trial(index) + "\n").collect()
}
