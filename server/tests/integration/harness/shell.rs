//! Someone at a shell: a folder of their own, and only the variables that a test gives them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::{env, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

use super::{BINARY, PASSING, eventually, trials, until};

#[derive(Clone)]
pub struct Shell {
    folder: Arc<TempDir>,
    variables: Vec<(String, String)>,
}

impl Default for Shell {
    fn default() -> Self {
        Self::new()
    }
}

impl Shell {
    /// Its folder has a passing run in `run.jsonl`.
    pub fn new() -> Self {
        let shell = Self { folder: TempDir::new().unwrap().into(), variables: Vec::new() };
        shell.write("run.jsonl", trials("email", PASSING));
        shell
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
        self.spawn(line).wait()
    }

    /// Starts a line of bash. Signals reach its last command if that is run with `exec`.
    pub fn spawn(&self, line: &str) -> Running {
        let (ours, output) =
            (Path::new(BINARY).parent().unwrap().display(), TempDir::new().unwrap());
        let mut bash = Command::new("bash");
        bash.args(["--norc", "-o", "pipefail", "-c", line]).current_dir(self.folder.path());
        bash.env_clear().env("PATH", format!("{ours}:{}", env::var("PATH").unwrap()));
        bash.env("GIT_CEILING_DIRECTORIES", self.folder.path().parent().unwrap());
        bash.envs(env::vars().filter(|(name, _)| name == "HOLDPOINT_POSTGRES_BIN"));
        let [out, err] = ["out", "err"].map(|name| File::create(output.path().join(name)).unwrap());
        bash.envs(self.variables.clone()).stdin(Stdio::null()).stdout(out).stderr(err);
        Running { child: bash.spawn().unwrap(), output, _folder: self.folder.clone() }
    }
}

/// A command under way. Dropping it kills it.
pub struct Running {
    child: Child,
    output: TempDir,
    _folder: Arc<TempDir>,
}

impl Running {
    /// Its standard output and standard error so far.
    pub fn output(&self) -> [String; 2] {
        let read = |name| fs::read(self.output.path().join(name)).unwrap();
        ["out", "err"].map(|name| String::from_utf8_lossy(&read(name)).into_owned())
    }

    /// Waits until it has written `text` to either.
    #[track_caller]
    pub fn says(&mut self, text: &str) {
        until(text, || {
            let (has_ended, output) = (self.has_ended(), self.output().concat());
            assert!(output.contains(text) || !has_ended, "it ended without `{text}`:\n{output}");
            output.contains(text)
        });
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&mut self, signal: Signal) {
        if !self.has_ended() {
            kill(Pid::from_raw(self.id() as i32), signal).unwrap();
        }
    }

    pub fn wait(&mut self) -> Ran {
        let status = eventually("the command to end", || self.child.try_wait().unwrap());
        let [out, err] = self.output();
        Ran { code: status.code().unwrap_or(-1), out, err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if thread::panicking() {
            eprintln!("A command that was still in use wrote:\n{}", self.output().concat());
        }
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
