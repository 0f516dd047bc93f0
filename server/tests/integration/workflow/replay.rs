//! The domain's random sequences, played through the real server beside the ledger in memory. Both
//! must agree on every step, so the store cannot have a rule of its own.

#[path = "../../../../domain/tests/ledger/steps.rs"]
mod steps;
#[path = "../../../../domain/tests/ledger/world.rs"]
mod world;

use chrono::TimeDelta;
use holdpoint_domain::ledger::Act;
use holdpoint_domain::ledger::failures::Phase;
use serde_json::{Value, json};

use self::steps::{Dice, LIMITED, Step};
use self::world::World;
use crate::harness::{Client, Reply, Server};

const STEPS: usize = 40;

struct Site {
    server: Server,
    owner: Client,
    admin: Client,
    limited: Client,
}

impl Site {
    fn take(&self, world: &World, step: &Step) -> Option<Reply> {
        let Self { server, owner, admin, limited } = self;
        Some(match step {
            Step::Submit(upload) => {
                let shard = upload.shard.map(|it| it.to_string()).unwrap_or_default();
                let (build, author) = (&*upload.build, upload.author.unwrap_or_default());
                let subject = upload.subject().unwrap_or_default();
                let fields = [
                    ("build", build),
                    ("branch", upload.branch),
                    ("author", author),
                    ("shard", &shard),
                    ("subject", &subject),
                ];
                let client =
                    if upload.by == LIMITED { limited.clone() } else { server.token(upload.by) };
                client.submit_with(&fields, &upload.text())
            }
            Step::Discard { build, branch } => {
                owner.post("shards/discard", &[("build", build), ("branch", branch)])
            }
            &Step::Act { act: Act::Start, release, by, .. } => {
                let (client, route) = (server.token(by), format!("releases/{release}/start"));
                client.send(client.request("POST", &route).json(&json!({"reason": "As agreed"})))
            }
            &Step::Act { act: Act::Rejudge, release, by, .. } => {
                let client = server.token(by);
                client.send(client.request("POST", &format!("releases/{release}/rejudge")))
            }
            &Step::Review { release, by, case, finding } => {
                let (client, route) = (server.token(by), format!("releases/{release}/reviews"));
                let (class, case) = (world.class_of(release), format!("c{case}"));
                let body = json!({"class": class, "case_id": case, "finding": finding, "note": "Looked at."});
                client.send(match finding {
                    Some(_) => client.request("POST", &route).json(&body),
                    None => {
                        client.request("DELETE", &format!("{route}?class={class}&case_id={case}"))
                    }
                })
            }
            &Step::Act { act, release, by, person, pinned } => {
                let (client, request) =
                    (server.token(by), world.request(release, act, person, pinned));
                let route = format!("releases/{release}/{}", request.route());
                client.send(client.request("POST", &route).json(&request))
            }
            &Step::Assign { failure, by, to } => {
                let (client, body) =
                    (server.token(by), json!({"failures": [failure], "assignee": to}));
                client.send(client.request("POST", "failures/triage").json(&body))
            }
            Step::Policy(text) => server.token("owner").save_policy(text),
            Step::Member(name, role) => {
                let line = role
                    .map_or(format!("remove agent {name}"), |it| format!("add agent {name} {it}"));
                server.database.shell().run(&format!("holdpoint admin member {line}")).exits(0);
                // Leaving revokes a person's tokens, which is not what is tested here.
                server.database.execute("UPDATE tokens SET revoked_at = NULL");
                return None;
            }
            Step::Disable(name, is_disabled) => {
                let (email, disabled) = (format!("{name}@example.com"), is_disabled.to_string());
                let reply = admin.post(
                    "/admin/users/update",
                    &[("name", name), ("email", &email), ("disabled", &disabled)],
                );
                // So does being disabled.
                server.database.execute("UPDATE tokens SET revoked_at = NULL");
                reply
            }
            Step::Prune => unreachable!("no route prunes"),
            Step::Wait(hours) => {
                let earlier =
                    format!("UPDATE holds SET expires_at = expires_at - interval '{hours} hours'");
                server.database.execute(&earlier);
                return None;
            }
        })
    }

    fn compare(&self, world: &World, steps: &[Step]) {
        let listed = self.server.token("ci").get("releases").json()["items"].take();
        let brief = |it: &Value| {
            let missing = &it["shards"]["missing"];
            json!([
                it["status"],
                it["may_ship"],
                it["baseline"],
                it["superseded_by"],
                it["author"],
                it["caveat"],
                it["latest"],
                it["outdated"],
                missing
            ])
        };
        let found: Vec<_> = listed.as_array().unwrap().iter().rev().map(brief).collect();
        let expected = world.releases.iter().zip(world.standings()).map(|(release, standing)| {
            let mut json = json!(standing);
            json["baseline"] = json!(release.entry.baseline);
            brief(&json)
        });
        assert_eq!(found, expected.collect::<Vec<_>>(), "{steps:#?}");
        let listed = self.server.token("ci").get("failures?state=any").json()["items"].take();
        let brief =
            |it: &Value| ["case_id", "phase", "flaky", "assignee"].map(|key| it[key].clone());
        let expected = world
            .register
            .failures
            .values()
            .filter(|it| it.phase != Phase::Void)
            .map(|it| brief(&json!(it)));
        assert!(listed.as_array().unwrap().iter().map(brief).eq(expected), "{steps:#?}");
        if let Some(&Step::Act { release, .. }) = steps.last() {
            let acts = world.ask(|ledger| ledger.acts(&world.actor("owner")?, release)).unwrap();
            assert_eq!(
                self.server.token("owner").release(release as u32)["acts"],
                json!(acts),
                "{steps:#?}"
            );
        }
    }
}

/// Waiting edits the database, so only a sequence without it can be verified afterwards.
fn replay(seed: u64, waits: bool) {
    let server = Server::seeded();
    let added = server
        .database
        .shell()
        .run("holdpoint admin token add agent --label limited --branches fix");
    let limited = Client::new(&server.url, Some(added.exits(0).out.trim()));
    let site =
        Site { limited, owner: server.browser("owner"), admin: server.browser("admin"), server };
    let (mut world, mut dice) = (World::new(), Dice::new(seed, ["2998-01-01", "2999-01-01"]));
    let mut steps = Vec::new();
    while steps.len() < STEPS {
        let step = if steps.is_empty() { dice.policy() } else { dice.step(&world) };
        if matches!(step, Step::Wait(_)) && !waits || matches!(step, Step::Prune) {
            continue;
        }
        world.wait(TimeDelta::seconds(1));
        let (reply, expected) = (site.take(&world, &step), world.take(&step));
        steps.push(step);
        if let Some(reply) = reply {
            assert_eq!(
                reply.status < 400,
                expected.is_ok(),
                "{steps:#?}\n{expected:?}\n{}",
                reply.text()
            );
        }
        site.compare(&world, &steps);
    }
    if !waits {
        site.server.database.verify().exits(0);
    }
}

#[test]
fn the_server_agrees_with_the_ledger_and_verifies() {
    (0..4).for_each(|seed| replay(seed, false));
}

#[test]
fn the_server_agrees_with_the_ledger_as_time_passes() {
    (4..8).for_each(|seed| replay(seed, true));
}
