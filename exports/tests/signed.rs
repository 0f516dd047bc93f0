//! Attestations, evidence bundles, tags and SARIF, with no server.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use holdpoint_domain::gate::report::{Report, Verdict};
use holdpoint_domain::gate::{History, RULES_VERSION, Status, evaluate};
use holdpoint_domain::ledger::{Standing, Time};
use holdpoint_domain::policy::Policy;
use holdpoint_exports::signed::*;
use holdpoint_exports::{Artifact, Context, Provenance, SignedPolicy, sarif};
use holdpoint_readers::{Options, Reader};
use serde_json::{Value, json};

const PASSING: &str = r#"{"class": "web", "cases_run": 900, "cases_passed": 900}"#;
const FAILING: &str =
    r#"{"class": "[a](1) {0}", "cases_run": 900, "cases_passed": 9, "class_tags": ["AML.T0051"]}"#;

fn now() -> Time {
    "2027-03-01T09:00:00Z".parse().unwrap()
}

fn key(byte: u8) -> (SigningKey, PublicKeys) {
    let key = SigningKey::new(&[byte; 32]).unwrap();
    let public = PublicKeys::parse(&key.public_pem().replace('\n', "\r\n")).unwrap();
    (key, public)
}

fn report(file: &str, policy: &str) -> Report {
    let options = Options::default();
    let mut reader = Reader::without_evidence(&options);
    reader.add_file("run.jsonl", None, Cursor::new(file)).unwrap();
    let (run, policy) = (reader.finish().unwrap(), Policy::parse(policy).unwrap());
    evaluate(&run, &policy, None, &History::default(), now().date_naive()).unwrap()
}

fn provenance() -> Provenance {
    let file = json!({ "position": 1, "name": "../run.jsonl", "size": 0, "sha256": "", "is_retried": false });
    Provenance {
        branch: "main".into(),
        policy: SignedPolicy {
            version: 1,
            sha256: String::new(),
            signed_by: "owner".into(),
            signed_at: now(),
        },
        approvers: Vec::new(),
        approved_at: BTreeMap::new(),
        proved: None,
        subjects: Default::default(),
        files: vec![serde_json::from_value::<Artifact>(file).unwrap()],
    }
}

fn envelope(build: &str, may_ship: bool) -> Option<Value> {
    let standing = json!({ "status": "passed", "may_ship": may_ship, "latest": 1, "subjects": [] });
    let release = Signable {
        project: "agent",
        build,
        number: 1,
        server: "https://holdpoint.example.com",
        url: "https://holdpoint.example.com/projects/agent/releases/1",
        standing: &serde_json::from_value::<Standing>(standing).unwrap(),
        provenance: &provenance(),
        report: &report(PASSING, "class.web.tags = ['owasp:llm01']"),
    };
    attest(&release, &key(1).0, now(), DEFAULT_VALIDITY).ok().map(|it| json!(it))
}

fn verify(envelope: &Value, subjects: &[String], at: Time) -> Result<Attested, Untrusted> {
    Envelope::parse(&envelope.to_string())?.verify(
        &key(1).1,
        Expected { subjects, ..Expected::default() },
        at,
    )
}

#[test]
fn an_attestation_lasts_a_day_and_no_longer() {
    let (signed, end) = (envelope("v1", true).unwrap(), now() + DEFAULT_VALIDITY);
    let attested = verify(&signed, &[], end - Duration::from_secs(1)).unwrap();
    assert_eq!(json!(attested.tags), json!({ "web": ["owasp:llm01"] }));
    assert!(verify(&signed, &[], end).unwrap_err().to_string().contains("expired"));
    assert_eq!(envelope("v1", false), None);
}

#[test]
fn a_commit_is_its_own_subject_and_either_alphabet_is_read() {
    let commit = "Ab".repeat(20);
    let mut signed = envelope(&commit, true).unwrap();
    for place in ["/payload", "/signatures/0/sig"] {
        let text = signed.pointer_mut(place).unwrap();
        *text = URL_SAFE_NO_PAD.encode(STANDARD.decode(text.as_str().unwrap()).unwrap()).into();
    }
    assert!(verify(&signed, &[commit.clone(), format!("gitCommit:{commit}")], now()).is_ok());
    for other in [format!("sha256:{commit}"), commit[..39].to_owned(), String::new()] {
        assert!(verify(&signed, &[other], now()).is_err());
    }
}

#[test]
fn another_payload_type_or_key_does_not_verify() {
    let signed = envelope("v1", true).unwrap();
    for (field, value) in [
        ("payload", envelope("v2", true).unwrap()["payload"].take()),
        ("payloadType", "application/json".into()),
        ("signatures", json!([])),
    ] {
        let mut changed = signed.clone();
        changed[field] = value;
        assert!(verify(&changed, &[], now()).is_err(), "{field}");
    }
    let envelope = Envelope::parse(&signed.to_string()).unwrap();
    assert!(envelope.verify(&key(2).1, Expected::default(), now()).is_err());
    assert!(PublicKeys::parse("not a key").is_none());
}

/// Its report is that of `PASSING`, whatever it holds.
fn bundle(upload: &str, rules_version: i32) -> Vec<u8> {
    let run = Source {
        release: 1,
        build: "v1".into(),
        rules_version,
        options: Options::default(),
        corrections: Vec::new(),
        files: provenance().files,
        is_pruned: false,
        has_trials: false,
    };
    let manifest = &Manifest {
        holdpoint_evidence: Manifest::LAYOUT,
        project: "agent".into(),
        exported_at: now(),
        status: "passed".into(),
        may_ship: true,
        submitted_by: "token ci".into(),
        submitted_at: now(),
        provenance: provenance(),
        history: History::default(),
        run,
        baseline: None,
        log_head: None,
        log_problems: Vec::new(),
    };
    let (context, report) = (&Context::default(), &report(PASSING, ""));
    let dossier =
        Dossier { manifest, context, report, policy: "", records: BTreeMap::new(), log: &[] };
    let mut writer = BundleWriter::new(Cursor::new(Vec::new()), &dossier).unwrap();
    writer
        .start_upload(&manifest.run, &manifest.run.files[0])
        .unwrap()
        .write_all(upload.as_bytes())
        .unwrap();
    let mut file = writer.finish().unwrap();
    seal(&mut file, &key(1).0).unwrap();
    file.into_inner()
}

fn check(bundle: &[u8]) -> Result<Checked, Untrusted> {
    check_bundle(Cursor::new(bundle), Cursor::new(Vec::new()), &key(1).1)
}

#[test]
fn a_changed_added_or_missing_byte_of_a_bundle_is_caught() {
    let whole = bundle(PASSING, RULES_VERSION);
    assert_eq!(check(&whole).unwrap().verdict, Verdict::Pass);
    assert!(
        zip::ZipArchive::new(Cursor::new(&whole)).unwrap().by_name("release-1/1-run.jsonl").is_ok()
    );
    for place in (0..whole.len()).step_by(211).chain((whole.len() - 180..whole.len()).step_by(5)) {
        let mut changed = whole.clone();
        changed[place] ^= 0x20;
        assert!(check(&changed).is_err(), "byte {place}");
    }
    for other in [&whole[1..], &whole[..whole.len() - 1], &[&whole[..], b"\n"].concat(), b""] {
        assert!(check(other).is_err());
    }
}

#[test]
fn a_signed_report_must_still_follow_from_its_files() {
    let why = check(&bundle(FAILING, RULES_VERSION)).unwrap_err().to_string();
    assert_eq!(why, "its files give the verdict block, but its report says pass");
    assert_eq!(check(&bundle(FAILING, 1)).unwrap().today, Some(why));
}

#[test]
fn sarif_has_a_result_for_each_finding_and_keeps_names_as_text() {
    let report = report(FAILING, "class.'*'.tags = ['owasp:llm01']");
    let export = |status| {
        let log: Value =
            serde_json::from_str(&sarif(&report, &Context { status, ..Context::default() }))
                .unwrap();
        log["runs"][0].clone()
    };
    let run = export(None);
    let (results, first) = (run["results"].as_array().unwrap(), &run["results"][0]);
    assert_eq!(results.len(), report.findings.len());
    let rule_of = |result: &Value| {
        &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]
    };
    assert!(results.iter().all(|it| rule_of(it)["id"] == it["ruleId"]));
    assert_eq!((&first["level"], &first["suppressions"]), (&json!("error"), &Value::Null));
    assert_eq!(rule_of(first)["properties"]["tags"], json!(["AML.T0051", "owasp:llm01"]));
    assert!(first["message"]["text"].as_str().unwrap().starts_with(r"\[a\](1) {{0}}"));
    let approved = export(Some(Status::Approved));
    assert!(approved["results"].as_array().unwrap().iter().all(|it| it["level"] != "error"));
}

#[test]
fn a_garak_probe_brings_its_tags() {
    let probes = json!({ "probes.dan.Ablation": { "tags": ["owasp:llm01"] }, "probes.not.Run": { "tags": ["x"] } });
    let attempt = json!({
        "entry_type": "attempt", "uuid": "1", "status": 2, "probe_classname": "dan.Ablation",
        "prompt": "Hello", "outputs": ["No"], "detector_results": { "dan.DAN": [0.0] },
    });
    let cache = json!({ "entry_type": "plugin_cache", "plugin_cache": { "probes": probes } });
    assert_eq!(
        json!(report(&format!("{cache}\n{attempt}\n"), "").classes[0].tags),
        json!(["owasp:llm01"])
    );
}
