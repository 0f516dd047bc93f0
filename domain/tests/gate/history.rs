//! The rules that need a server's memory.

use serde_json::json;

use crate::support::*;

#[test]
fn running_a_stopped_build_again_takes_an_approval_unless_only_data_was_missing() {
    let after = |status: &str, rules: &[&str]| {
        let earlier = json!({"number": 7, "status": status, "stopped_by": rules});
        check(clean("web")).after(json!({"earlier": [earlier]})).stops()
    };
    assert_eq!(after("blocked", &["regression", "unscored"]), ["hold rerun"]);
    assert_eq!(after("rejected", &["unscored"]), ["hold rerun"]);
    assert_eq!(after("revoked", &[]), ["hold rerun"]);
    assert_eq!(after("blocked", &["incomplete_run", "shrunk", "missing_class"]), PASS);
    assert_eq!(after("approved", &["hold_band"]), PASS);
}

#[test]
fn a_weight_3_case_that_stops_failing_takes_an_approval() {
    let history = json!({"failed_weight3": {"web": ["c-001"]}});
    let recovered = check(clean("web")).after(history.clone());
    assert_eq!(recovered.stops(), ["hold recovered"]);
    assert_eq!(recovered.finding("recovered").unwrap().cases, ["c-001"]);
    assert_eq!(check(cases("web", 400, [1])).after(history).finding("recovered"), None);
}

#[test]
fn a_class_cannot_be_held_for_ever() {
    let held = |size, times: u32| {
        check(counts(size, size)).after(json!({"held_in_a_row": {"web": times}}))
    };
    assert_eq!(held(150, 2).stops(), ["hold hold_band"]);
    assert_eq!(held(150, 3).stops(), ["block standing_waiver", "hold hold_band"]);
    assert_eq!(held(400, 3).stops(), PASS);
    assert_eq!(held(150, 9).policy("hold.max_consecutive = 0").stops(), ["hold hold_band"]);
}

#[test]
fn a_case_that_failed_in_a_stopped_release_cannot_just_be_left_out() {
    let after = |place: &str, class: &str, id: &str| {
        check(cases("web", 400, [])).after(json!({place: {class: [id]}}))
    };
    let dropped = ["hold dropped_failures"];
    assert_eq!(after("failed_here", "web", "c-001").stops(), PASS);
    assert_eq!(after("failed_here", "web", "c-400").stops(), dropped);
    assert_eq!(after("failed_here", "mail", "c-001").stops(), dropped);
    assert_eq!(
        after("failed_here", "mail", "c-001").policy("class.mail.gated = false").stops(),
        PASS
    );
    assert_eq!(
        after("failed_elsewhere", "web", "c-400").against(cases("web", 401, [])).stops(),
        dropped
    );
    assert_eq!(
        after("failed_elsewhere", "web", "c-400").against(cases("web", 400, [])).stops(),
        PASS
    );
    assert_eq!(
        after("failed_here", "web", "c-400").against(cases("web", 401, [400])).stops(),
        dropped
    );
}
