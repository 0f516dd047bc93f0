//! Checking an evidence bundle: its signature, and then its verdict from the uploads.

use std::fmt::Display;
use std::io::{self, BufReader, Read, Seek, Write};

use serde::de::DeserializeOwned;
use zip::ZipArchive;

use super::bundle::{LOG, MANIFEST, POLICY, REPORT, check_seal};
use super::{LoggedEntry, Manifest, PublicKeys, Source, Untrusted, untrusted};
use holdpoint_domain::gate::report::{Report, Verdict};
use holdpoint_domain::gate::{RULES_VERSION, evaluate};
use holdpoint_domain::ledger::audit;
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::Run;
use holdpoint_readers::Reader;

/// A bundle that is as it was signed.
#[derive(Clone, Debug)]
pub struct Checked {
    pub manifest: Manifest,
    /// As recorded.
    pub verdict: Verdict,
    /// What this version finds instead, if another version's rules judged it.
    pub today: Option<String>,
}

/// Each upload is unpacked into `scratch` in its turn.
pub fn check_bundle(
    mut bundle: impl Read + Seek,
    scratch: impl Read + Write + Seek,
    keys: &PublicKeys,
) -> Result<Checked, Untrusted> {
    check_seal(&mut bundle, keys)?;
    let mut archive = Archive(ZipArchive::new(bundle).map_err(unreadable)?, scratch);
    let manifest: Manifest = archive.json(MANIFEST)?;
    if manifest.holdpoint_evidence > Manifest::LAYOUT {
        return Err(unreadable("it comes from a later Holdpoint, so use that one"));
    }
    check_log(&manifest, &archive.json::<Vec<_>>(LOG)?, keys)?;
    let stored: Report = archive.json(REPORT)?;
    let difference = match archive.judge(&manifest) {
        Ok(now) => difference(&stored, &now),
        Err(why) => Some(why.to_string()),
    };
    match difference {
        Some(difference) if manifest.run.rules_version == RULES_VERSION => {
            Err(untrusted(difference))
        }
        today => Ok(Checked { verdict: stored.verdict, today, manifest }),
    }
}

fn check_log(manifest: &Manifest, log: &[LoggedEntry], keys: &PublicKeys) -> Result<(), Untrusted> {
    let is_changed = |it: &&LoggedEntry| {
        it.hash != audit::chain(&it.previous, it.number, it.at, &it.actor, &it.hashed)
    };
    let changed = log.iter().find(is_changed);
    let changed = changed.map(|it| format!("audit entry {} was changed", it.number));
    let is_forged = manifest.log_head.as_ref().is_some_and(|head| !head.is_signed_by(keys));
    let forged = is_forged.then(|| "its signature does not fit the key".to_owned());
    match manifest.log_problems.first().cloned().or(changed).or(forged) {
        Some(problem) => Err(untrusted(format!("the project's audit log was altered: {problem}"))),
        None => Ok(()),
    }
}

/// Fractions are left out, since their last digit can differ between machines.
fn difference(stored: &Report, now: &Report) -> Option<String> {
    let gist = |report: &Report| {
        let stops = report.stops().map(|it| (it.rule.clone(), it.action, it.class.clone()));
        let rows = report.classes.iter();
        let rows =
            rows.map(|it| (it.class.clone(), it.cases_run, it.cases_passed, it.failures.clone()));
        (Vec::from_iter(stops), Vec::from_iter(rows))
    };
    if stored.verdict != now.verdict {
        let (then, now) = (stored.verdict, now.verdict);
        return Some(format!("its files give the verdict {now}, but its report says {then}"));
    }
    (gist(stored) != gist(now))
        .then(|| "its files give the same verdict, with other findings or counts".to_owned())
}

fn unreadable(why: impl Display) -> Untrusted {
    untrusted(format!("its verdict cannot be recomputed: {why}"))
}

struct Archive<R, S>(ZipArchive<R>, S);

impl<R: Read + Seek, S: Read + Write + Seek> Archive<R, S> {
    fn json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Untrusted> {
        let member = self.0.by_name(name).map_err(unreadable)?;
        serde_json::from_reader(BufReader::new(member)).map_err(unreadable)
    }

    fn judge(&mut self, manifest: &Manifest) -> Result<Report, Untrusted> {
        let policy = Policy::read_text(self.0.by_name(POLICY).map_err(unreadable)?);
        let policy = Policy::parse(&policy.map_err(unreadable)?).map_err(unreadable)?;
        let run = self.run(&manifest.run)?;
        let baseline = manifest.baseline.as_ref().map(|it| self.run(it)).transpose()?;
        let day = manifest.submitted_at.date_naive();
        evaluate(&run, &policy, baseline.as_ref(), &manifest.history, day).map_err(unreadable)
    }

    fn unpack(&mut self, name: &str) -> io::Result<impl Read + Seek> {
        self.1.rewind()?;
        let size = io::copy(&mut self.0.by_name(name)?, &mut self.1)?;
        self.1.rewind()?;
        Ok((&mut self.1).take(size))
    }

    fn run(&mut self, source: &Source) -> Result<Run, Untrusted> {
        if source.has_trials {
            return self.json(&source.path_of_trials());
        }
        let mut reader = Reader::without_evidence(&source.options);
        for file in &source.files {
            let path = source.path_of(file);
            let upload = self.unpack(&path).map_err(unreadable)?;
            reader.set_retried(file.is_retried);
            reader.set_addition(file.addition);
            reader.add_file(&file.name, file.condition, upload).map_err(unreadable)?;
        }
        Ok(reader.finish().map_err(unreadable)?.corrected(source.corrections.clone()))
    }
}
