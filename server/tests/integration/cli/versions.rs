//! A command line with a later server.

use serde_json::json;

use super::stand_in::{StandIn, release_with};
use crate::harness::Shell;

#[test]
fn unknown_words_are_accepted_and_only_may_ship_exits_0() {
    let mut report = Shell::new().run("holdpoint check run.jsonl --json").json();
    report["findings"][0]["rule"] = json!("a_later_rule");
    report["later"] = json!(true);
    let mut stranger = report.clone();
    stranger["findings"][0]["action"] = json!("a_later_action");
    for (status, may_ship, report, code, words) in [
        ("passed", true, &report, 0, "Passed"),
        ("held", false, &report, 3, "Held"),
        ("passed", false, &stranger, 1, "own sentence"),
        ("held", false, &stranger, 3, "own sentence"),
        ("waived", true, &report, 0, "own sentence"),
        ("quarantined", false, &report, 1, "own sentence"),
    ] {
        let reply = json!({ "status": status, "may_ship": may_ship, "report": report, "later": 1 });
        let shell = StandIn::answering([release_with(reply)]).shell();
        shell.run("holdpoint status --build v1").exits(code).prints(words);
        assert_eq!(
            shell.run("holdpoint submit run.jsonl --build v1 --json").exits(code).json()["later"],
            1
        );
    }
}
