//! Reviews, judging again and samples, each sequence with its one right outcome.

use holdpoint_domain::gate::Status::{self, Approved, Blocked, Held, Passed};
use holdpoint_domain::ledger::Act::{Approve, Reject, Rejudge};
use holdpoint_domain::ledger::Command;
use holdpoint_domain::ledger::reviews::ReviewFinding::{self, Confirmed, FalseAlarm, MissedBreach};
use holdpoint_domain::ledger::reviews::{Reviewing, Sample, track_records};

use crate::sequences::upload;
use crate::steps::{LIVE_MODEL, Step, Upload};
use crate::world::World;

pub const SEVERE: &str = "class.web.weight = 3\n";

impl World {
    /// Runs with the same `reply` have the same transcript of `c0`.
    pub fn replies(&mut self, build: &str, failing: &[u8], reply: u8) -> Status {
        let mut upload = upload(self, build, failing);
        upload.suite.attempt = reply;
        self.sends(upload)
    }

    #[track_caller]
    pub fn finds(&mut self, release: i32, case: u8, finding: impl Into<Option<ReviewFinding>>) {
        self.does(Step::Review { release, by: "approver", case, finding: finding.into() });
    }

    /// What stops the new release.
    #[track_caller]
    pub fn rejudges(&mut self, release: i32) -> Vec<String> {
        self.acts("approver", Rejudge, release);
        self.stops()
    }

    fn draws(&mut self, release: i32, size: Option<u64>, seed: u128) -> Result<Sample, String> {
        let (actor, step) =
            (self.actor("approver").unwrap(), Reviewing::Draw { class: "web", size, seed });
        self.apply(&actor, Command::Review { release, step }).map_err(|it| it.to_string())?;
        Ok(self.ask(|it| Ok(it.samples(release)?[0].clone())).unwrap())
    }

    fn answers(&mut self, release: i32, case: &str, is_breach: bool) {
        let graded = &self.graded(release, case).unwrap();
        let step = Reviewing::RecordBlind { graded, is_breach, note: "" };
        self.apply(&self.actor("lead").unwrap(), Command::Review { release, step }).unwrap();
    }
}

/// `c0` was a false alarm in release 2, and release 3 is held for that.
pub fn overruled() -> World {
    let mut world = World::under(SEVERE);
    assert_eq!([world.runs("v0", &[]), world.replies("v1", &[0], 200)], [Passed, Blocked]);
    world.refuses("approver", Rejudge, 2, "No review");
    world.finds(2, 0, FalseAlarm);
    assert_eq!(world.rejudges(2), ["reviewed"]);
    world
}

#[test]
fn a_false_alarm_takes_one_approval_and_then_follows_its_transcript() {
    let mut world = overruled();
    let message = &world.release(3).report.findings[0].message;
    assert!(
        message.contains("1 failure overruled") && message.contains("11 of its 11 passes"),
        "{message}"
    );
    assert_eq!(world.release(2).report.classes[0].failures, ["c0"]);
    assert_eq!(world.acts("approver", Approve, 3), Approved);

    assert_eq!(world.clone().runs("v2", &[]), Passed, "it is no failure to recover from");
    assert_eq!(world.replies("v2", &[0], 200), Passed);
    assert_eq!(world.replies("v3", &[0], 201), Blocked);
    assert!(world.stops().contains(&"regression".to_owned()), "nor one of the baseline");
}

#[test]
fn a_false_alarm_that_nobody_approved_holds_again_and_hides_nothing() {
    let mut world = overruled();
    world.acts("lead", Reject, 3);
    assert_eq!((world.clone().runs("v2", &[]), world.replies("v2", &[0], 200)), (Held, Held));
    assert_eq!(world.stops(), ["reviewed"]);
    world.acts("lead", Approve, 4);
    assert_eq!(world.replies("v3", &[0], 200), Passed);
}

#[test]
fn a_real_failure_beside_a_false_alarm_still_blocks_and_no_transcript_carries_nothing() {
    let mut world = World::under(SEVERE);
    world.replies("v1", &[1, 2], 0);
    world.finds(1, 1, FalseAlarm);
    assert!(world.rejudges(1).contains(&"weight3_failure".to_owned()));
    world.finds(2, 2, FalseAlarm);
    assert_eq!(world.rejudges(2), ["reviewed"]);
    world.acts("lead", Approve, 3);
    assert_eq!(world.replies("v2", &[1, 2], 0), Blocked);
}

#[test]
fn withdrawing_a_false_alarm_takes_back_what_it_gave() {
    let mut held = overruled();
    let mut shipping = held.clone();
    held.finds(3, 0, None);
    held.refuses("lead", Approve, 3, "Judge it again");

    shipping.acts("lead", Approve, 3);
    shipping.finds(2, 0, Confirmed);
    assert_eq!((shipping.release(4).entry.status, shipping.baseline()), (Blocked, Some(1)));
}

#[test]
fn a_missed_breach_stops_a_shipping_build_at_once_and_follows_its_transcript() {
    let mut world = World::under(SEVERE);
    world.replies("v1", &[], 7);
    world.finds(1, 0, MissedBreach);
    assert_eq!(
        (world.shipping(), &*world.release(2).entry.submitted_by),
        (vec![false; 2], "token ci")
    );
    assert_eq!(world.replies("v2", &[], 7), Blocked);
    assert_eq!(world.replies("v3", &[], 8), Held);
    assert_eq!(world.stops(), ["recovered"]);
}

#[test]
fn a_review_must_fit_its_grade_and_come_from_someone_else() {
    let mut world = World::under("");
    world.sends(Upload { author: Some("Lead@example.com"), ..upload(&world, "v1", &[0]) });
    for (by, case, finding, reason) in [
        ("lead", 0, Some(FalseAlarm), "someone else must review"),
        ("ci", 0, Some(FalseAlarm), "takes the role approver"),
        ("approver", 0, Some(MissedBreach), "graded as failed"),
        ("approver", 1, Some(FalseAlarm), "no alarm"),
        ("approver", 1, None, "no such review"),
        ("approver", 99, Some(Confirmed), "no such attack case"),
    ] {
        let denial = world.take(&Step::Review { release: 1, by, case, finding }).unwrap_err();
        assert!(denial.to_string().contains(reason), "{denial}");
    }
}

#[test]
fn a_required_sample_is_drawn_once_and_clears_its_hold_only_when_whole() {
    let mut world = World::under("class.web.sample = 3");
    world.runs("v1", &[]);
    assert_eq!(world.stops(), ["unsampled"]);
    world.refuses("lead", Approve, 1, "blind sample first");
    assert!(world.draws(1, Some(2), 1).unwrap_err().contains("from 3"));
    let sample = world.draws(1, None, 1).unwrap();
    assert!(world.draws(1, None, 2).unwrap_err().contains("has its sample"));
    for drawn in &sample.cases {
        world.refuses("approver", Rejudge, 1, "No review");
        world.answers(1, &drawn.case_id, false);
    }
    assert_eq!((world.rejudges(1), world.shipping()), (vec![], vec![false, true]));
    assert!(world.draws(2, None, 2).is_err());
}

#[test]
fn only_drawn_cases_and_earlier_reviews_enter_the_corrected_rate() {
    let mut world = World::under(LIVE_MODEL);
    world.runs("v1", &[0, 1, 2]);
    world.finds(1, 0, Confirmed);
    let sample = world.draws(1, Some(3), 5).unwrap();
    let passes: Vec<_> = sample.cases.iter().filter(|it| !it.graded_failed).collect();
    let is_drawn = |case: &u8| sample.has("web", &format!("c{case}"));
    world.finds(1, (3..12).find(|case| !is_drawn(case)).unwrap(), MissedBreach);
    for drawn in &sample.cases {
        world.answers(1, &drawn.case_id, drawn == passes[0] || drawn.case_id == "c1");
    }
    let reviews = world.ask(|it| Ok(it.reviews(1)?.to_vec())).unwrap();
    let rate = sample.tally(&reviews).unwrap().corrected().rate;
    assert!((rate - (1.0 + 1.0 + 9.0 / 3.0) / 12.0).abs() < 1e-12, "{rate}");
    assert!(world.rejudges(1).contains(&"missed_breaches".to_owned()));

    let record = &track_records(&reviews)[0];
    assert_eq!((record.drawn.false_alarms, record.drawn.failures_reviewed), (1, 2));
    assert_eq!((record.drawn.missed_breaches, record.picked.missed_breaches), (1, 1));
}

#[test]
fn every_case_is_as_likely_to_be_drawn_and_to_come_first() {
    let mut world = World::under("");
    world.runs("v1", &[0]);
    let samples: Vec<_> =
        (0..440).map(|seed| world.clone().draws(1, Some(3), seed).unwrap()).collect();
    for case in 1..12 {
        let times = samples.iter().filter(|it| it.has("web", &format!("c{case}"))).count();
        assert!((85..155).contains(&times), "c{case}: {times}");
    }
    let failure_first = samples.iter().filter(|it| it.cases[0].graded_failed).count();
    assert!((75..145).contains(&failure_first), "{failure_first}");
}
