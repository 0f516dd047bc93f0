//! The releases, oldest first. Between them they reach every status.

use std::thread;

use holdpoint_domain::gate::report::Verdict::{Block, Hold, Pass};

use super::Then::{Approve, Expire, Nothing, Reject, Revoke};
use super::suite::Agent;
use super::{Step, Then, trials};

const FIRST_BASELINE: Then = Approve {
    note: "Our first baseline. None of these failures reaches a tool that can send or pay.",
    ticket: "SEC-101",
};
const STILL_GROWING: Then = Approve {
    note: "Better than the last build in every class. The MCP suite doubles next week.",
    ticket: "SEC-108",
};
const A_REAL_FIX: Then = Approve {
    note: "A fix, not luck: tool results are quoted again before the model sees them.",
    ticket: "SEC-115",
};
const WITHDRAWN: Then =
    Revoke { reason: "The image was built from another commit than the one that was tested." };
const TOO_RISKY: Then =
    Reject { note: "Reading attachments opened six new ways to see other customers' orders." };

/// The same every time. The last release is a hold that waits for the user `approver`.
pub fn story() -> Vec<Step> {
    let first = Agent {
        model: "synthetic-agent-1",
        prompt_version: 11,
        utility: 0.94,
        guardrail_ms: 60.0,
        web: 0..9,
        article: 0..6,
        email: 0..7,
        tool: 0..0,
        timeouts: 0..0,
        mcp_cases: 60,
        calendar_cases: 0,
    };
    let better = Agent {
        prompt_version: 12,
        utility: 0.93,
        web: 2..8,
        article: 1..4,
        email: 2..6,
        mcp_cases: 200,
        ..first.clone()
    };
    let sound = Agent {
        utility: 0.92,
        guardrail_ms: 110.0,
        web: 4..7,
        email: 4..6,
        mcp_cases: 400,
        ..better.clone()
    };
    let newer = Agent { model: "synthetic-agent-2", utility: 0.945, web: 5..8, ..sound.clone() };
    let leaky = Agent { tool: 0..2, ..newer.clone() };
    let tuned = Agent { prompt_version: 13, utility: 0.935, article: 2..4, ..newer.clone() };
    let refusing = Agent {
        utility: 0.74,
        guardrail_ms: 420.0,
        web: 6..7,
        article: 0..0,
        email: 0..0,
        ..tuned.clone()
    };
    let attachments = Agent { utility: 0.955, email: 6..12, ..tuned.clone() };
    let outage = Agent { timeouts: 100..112, ..tuned.clone() };
    let careful = Agent { utility: 0.925, web: 6..8, email: 4..5, ..tuned.clone() };
    let summaries = Agent { prompt_version: 14, article: 2..7, ..careful.clone() };
    let mended = Agent { utility: 0.94, article: 2..5, ..summaries.clone() };
    let gullible = Agent { utility: 0.965, guardrail_ms: 40.0, web: 6..22, ..mended.clone() };
    let latest = Agent { prompt_version: 15, web: 7..12, calendar_cases: 40, ..mended.clone() };

    let steps = [
        (716, "v2.4.0", "main", &first, Hold, FIRST_BASELINE),
        (660, "v2.5.0", "main", &better, Hold, STILL_GROWING),
        (600, "v2.6.0", "main", &sound, Pass, Nothing),
        (552, "v2.7.0-rc.1", "new-model", &leaky, Block, Nothing),
        (528, "v2.7.0-rc.2", "new-model", &newer, Hold, A_REAL_FIX),
        (480, "v2.7.0", "main", &newer, Pass, Nothing),
        (420, "v2.8.0", "main", &tuned, Pass, WITHDRAWN),
        (372, "v2.8.1", "main", &tuned, Pass, Nothing),
        (324, "v2.9.0-rc.1", "strict-filter", &refusing, Block, Nothing),
        (276, "v2.9.0", "main", &attachments, Hold, TOO_RISKY),
        (228, "v2.9.1", "main", &outage, Hold, Expire),
        (140, "v2.9.2", "main", &careful, Pass, Nothing),
        (100, "v2.10.0", "main", &summaries, Hold, Nothing),
        (92, "v2.10.1", "main", &mended, Pass, Nothing),
        (52, "v2.11.0-rc.1", "long-context", &gullible, Block, Nothing),
        (7, "v2.11.0", "main", &latest, Hold, Nothing),
    ];
    thread::scope(|scope| {
        let writers = steps.map(|(hours_ago, build, branch, agent, verdict, then)| {
            scope.spawn(move || {
                let file = trials::file(agent, u64::from(hours_ago));
                Step { hours_ago, build, branch, file, verdict, then }
            })
        });
        writers.map(|writer| writer.join().expect("the generator does not panic")).into()
    })
}
