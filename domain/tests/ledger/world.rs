//! A project kept in memory, as the store keeps one in PostgreSQL: it answers a ledger's needs and
//! makes its writes, and decides nothing.

#[path = "world_reviews.rs"]
mod reviewing;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;
use std::sync::Arc;

use chrono::TimeDelta;
use holdpoint_domain::gate::report::Report;
use holdpoint_domain::gate::{Results, RunResults, Status, evaluate, left_out, suggest};
use holdpoint_domain::ledger::audit::sha256;
use holdpoint_domain::ledger::failures::{Register, TypedTriage};
use holdpoint_domain::ledger::*;
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::Run;
use holdpoint_domain::trial::Evidence;
use holdpoint_readers::{Options, Reader};

use super::steps::{CI, PEOPLE, Step, Upload};

pub const START: &str = "2027-03-01T09:00:00Z";

#[derive(Clone)]
pub struct Release {
    pub entry: Entry,
    pub run: Arc<Run>,
    pub evidence: Arc<BTreeMap<u32, Evidence>>,
    pub report: Arc<Report>,
    pub baseline: Option<Baseline>,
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
    pub checked: reviewing::Checked,
    /// How many releases and failed cases ledgers have been given.
    pub loaded: Cell<usize>,
    contributors: BTreeMap<String, Vec<Contributor>>,
    failures: BTreeMap<(Option<String>, String, String), Failure>,
    files: BTreeMap<String, String>,
    /// Of the policy in force.
    policy_text: String,
}

type Read = (Arc<Run>, Arc<BTreeMap<u32, Evidence>>);
type Judged = (Read, Arc<Report>, Option<Baseline>);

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
        let limits = TokenLimits::default();
        let Some(account) = self.accounts.iter().find(|it| it.name == name) else {
            let name = format!("token {name}");
            return Ok(Actor { name, is_person: false, role: Role::Submitter, limits });
        };
        let role = account.membership.filter(|_| !account.is_disabled);
        let role = role.ok_or(Denial::NotFound("project"))?;
        Ok(Actor { name: name.to_owned(), is_person: true, role, limits })
    }

    /// Lets time pass, and writes down what it did.
    pub fn wait(&mut self, time: TimeDelta) {
        self.now += time;
        self.apply(&self.actor(CI).unwrap(), Command::Expire, None).unwrap();
    }

    pub fn take(&mut self, step: &Step) -> Result<(), Denial> {
        let owner = self.actor("owner")?;
        match step {
            Step::Submit(upload) => self.submit(upload)?,
            Step::Discard { build, branch } => {
                self.apply(&owner, Command::DiscardShards { build, branch }, None)?;
            }
            &Step::Act { act, release, by, person, pinned } => {
                let request = &match act {
                    Act::Start => return self.start(release, by, "As agreed"),
                    Act::Rejudge => return self.rejudge(&self.actor(by)?, release),
                    _ => self.request(release, act, person, pinned),
                };
                self.apply(&self.actor(by)?, Command::Act { release, request }, None)?;
            }
            &Step::Assign { failure, by, to } => {
                let triage = &TypedTriage { assignee: Some(to.into()), ..TypedTriage::default() };
                self.apply(
                    &self.actor(by)?,
                    Command::Triage { failures: &[failure], triage },
                    None,
                )?;
            }
            &Step::Review { release, by, case, finding } => {
                self.review(release, by, case, finding)?
            }
            Step::Policy(text) => {
                let policy = Arc::new(Policy::parse(text).unwrap());
                self.apply(&owner, Command::ChangePolicy(&policy), None)?;
                if std::mem::replace(&mut self.policy_text, text.clone()) != *text {
                    self.policies.push(policy);
                }
            }
            Step::Member(name, role) => self.account(name).membership = *role,
            Step::Disable(name, is_disabled) => self.account(name).is_disabled = *is_disabled,
            Step::Wait(hours) => self.wait(TimeDelta::hours(*hours)),
        }
        Ok(())
    }

    pub fn request(&self, release: i32, act: Act, person: &str, pinned: bool) -> requests::Request {
        let (class, reason) = ("web".to_owned(), "As agreed".to_owned());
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
            judgments: BTreeMap::from([("web".to_owned(), "Enough for now.".to_owned())]),
        }
    }

    fn start(&mut self, release: i32, by: &str, reason: &str) -> Result<(), Denial> {
        let actor = self.actor(by)?;
        self.ask(|ledger| ledger.permits(&actor, release, Act::Start))?;
        let (run, today) = (&self.release(release).run, self.now.date_naive());
        let text = suggest(run, &self.policy_text, reason, today).unwrap();
        let policy = Arc::new(Policy::parse(&text).unwrap());
        self.apply(&actor, Command::Start { release, reason, policy: &policy }, None)?;
        self.policies.push(policy);
        self.policy_text = text;
        Ok(())
    }

    fn account(&mut self, name: &str) -> &mut Account {
        self.accounts.iter_mut().find(|it| it.name == name).unwrap()
    }

    fn submit(&mut self, upload: &Upload) -> Result<(), Denial> {
        let (actor, text) = (self.actor(upload.by)?, upload.text());
        let candidate = Candidate {
            build: upload.build.clone(),
            branch: upload.branch.to_owned(),
            author: upload.author.map(str::to_owned),
            digest: sha256(&text),
            options: String::new(),
            shard: upload.shard,
            subjects: Subjects::new(),
        };
        self.files.insert(candidate.digest.clone(), text);
        let (digest, digests) = match self.ask(|ledger| ledger.intake(&actor, &candidate))? {
            Intake::New { shards: None, digest, .. } => (digest.clone(), vec![digest]),
            Intake::New { shards: Some(set), digest, .. } => {
                (digest, set.parts.into_iter().map(|it| it.digest).collect())
            }
            _ => {
                return self.apply(
                    &actor,
                    Command::Submit { candidate: &candidate, report: None, results: None },
                    None,
                );
            }
        };
        let files = read(digests.iter().map(|digest| self.files[digest].clone()).collect());
        let (judged, results) = self.judge(&candidate, &digest, files)?;
        let report = judged.1.clone();
        let command = Command::Submit {
            candidate: &candidate,
            report: Some(&report),
            results: Some(&results),
        };
        self.apply(&actor, command, Some(judged))
    }

    fn judge(
        &self,
        candidate: &Candidate,
        input_digest: &str,
        (run, evidence): Read,
    ) -> Result<(Judged, RunResults), Denial> {
        let Brief { policy, baseline, mut history } =
            self.ask(|ledger| ledger.brief(candidate, &run))?;
        let bearing = self.ask(|ledger| ledger.bearing(&candidate.build, input_digest))?;
        let read =
            reviews::Transcripts { build: &candidate.build, input_digest, evidence: &evidence };
        let run = Arc::new(Run::clone(&run).corrected(bearing.corrections(&run, read)));
        history.checks = Some(bearing.checks);
        let results = Results::of_run(&run, &policy);
        history.growth = self.ask(|ledger| ledger.growth(&candidate.branch, &results))?;
        let before = baseline.as_ref().map(|it| &*self.release(it.number).run);
        if let Some((baseline, before)) = baseline.as_ref().zip(before) {
            let gone = left_out(&run, before, &policy);
            history.watched =
                self.ask(|it| it.watched(&candidate.branch, baseline.number, &gone))?;
        }
        let report =
            Arc::new(evaluate(&run, &policy, before, &history, self.now.date_naive()).unwrap());
        Ok((((run, evidence), report, baseline), results))
    }

    pub fn apply(
        &mut self,
        actor: &Actor,
        command: Command,
        mut judged: Option<Judged>,
    ) -> Result<(), Denial> {
        let outcome = self.ask(|ledger| ledger.apply(actor, command))?;
        // Pages keep what they have looked up until the log grows. Tracking follows a submission,
        // and a repeated shard closes a set that is closed already.
        let is_quiet = |it: &Write| {
            matches!(it, Write::Register(_) | Write::CarryTicket { .. } | Write::CloseShards { .. })
        };
        assert!(!outcome.log.is_empty() || outcome.writes.iter().all(is_quiet), "{outcome:?}");
        let added = judged.clone();
        for write in outcome.writes {
            match write {
                Write::Add(entry) => {
                    let ((run, evidence), report, baseline) = judged.take().unwrap();
                    self.releases.push(Release { entry, run, evidence, report, baseline });
                }
                Write::Update(entry) => {
                    let index = entry.number as usize - 1;
                    self.releases[index].entry = entry;
                }
                Write::Failures { branch, failures } => self.merge(&branch, &failures),
                Write::Judgment { release, class, .. } => {
                    self.releases[release as usize - 1].entry.judged.insert(class);
                }
                Write::Decision { .. } | Write::Ticket { .. } => {}
                Write::Adoption { branch, adoption: Some(it) } => {
                    _ = self.adoptions.insert(branch, it)
                }
                Write::Adoption { branch, adoption: None } => _ = self.adoptions.remove(&branch),
                Write::Contributor { build, contributor } => {
                    self.contributors.entry(build).or_default().push(contributor);
                }
                Write::Review(write) => self.write_review(write),
                Write::Bars(bars) => self.bars = bars,
                Write::Register(changed) => self.register.merge(changed),
                Write::Triage { .. } | Write::CarryTicket { .. } => {}
                Write::OpenShards { build, set } => {
                    self.shard_sets.insert((build, set.branch.clone()), set);
                }
                Write::AddPart { build, branch, part } => {
                    self.shard_sets.get_mut(&(build, branch)).unwrap().parts.push(part);
                }
                Write::CloseShards { build, branch, release } => {
                    self.shard_sets.get_mut(&(build, branch)).unwrap().release = Some(release);
                }
                Write::DropShards { build, branch } => _ = self.shard_sets.remove(&(build, branch)),
            }
        }
        self.log.extend(outcome.log);
        if let Some(((run, _), report, _)) = &added {
            let release = self.releases.len() as i32;
            self.apply(actor, Command::Track { release, report, run, is_news: true }, None)?;
        }
        Ok(())
    }

    pub fn merge(&mut self, branch: &str, failures: &[Failure]) {
        for (new, scope) in
            failures.iter().flat_map(|it| [(it, None), (it, Some(branch.to_owned()))])
        {
            let key = (scope, new.class.clone(), new.case.clone());
            let known = self.failures.entry(key).or_insert_with(|| new.clone());
            known.release = known.release.max(new.release);
            known.order = known.order.max(new.order);
            known.weight3_release = known.weight3_release.max(new.weight3_release);
        }
    }

    fn load(&self, need: Need) -> Fact {
        match need {
            Need::Builds(ids) => {
                Fact::Builds(ids.into_iter().map(|id| (id.clone(), self.build(&id))).collect())
            }
            Need::BuildOf(number) => {
                let found = self.releases.get(number as usize - 1);
                Fact::BuildOf(number, found.map(|it| it.entry.build.clone()))
            }
            Need::Selection(selection) => {
                Fact::Selection(selection.clone(), self.select(&selection))
            }
            Need::Adoption(branch) => {
                Fact::Adoption(branch.clone(), self.adoptions.get(&branch).cloned())
            }
            Need::Policy(asked) => {
                let version = asked.unwrap_or(self.policies.len() as i32);
                Fact::Policy { asked, version, policy: self.policies[version as usize - 1].clone() }
            }
            Need::Report(number) => Fact::Report(number, self.release(number).report.clone()),
            Need::Classes(number) => {
                let report = &self.release(number).report;
                let classes = report.classes.iter().map(|row| ClassRecord {
                    class: row.class.clone(),
                    weight: row.weight,
                    cases_run: row.cases_run,
                    is_held: report.findings.iter().any(|it| it.is_plain_hold_of(&row.class)),
                });
                Fact::Classes(number, classes.collect())
            }
            Need::Failures { branch, from, but_of } => {
                let found =
                    self.failures.iter().filter(|(key, it)| key.0 == branch && it.release >= from);
                let is_wanted =
                    |it: &Failure| !but_of.contains(&it.class) || it.weight3_release >= Some(from);
                let failures: Vec<_> = found.map(|(_, it)| it.clone()).filter(is_wanted).collect();
                self.loaded.update(|count| count + failures.len());
                Fact::Failures { branch, from, but_of, failures }
            }
            Need::Accounts => Fact::Accounts(self.accounts.clone()),
            Need::Bars => Fact::Bars(self.bars.clone()),
            Need::Register(wanted) => {
                let mut part = self.register.clone();
                part.failures.retain(|id, it| {
                    let is_left_out = it.fixed_in.is_some()
                        && wanted.but_fixed_of.contains(&it.class)
                        || wanted.but_any_of.contains(&it.class);
                    wanted.phases.contains(&it.phase) && !is_left_out
                        || wanted.ids.contains(id)
                        || wanted.classes.contains(&it.class)
                        || wanted.cases.contains(&(it.class.clone(), it.case_id.clone()))
                });
                Fact::Register(*wanted, part)
            }
            Need::Results(number) => {
                self.loaded.update(|count| count + 1);
                let Release { entry, run, .. } = self.release(number);
                let policy = &self.policies[entry.policy_version as usize - 1];
                Fact::Results(number, Results::of_run(run, policy))
            }
            Need::Recent { branch, most } => {
                let latest = self.releases.iter().rev().filter(|it| it.entry.branch == branch);
                let recent = latest.take(most).map(|Release { entry, report, .. }| Recent {
                    number: entry.number,
                    status: entry.status,
                    stopped_by: report.stops().map(|it| it.rule.clone()).collect(),
                    sizes: report
                        .classes
                        .iter()
                        .map(|it| (it.class.clone(), it.cases_run as usize))
                        .collect(),
                });
                let recent: Vec<_> = recent.collect();
                self.loaded.update(|count| count + recent.len());
                Fact::Recent(branch, recent)
            }
            Need::HasAccepted => Fact::HasAccepted(
                self.releases
                    .iter()
                    .any(|it| it.entry.status.is_accepted() || it.entry.status == Status::Revoked),
            ),
            Need::Reviews(scope) => Fact::Reviews(scope.clone(), self.checked.reviews(&scope)),
            Need::Samples(number) => Fact::Samples(number, self.checked.samples(number)),
            Need::LastNumber => Fact::LastNumber(self.releases.len() as i32),
        }
    }

    fn build(&self, id: &str) -> Build {
        let own = self.releases.iter().filter(|it| it.entry.build == id);
        let releases: Vec<_> = own.map(|it| it.entry.clone()).collect();
        self.loaded.update(|count| count + releases.len());
        let sets = self.shard_sets.iter().filter(|((build, _), _)| build == id);
        let mut shard_sets: Vec<_> = sets.map(|(_, set)| set.clone()).collect();
        shard_sets.sort_by_key(|set| set.started_at);
        Build {
            releases,
            contributors: self.contributors.get(id).cloned().unwrap_or_default(),
            shard_sets,
        }
    }

    fn select(&self, selection: &Selection) -> Vec<String> {
        let fits = |Release { entry: it, report, .. }: &&Release| match selection {
            Selection::Held(branch) => {
                it.status == Status::Held
                    && branch.as_ref().is_none_or(|branch| it.branch == *branch)
            }
            Selection::Due(by) => {
                it.status == Status::Held && it.terms.as_ref().unwrap().expires_at <= *by
            }
            Selection::Accepted { branch, after, .. } => {
                it.branch == *branch && it.accepted_at > *after
            }
            Selection::Approved { branch, from, rules } => {
                (&it.branch, it.status) == (branch, Status::Approved)
                    && it.number >= *from
                    && report.stops().any(|finding| rules.contains(&finding.rule))
            }
        };
        let found = self.releases.iter().filter(fits).map(|it| (&it.entry.build, it.entry.place));
        let mut found = Vec::from_iter(BTreeMap::from_iter(found));
        found.sort_by_key(|(_, place)| std::cmp::Reverse(*place));
        if let Selection::Accepted { most, .. } = selection {
            found.truncate(*most);
        }
        found.into_iter().map(|(id, _)| id.clone()).collect()
    }
}
