//! A project kept in memory, as the store keeps one in PostgreSQL: it answers a ledger's needs and
//! makes its writes, and decides nothing.

#[path = "lookups.rs"]
mod lookups;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use chrono::TimeDelta;
use holdpoint_domain::gate::{Bars, Results, RunResults, suggest};
use holdpoint_domain::ledger::failures::{Register, TypedTriage};
use holdpoint_domain::ledger::reviews::{Graded, Review, ReviewWrite, Reviewing, Sample};
use holdpoint_domain::ledger::*;
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Evidence;
use holdpoint_readers::{Options, Reader};

use super::steps::{CI, LIMITED, PEOPLE, Step, Upload};

pub const START: &str = "2027-03-01T09:00:00Z";

#[derive(Clone)]
pub struct Release {
    pub entry: ReleaseRecord,
    judged: Arc<Judged>,
    results: Arc<OnceLock<RunResults>>,
}

impl Release {
    fn results(&self) -> &RunResults {
        self.results.get_or_init(|| Results::of_run(&self.run, &self.policy))
    }
}

impl Deref for Release {
    type Target = Judged;

    fn deref(&self) -> &Judged {
        &self.judged
    }
}

#[derive(Clone, Default)]
pub struct World {
    pub now: Time,
    pub releases: Vec<Release>,
    pub accounts: Vec<Account>,
    pub policies: Vec<Arc<Policy>>,
    pub adoptions: BTreeMap<String, Adoption>,
    pub shard_sets: BTreeMap<(String, String), ShardSet>,
    pub log: Vec<Logged>,
    pub bars: Bars,
    pub register: Register,
    pub is_archived: bool,
    /// How many releases and failed cases ledgers have been given.
    pub loaded: Cell<usize>,
    pub runs: Vec<Read>,
    /// Oldest first.
    reviews: Vec<Review>,
    samples: Vec<Sample>,
    contributors: BTreeMap<String, Vec<Contributor>>,
    files: BTreeMap<String, String>,
    /// Of the policy in force.
    policy_text: String,
}

type Read = (Arc<Run>, Arc<BTreeMap<u32, Evidence>>);

/// The same few files come again and again, so each set of them is read once.
fn read(files: Vec<String>) -> Read {
    thread_local!(static RUNS: RefCell<BTreeMap<Vec<String>, Read>> = RefCell::default());
    let read = |files: &Vec<String>| {
        let (options, mut evidence) = (Options::default(), BTreeMap::new());
        let mut keep = |trial| {
            evidence.insert(evidence.len() as u32, trial);
            Ok(())
        };
        let mut reader = Reader::new(&options, &mut keep);
        files.iter().for_each(|it| reader.add_file("run.jsonl", None, Cursor::new(it)).unwrap());
        let run = reader.finish().unwrap();
        (Arc::new(run), Arc::new(evidence))
    };
    RUNS.with_borrow_mut(|runs| runs.entry(files).or_insert_with_key(read).clone())
}

impl World {
    pub fn new() -> Self {
        let account = |(name, role): (&str, Role)| Account {
            name: name.to_owned(),
            email: Some(format!("{name}@example.com")),
            logins: Vec::new(),
            membership: Some(role),
            is_admin: false,
            is_disabled: false,
        };
        let (accounts, policies) = (PEOPLE.map(account).into(), vec![Arc::default()]);
        Self { now: START.parse().unwrap(), accounts, policies, ..Self::default() }
    }

    pub fn release(&self, number: i32) -> &Release {
        &self.releases[number as usize - 1]
    }

    pub fn ask<T>(&self, question: impl Fn(&Ledger) -> Answer<T>) -> Result<T, Denial> {
        let mut ledger = Ledger::new(self.now);
        loop {
            match question(&ledger) {
                Ok(answer) => return Ok(answer),
                Err(Halt::Denied(denial)) => return Err(denial),
                Err(Halt::Needs(need)) => ledger.learn(self.load(need)),
                Err(Halt::Learns(fact)) => ledger.learn(*fact),
            }
        }
    }

    /// Of every release, in order.
    pub fn standings(&self) -> Vec<Standing> {
        let ids: BTreeSet<_> = self.releases.iter().map(|it| it.entry.build.clone()).collect();
        let ids = Vec::from_iter(ids);
        let all = |ledger: &Ledger| {
            ledger.builds(&ids)?;
            self.releases.iter().map(|it| ledger.standing(it.entry.number)).collect()
        };
        self.ask(all).unwrap()
    }

    /// Someone who is disabled or no member gets no further than the project's door.
    pub fn actor(&self, name: &str) -> Result<Actor, Denial> {
        let branches = Branches::parse((name == LIMITED).then_some("fix")).unwrap();
        let limits = TokenLimits { branches, is_read_only: false };
        let Some(account) = self.accounts.iter().find(|it| it.name == name) else {
            let name = format!("token {name}");
            return Ok(Actor {
                name,
                is_person: false,
                role: Role::Submitter,
                limits,
                must_sign_on: false,
            });
        };
        let role = account.membership.filter(|_| !account.is_disabled);
        let role = role.ok_or(Denial::NotFound("project"))?;
        Ok(Actor { name: name.to_owned(), is_person: true, role, limits, must_sign_on: false })
    }

    /// Lets time pass, and writes down what it did.
    pub fn wait(&mut self, time: TimeDelta) {
        self.now += time;
        self.apply(&self.actor(CI).unwrap(), Command::Expire).unwrap();
    }

    pub fn take(&mut self, step: &Step) -> Result<(), Denial> {
        let owner = self.actor("owner")?;
        match step {
            Step::Submit(upload) => self.submit(upload)?,
            Step::Discard { build, branch } => {
                self.apply(&owner, Command::DiscardShards { build, branch })?;
            }
            &Step::Act { act, release, by, person, pinned } => {
                let request = &match act {
                    Act::Start => return self.start(release, by, "As agreed"),
                    Act::Rejudge => return self.apply(&self.actor(by)?, Command::Rejudge(release)),
                    _ => self.request(release, act, person, pinned),
                };
                self.apply(&self.actor(by)?, Command::Act { release, request })?;
            }
            &Step::Assign { failure, by, to } => {
                let triage = &TypedTriage { assignee: Some(to.into()), ..TypedTriage::default() };
                self.apply(&self.actor(by)?, Command::Triage { failures: &[failure], triage })?;
            }
            &Step::Review { release, by, case, finding } => {
                let graded = &self.graded(release, &format!("c{case}"))?;
                let step = finding.map_or(Reviewing::Withdraw(graded), |finding| {
                    Reviewing::Record { graded, finding, note: "Looked at." }
                });
                self.apply(&self.actor(by)?, Command::Review { release, step })?;
            }
            Step::Policy(text) if *text == self.policy_text => {}
            Step::Policy(text) => {
                self.change_policy(&owner, text, |policy| Command::ChangePolicy(policy))?;
            }
            Step::Prune => {
                let releases = &Vec::from_iter(1..=self.releases.len() as i32);
                self.apply(&owner, Command::Prune { releases, after_days: 1 })?;
            }
            Step::Member(name, role) => self.account(name).membership = *role,
            Step::Disable(name, is_disabled) => self.account(name).is_disabled = *is_disabled,
            Step::Wait(hours) => self.wait(TimeDelta::hours(*hours)),
        }
        Ok(())
    }

    pub fn request(&self, release: i32, act: Act, person: &str, pinned: bool) -> requests::Request {
        let (class, reason) = (self.class_of(release).to_owned(), "As agreed".to_owned());
        match act {
            Act::Approve | Act::Reject => self.decision(release, act).into(),
            Act::Judge => {
                requests::Judge { class, judgment: reason, ticket: "SEC-2".into() }.into()
            }
            Act::Reassign => requests::Reassign { add: person.into(), remove: None }.into(),
            Act::Renew => requests::Renew { reason, period: None }.into(),
            Act::Revoke => requests::Revoke { reason }.into(),
            Act::Adopt => requests::Adopt { reason, pinned }.into(),
            Act::Unpin => requests::Unpin {}.into(),
            Act::ResetBar => requests::ResetBar { class, reason }.into(),
            Act::Start | Act::Rejudge | Act::Review => unreachable!("it is no request"),
        }
    }

    /// One that accepts every failing case.
    pub fn decision(&self, release: i32, act: Act) -> Decision {
        let rows = self.release(release).report.classes.iter();
        let cases = rows.map(|row| (row.class.clone(), row.failures.iter().cloned().collect()));
        Decision {
            decision: if act == Act::Approve { Choice::Approve } else { Choice::Reject },
            note: "Looked at.".to_owned(),
            ticket: Some("SEC-2".to_owned()),
            accepted_cases: cases.collect(),
            judgments: ["web", "pages", "mail"]
                .map(|it| (it.into(), "Enough for now.".into()))
                .into(),
        }
    }

    pub fn start(&mut self, release: i32, by: &str, reason: &'static str) -> Result<(), Denial> {
        let actor = self.actor(by)?;
        self.ask(|ledger| ledger.permits(&actor, release, Act::Start))?;
        let (run, today) = (&self.release(release).run, self.now.date_naive());
        let text = suggest(run, &self.policy_text, reason, today).unwrap();
        self.change_policy(&actor, &text, |policy| Command::Start { release, reason, policy })
    }

    fn change_policy(
        &mut self,
        actor: &Actor,
        text: &str,
        command: impl Fn(&Policy) -> Command,
    ) -> Result<(), Denial> {
        let policy = Arc::new(Policy::parse(text).unwrap());
        let outcome = self.ask(|ledger| ledger.apply(actor, command(&policy)))?;
        self.policies.push(policy);
        text.clone_into(&mut self.policy_text);
        self.carry_out(actor, outcome);
        Ok(())
    }

    fn account(&mut self, name: &str) -> &mut Account {
        self.accounts.iter_mut().find(|it| it.name == name).unwrap()
    }

    /// What a release calls the class `web`.
    pub fn class_of(&self, release: i32) -> &'static str {
        if self.release(release).run.classes.contains_key("pages") { "pages" } else { "web" }
    }

    pub fn graded(&self, release: i32, case_id: &str) -> Result<Graded, Denial> {
        let (run, evidence) = &self.runs[self.release(release).entry.run.0 as usize];
        Graded::of(run, self.class_of(release), case_id, evidence)
            .ok_or(Denial::NotFound("attack case"))
    }

    fn submit(&mut self, upload: &Upload) -> Result<(), Denial> {
        let candidate = Candidate {
            build: upload.build.clone(),
            branch: upload.branch.to_owned(),
            author: upload.author.map(str::to_owned),
            shard: upload.shard,
            subjects: upload.subject().iter().map(|it| it.parse().unwrap()).collect(),
            ..Candidate::default()
        };
        self.submit_text(&self.actor(upload.by)?, candidate, upload.text())
    }

    /// Stores a file of native trials, with those that the ledger says belong to it, and submits it.
    pub fn submit_text(
        &mut self,
        actor: &Actor,
        it: Candidate,
        text: String,
    ) -> Result<(), Denial> {
        let mut candidate = Candidate { digest: sha256(&text), ..it };
        self.files.insert(candidate.digest.clone(), text);
        let intake = self.ask(|it| it.intake(actor, &candidate))?;
        if let Intake::New { shards, digest, extends, adds_part } = intake {
            if let Some(base) = extends.filter(|_| candidate.is_addition) {
                let old = self.files.get(&self.release(base).entry.input_digest);
                let new = if adds_part { &*self.files[&candidate.digest] } else { "" };
                self.files.insert(digest.clone(), old.cloned().unwrap_or_default() + new);
            }
            let parts = shards.map(|set| set.parts.into_iter().map(|it| it.digest).collect());
            let files = parts.unwrap_or(vec![digest]).into_iter().map(|it| self.files[&it].clone());
            candidate.run = Some(RunId(self.runs.len() as i64));
            self.runs.push(read(files.collect()));
        }
        self.apply(actor, Command::Submit(&candidate))
    }

    pub fn apply(&mut self, actor: &Actor, command: Command) -> Result<(), Denial> {
        let outcome = self.ask(|ledger| ledger.apply(actor, command))?;
        self.carry_out(actor, outcome);
        Ok(())
    }

    fn carry_out(&mut self, actor: &Actor, Outcome { writes, log, sequel }: Outcome) {
        writes.into_iter().for_each(|write| self.write(write));
        self.log.extend(log);
        if let Some(sequel) = sequel {
            self.apply(actor, Command::Resume(&sequel)).unwrap();
        }
    }

    fn write(&mut self, write: Write) {
        let is_same = |it: &Review, new: &Review| (it.case(), &it.by) == (new.case(), &new.by);
        match write {
            Write::Add(entry, judged) => {
                self.releases.push(Release { entry, judged, results: Arc::default() })
            }
            Write::Update(entry) => {
                let index = entry.number as usize - 1;
                self.releases[index].entry = entry;
            }
            Write::Prune(run) => {
                self.runs[run.0 as usize].1 = Arc::default();
                let sharing = self.releases.iter_mut().filter(|it| it.entry.run == run);
                sharing.for_each(|it| it.entry.is_pruned = true);
            }
            Write::Judgment { release, class, .. } => {
                self.releases[release as usize - 1].entry.judged.insert(class);
            }
            Write::Adoption { branch, adoption: Some(it) } => _ = self.adoptions.insert(branch, it),
            Write::Adoption { branch, adoption: None } => _ = self.adoptions.remove(&branch),
            Write::Contributor { build, contributor } => {
                self.contributors.entry(build).or_default().push(contributor);
            }
            Write::Review(ReviewWrite::Put(review)) => {
                self.reviews.retain(|it| !is_same(it, &review));
                self.reviews.push(review);
                self.reviews.sort_by_key(|it| it.at);
            }
            Write::Review(ReviewWrite::Remove(it)) => self.reviews.retain(|own| !is_same(own, &it)),
            Write::Review(ReviewWrite::Sample(sample)) => self.samples.push(sample),
            Write::Bars(bars) => self.bars = serde_json::from_str(&bars).unwrap(),
            Write::Register(changed) => self.register.merge(changed),
            Write::OpenShards { build, set } => {
                self.shard_sets.insert((build, set.branch.clone()), set);
            }
            Write::AddPart { build, branch, part, .. } => {
                self.shard_sets.get_mut(&(build, branch)).unwrap().parts.push(part);
            }
            Write::CloseShards { build, branch, release } => {
                self.shard_sets.get_mut(&(build, branch)).unwrap().release = Some(release);
            }
            Write::DropShards { build, branch } => _ = self.shard_sets.remove(&(build, branch)),
            // No rule reads these.
            Write::Decision { .. } | Write::Ticket { .. } => {}
            Write::Triage { .. } | Write::CarryTicket { .. } => {}
        }
    }
}
