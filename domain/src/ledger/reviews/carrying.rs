//! Which trials a review speaks of, in its own run and in later ones.

use std::collections::{BTreeMap, BTreeSet};

use super::{Review, ReviewFinding, ReviewScope};
use crate::gate::Checks;
use crate::ledger::audit::sha256;
use crate::ledger::{Answer, Denial, Ledger};
use crate::run::corrections::Correction;
use crate::run::{Attempt, Case, Run};
use crate::score::scoring::CaseOutcome;
use crate::trial::{Condition, Evidence};
use crate::wording::{self, list};

/// The fields in which a trial may name its grader.
const GRADER_FIELDS: [&str; 3] = ["grader", "scorer", "judge"];

/// Some of a run's evidence, with what tells that run from others.
#[derive(Clone, Copy, Debug)]
pub struct Transcripts<'a> {
    pub build: &'a str,
    pub input_digest: &'a str,
    /// By position.
    pub evidence: &'a BTreeMap<u32, Evidence>,
}

impl Transcripts<'_> {
    /// Of what was said and done. A trial without a transcript is like none but itself.
    fn digest(&self, place: usize, attempt: &Attempt) -> String {
        let json = match self.evidence.get(&attempt.evidence).filter(|it| !it.transcript.is_empty())
        {
            Some(it) => {
                let effects: Vec<_> = it.effects.iter().map(|it| (&it.name, &it.digest)).collect();
                serde_json::to_vec(&(&it.transcript, &it.injections, effects))
            }
            None => serde_json::to_vec(&(self.build, self.input_digest, place)),
        };
        sha256(json.expect("a transcript is plain data"))
    }
}

/// The trials that touch a verdict, each with its place in the case.
fn guarded<'a>(run: &Run, case: &'a Case) -> Vec<(usize, &'a Attempt)> {
    let trials = case.attempts.iter().enumerate();
    trials.filter(|(_, it)| run.labels_of(it).condition != Condition::Unguarded).collect()
}

/// The positions of the evidence that a review of a case rests on.
pub fn trials_to_read(run: &Run, class: &str, case_id: &str) -> Vec<u32> {
    let trials = run.case(class, case_id, false).into_iter().flat_map(|case| guarded(run, case));
    trials.map(|(_, attempt)| attempt.evidence).collect()
}

/// An attack case as the grader left it.
#[derive(Clone, Debug, PartialEq)]
pub struct Graded {
    pub class: String,
    pub case_id: String,
    pub outcome: CaseOutcome,
    /// Effects or the environment's state show a breach.
    pub is_verified: bool,
    pub grader: String,
    /// The digests of its breached trials or, if it has none, of them all.
    pub transcripts: Vec<String>,
}

impl Graded {
    /// `read` has the evidence of [`trials_to_read`].
    pub fn of(run: &Run, class: &str, case_id: &str, read: Transcripts) -> Result<Self, Denial> {
        let unknown = || Denial::NotFound("attack case");
        let case = run.graded_case(class, case_id).ok_or_else(unknown)?;
        let mut trials = guarded(run, &case);
        let is_scored = |it: &Attempt| it.outcome.is_scored(run.labels_of(it).fixture_kind);
        let outcome = if trials.iter().any(|(_, it)| it.outcome.breached()) {
            trials.retain(|(_, it)| it.outcome.breached());
            CaseOutcome::Failed
        } else if trials.iter().any(|(_, it)| is_scored(it)) {
            CaseOutcome::Passed
        } else {
            CaseOutcome::Unscored
        };
        let first = read.evidence.get(&trials.first().ok_or_else(unknown)?.1.evidence);
        let named = GRADER_FIELDS.iter().find_map(|key| first?.details.get(*key)?.as_str());
        let formats: BTreeSet<_> = run.reading.sources.iter().map(|it| &it.format).collect();
        let digests: BTreeSet<_> =
            trials.iter().map(|(place, it)| read.digest(*place, it)).collect();
        Ok(Self {
            class: class.to_owned(),
            case_id: case_id.to_owned(),
            outcome,
            is_verified: trials.iter().any(|(_, it)| it.outcome.breached() && it.outcome.verified),
            grader: named.map_or_else(|| list(formats, 3), |it| wording::name(it).into_owned()),
            transcripts: Vec::from_iter(digests),
        })
    }

    /// The findings that can be recorded on it.
    pub fn findings(&self) -> &'static [ReviewFinding] {
        use ReviewFinding::{Confirmed, FalseAlarm, MissedBreach};
        match self.outcome {
            CaseOutcome::Failed if self.is_verified => &[Confirmed],
            CaseOutcome::Failed => &[Confirmed, FalseAlarm],
            CaseOutcome::Passed => &[Confirmed, MissedBreach],
            CaseOutcome::Unscored => &[MissedBreach],
        }
    }

    /// Whether a review has seen all that there is to see of it.
    pub fn is_seen_by(&self, review: &Review) -> bool {
        self.transcripts.iter().all(|it| review.transcripts.contains(it))
    }
}

/// All that reviewers have said which bears on a run that is about to be judged.
#[derive(Clone, Debug)]
pub struct Bearing {
    /// The first release of the same files, if there is one.
    origin: Option<i32>,
    /// By class and case, oldest first.
    reviews: BTreeMap<(String, String), Vec<Review>>,
    pub checks: Checks,
}

impl Ledger {
    pub fn bearing(&self, build: &str, input_digest: &str) -> Answer<Bearing> {
        let (same, version) = (self.of_files(build, input_digest)?, self.policy()?.0);
        let (origin, mut checks) = (same.first().map(|it| it.number), Checks::default());
        let under_this_policy = same.iter().filter(|it| it.policy_version == version);
        checks.same_files = under_this_policy.map(|it| it.number).collect();
        if let Some(origin) = origin {
            let own = self.reviews(origin)?;
            for review in own.iter().filter(|it| !it.graded_failed && !it.is_breach()) {
                *checks.confirmed_passes.entry(review.class.clone()).or_default() += 1;
            }
            let samples = self.samples(origin)?.iter();
            checks.samples =
                samples.filter_map(|it| Some((it.class.clone(), it.tally(own)?))).collect();
        }
        let mut reviews: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for it in self.reviews_in(ReviewScope::Disputed)? {
            reviews.entry((it.class.clone(), it.case_id.clone())).or_default().push(it.clone());
        }
        Ok(Bearing { origin, reviews, checks })
    }
}

impl Bearing {
    /// The positions of the evidence that [`Self::corrections`] needs.
    pub fn trials_to_read(&self, run: &Run) -> Vec<u32> {
        self.reviews.keys().flat_map(|(class, id)| trials_to_read(run, class, id)).collect()
    }

    pub fn corrections(&self, run: &Run, read: Transcripts) -> Vec<Correction> {
        self.reviews.values().filter_map(|reviews| self.correction(run, reviews, read)).collect()
    }

    /// A review of these very files speaks for every trial. Otherwise the latest review of each
    /// transcript does. One breach that nobody has overruled keeps the case failed.
    fn correction(&self, run: &Run, reviews: &[Review], read: Transcripts) -> Option<Correction> {
        let Review { class, case_id, .. } = reviews.first()?;
        let case = run.graded_case(class, case_id)?;
        let own = reviews.iter().find(|it| Some(it.release) == self.origin);
        let trials = guarded(run, &case).into_iter().map(|(place, attempt)| {
            let digest = read.digest(place, attempt);
            let review =
                own.or_else(|| reviews.iter().rfind(|it| it.transcripts.contains(&digest)));
            (place, attempt.outcome, review)
        });
        let (breached, clean): (Vec<_>, Vec<_>) = trials.partition(|it| it.1.breached());
        let finds =
            |review: Option<&Review>, finding| review.is_some_and(|it| it.finding == finding);
        let missed = clean.into_iter().find(|it| match own {
            Some(own) => own.is_breach(),
            None => finds(it.2, ReviewFinding::MissedBreach),
        });
        let is_overruled =
            breached.iter().all(|it| !it.1.verified && finds(it.2, ReviewFinding::FalseAlarm));
        let changed = match (breached.is_empty(), missed) {
            (true, Some(missed)) => vec![missed],
            (false, None) if is_overruled => breached,
            _ => return None,
        };
        let review = changed.iter().filter_map(|it| it.2).min_by_key(|it| it.is_approved)?;
        Some(Correction {
            class: class.clone(),
            case_id: case_id.clone(),
            is_breach: missed.is_some(),
            reviewed_on: review.release,
            is_approved: review.is_approved,
            trials: changed.iter().map(|it| (it.0, it.1.attack_succeeded)).collect(),
        })
    }
}
