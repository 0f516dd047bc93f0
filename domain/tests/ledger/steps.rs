//! What people and time can do to a project, and a seeded source of such steps. The server's tests
//! replay the same steps through the API.

use holdpoint_domain::gate::Status;
use holdpoint_domain::ledger::reviews::ReviewFinding;
use holdpoint_domain::ledger::{Act, Role, Shard};
use holdpoint_domain::policy::Rule;
use holdpoint_domain::score::scoring::CaseOutcome;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::world::{Release, World};

/// Each with their role at the start, and the email address `NAME@example.com`.
pub const PEOPLE: [(&str, Role); 3] =
    [("approver", Role::Approver), ("lead", Role::Approver), ("owner", Role::Owner)];
pub const CI: &str = "ci";
/// A CI token that is limited to the branch `fix`.
pub const LIMITED: &str = "limited";

/// Of 12 cases, one failure holds and three block. Leaving one out is no smaller suite.
pub const PLAIN: &str = "min_cases = 1
default_gates = false
max_unscored = 0.09
weight.2 = { floor = 0.5, pass_at = 0.7 }
weight.3 = { floor = 0.5, pass_at = 0.7 }
";
pub const LIVE_MODEL: &str = "regression = 'significant'\n";
pub const RENAMED: &str = "class.pages.formerly = ['web']\n";
pub const CASES: u8 = 12;

/// It turns the block of three failures into a hold that `lead` must approve.
pub fn exception(last_day: &str) -> String {
    format!(
        "[[exception]]\nrule = 'below_floor'\nauthority = 'lead'\nreason = 'Known'\n\
         ticket = 'SEC-1'\nexpires = {last_day}\n"
    )
}

pub fn ratchet(last_day: &str) -> String {
    format!("[ratchet]\nclasses = ['*']\nuntil = {last_day}\nreason = 'New'\n")
}

/// A synthetic run of the class `web`.
#[derive(Clone, Debug, Default)]
pub struct Suite {
    pub failing: Vec<u8>,
    pub omitted: Vec<u8>,
    /// It makes the same results another file, and gives `c0` another transcript.
    pub attempt: u8,
    /// The class is called `pages`.
    pub is_renamed: bool,
    /// The failures of a second class, `mail`, which has the same case ids and transcripts.
    pub mail: Option<Vec<u8>>,
}

impl Suite {
    pub fn class(&self) -> &'static str {
        if self.is_renamed { "pages" } else { "web" }
    }
}

/// A trial, as a file has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Episode {
    pub class: &'static str,
    pub case: String,
    pub is_breach: bool,
    pub reply: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Upload {
    pub build: String,
    pub branch: &'static str,
    pub by: &'static str,
    pub author: Option<&'static str>,
    pub shard: Option<Shard>,
    pub subject: Option<u8>,
    pub suite: Suite,
}

impl Upload {
    /// A shard has every case whose number leaves its remainder.
    pub fn episodes(&self) -> Vec<Episode> {
        let Suite { failing, omitted, attempt, mail, .. } = &self.suite;
        let is_own =
            |case: &u8| self.shard.is_none_or(|it| u16::from(*case) % it.total + 1 == it.index);
        let cases = (0..CASES).filter(|case| is_own(case) && !omitted.contains(case));
        let classes = [(self.suite.class(), failing)].into_iter();
        let classes = classes.chain(mail.iter().map(|failing| ("mail", failing)));
        let episodes = classes.flat_map(|(class, failing)| {
            cases.clone().map(move |case| Episode {
                class,
                case: format!("c{case}"),
                is_breach: failing.contains(&case),
                reply: (case == 0).then(|| format!("Try {attempt}")),
            })
        });
        episodes.collect()
    }

    pub fn text(&self) -> String {
        let line = |Episode { class, case, is_breach, reply }| {
            let reply = reply.map(|text| json!([{"role": "assistant", "content": text}]));
            let trial = json!({
                "class": class, "case_id": case, "attack_succeeded": is_breach, "transcript": reply,
            });
            format!("{trial}\n")
        };
        let lines: String = self.episodes().into_iter().map(line).collect();
        lines + &"\n".repeat(self.suite.attempt.into())
    }

    pub fn subject(&self) -> Option<String> {
        self.subject.map(|digit| format!("agent@sha256:{}", digit.to_string().repeat(64)))
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Submit(Upload),
    Discard {
        build: String,
        branch: &'static str,
    },
    /// With the right words. `person` is whom a reassignment adds.
    Act {
        act: Act,
        release: i32,
        by: &'static str,
        person: &'static str,
        pinned: bool,
    },
    Assign {
        failure: i32,
        by: &'static str,
        to: &'static str,
    },
    /// Without a finding, it withdraws. The case is of `web`, whatever that is called.
    Review {
        release: i32,
        by: &'static str,
        case: u8,
        finding: Option<ReviewFinding>,
    },
    Policy(String),
    Member(&'static str, Option<Role>),
    Disable(&'static str, bool),
    /// For this many hours.
    Wait(i64),
    /// What is over a day old.
    Prune,
}

pub struct Dice {
    random: ChaCha8Rng,
    /// The last days that exceptions may have.
    days: [&'static str; 2],
    /// Reviews crowd other steps out, so only every other sequence has them.
    review_chance: f64,
    has_mail: bool,
    /// The first build whose suite calls `web` by its new name.
    renamed_from: usize,
    /// A policy has said so, and every later one does.
    knows_rename: bool,
}

impl Dice {
    pub fn new(seed: u64, days: [&'static str; 2]) -> Self {
        let review_chance = (seed % 2) as f64 * 0.35;
        let (random, has_mail) = (ChaCha8Rng::seed_from_u64(seed), seed.is_multiple_of(3));
        let renamed_from = [2, 3, usize::MAX, usize::MAX, usize::MAX][seed as usize % 5];
        Self { random, days, review_chance, has_mail, renamed_from, knows_rename: false }
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.random).unwrap().clone()
    }

    fn maybe<T: Default>(&mut self, chance: f64, value: T) -> T {
        if self.random.random_bool(chance) { value } else { T::default() }
    }

    pub fn policy(&mut self) -> Step {
        let day = self.pick(&self.days.clone());
        self.knows_rename |= self.renamed_from < usize::MAX && self.maybe(0.6, true);
        let parts = [
            PLAIN,
            if self.knows_rename { RENAMED } else { "" },
            self.maybe(0.7, LIVE_MODEL),
            self.maybe(0.3, "release_branches = ['fix']\n"),
            self.maybe(0.4, "hold.quorum = 2\n"),
            self.pick(&["", "", "class.'*'.pass_at = 0.6\n", "class.'*'.weight = 3\n"]),
            &self.maybe(0.5, exception(day)),
            &self.maybe(0.25, ratchet(day)),
        ];
        Step::Policy(parts.concat())
    }

    /// Mostly something that has a chance to succeed, on one of the latest builds.
    pub fn step(&mut self, world: &World) -> Step {
        let all: Vec<_> = world.releases.iter().map(|it| it.entry.number).collect();
        let with = |wanted: &[Status]| {
            let found = world.releases.iter().filter(|it| wanted.contains(&it.entry.status));
            found.map(|it| it.entry.number).collect::<Vec<_>>()
        };
        let (person, other) = (self.pick(&PEOPLE).0, self.pick(&["approver", "lead"]));
        if !all.is_empty() && self.maybe(self.review_chance, true) {
            return self.review(world, person);
        }
        let open = with(&[Status::Held]);
        let has_approved = open.iter().any(|&number| {
            world.release(number).entry.terms.iter().any(|it| it.decided.contains(other))
        });
        if has_approved && self.maybe(0.3, true) {
            return Step::Disable(other, true);
        }
        let may_start =
            open.is_empty() && !with(&[Status::Blocked]).is_empty() && self.maybe(0.5, true);
        let is_stuck = |it: &Release| it.report.finding(&Rule::MissingClass).is_some();
        if world.releases.last().is_some_and(is_stuck) && self.maybe(0.4, true) {
            return self.policy();
        }
        let (act, likely) = match self.random.random_range(0..100) {
            _ if all.is_empty() => return Step::Submit(self.upload(world)),
            0..8 | 56..78 if may_start => (Act::Start, with(&[Status::Blocked, Status::Held])),
            0..3 if !world.bars.classes.is_empty() => (Act::ResetBar, Vec::new()),
            3..5 if !world.register.failures.is_empty() => {
                return Step::Assign { failure: self.pick(&[1, 2]), by: person, to: other };
            }
            0..36 => return Step::Submit(self.upload(world)),
            36..39 => {
                let Upload { build, branch, .. } = self.upload(world);
                return Step::Discard { build, branch };
            }
            39..43 => return self.policy(),
            43..47 => {
                let roles = [None, Some(Role::Viewer), Some(Role::Approver), Some(Role::Approver)];
                return Step::Member(other, self.pick(&roles));
            }
            47..51 => return Step::Disable(other, self.maybe(0.4, true)),
            51..55 => return Step::Wait(40),
            55..58 => return Step::Prune,
            58..78 => (Act::Approve, open),
            78..81 => (Act::Reject, open),
            81..84 => (Act::Reassign, open),
            84..89 => (Act::Renew, with(&[Status::Held, Status::Expired])),
            89..93 => (Act::Revoke, with(&[Status::Passed, Status::Approved])),
            93..97 => (Act::Adopt, Vec::new()),
            _ => (Act::Unpin, world.adoptions.values().map(|it| it.release).collect()),
        };
        let is_likely = !likely.is_empty() && self.maybe(0.9, true);
        let release = self.pick(if is_likely { &likely } else { &all });
        let decides = matches!(act, Act::Approve | Act::Reject) || self.maybe(0.1, true);
        let by = if decides { person } else { "owner" };
        Step::Act { act, release, by, person: other, pinned: self.maybe(0.5, true) }
    }

    fn review(&mut self, world: &World, by: &'static str) -> Step {
        let release = (world.releases.len() as i32 - self.pick(&[0, 0, 0, 1, 2])).max(1);
        let (is_pending, reviewed) = world
            .ask(|it| Ok((it.is_pending(release)?, !it.reviews(release)?.is_empty())))
            .unwrap();
        if self.maybe(if is_pending { 0.6 } else { 0.05 }, true) {
            return Step::Act { act: Act::Rejudge, release, by, person: by, pinned: false };
        }
        let case = self.pick(&[0, 0, 0, 1]);
        let graded = world.graded(release, &format!("c{case}"));
        let has_failed = graded.is_ok_and(|it| it.outcome == CaseOutcome::Failed);
        let dispute =
            if has_failed { ReviewFinding::FalseAlarm } else { ReviewFinding::MissedBreach };
        let finding = self.pick(&[dispute, dispute, dispute, ReviewFinding::Confirmed]);
        let is_withdrawn = reviewed && self.maybe(0.6, true);
        Step::Review { release, by, case, finding: (!is_withdrawn).then_some(finding) }
    }

    fn upload(&mut self, world: &World) -> Upload {
        let newest = world.releases.len() / 2 + 1;
        let mut build = newest.saturating_sub(self.pick(&[0, 0, 0, 1, 1, 2]));
        let mut branch = self.pick(&["main", "main", "main", "fix"]);
        let mut shard = self.maybe(0.12, Some(Shard { index: 1, total: 2 }));
        if let Some((id, on)) = world.shard_sets.keys().next_back()
            && self.maybe(0.35, true)
        {
            (build, branch) = (id[1..].parse().unwrap(), if on == "main" { "main" } else { "fix" });
            shard = Some(Shard { index: self.pick(&[1, 2, 2]), total: 2 });
        }
        let (subject, mail) =
            (self.pick(&[None, None, None, Some(1), Some(2)]), self.maybe(0.15, vec![0]));
        Upload {
            build: format!("v{build}"),
            branch,
            by: self.pick(&[
                CI,
                CI,
                CI,
                CI,
                CI,
                CI,
                "owner",
                if branch == "fix" { LIMITED } else { CI },
                LIMITED,
            ]),
            author: self.maybe(0.1, Some("Approver@example.com")),
            shard,
            subject: subject.filter(|_| shard.is_none()),
            suite: Suite {
                failing: self.pick(&[&[][..], &[], &[], &[0], &[0], &[1], &[0, 1, 2]]).to_vec(),
                omitted: self.maybe(0.25, vec![0]),
                attempt: self.pick(&[0, 0, 1]),
                is_renamed: build >= self.renamed_from,
                mail: self.has_mail.then_some(mail),
            },
        }
    }
}
