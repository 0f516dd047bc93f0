//! Checking who may do what, and under which rules, against the audit log.

use std::collections::BTreeMap;

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::sha256;
use holdpoint_exports::signed::PublicKeys;
use holdpoint_readers::Options;
use sqlx::PgConnection;

use super::{Logged, differing};
use crate::{Result, options};

/// A sentence for each key on which the log and a table disagree.
pub(super) fn compare<K: Ord, V: PartialEq>(
    told: &BTreeMap<K, V>,
    stored: Vec<(K, V)>,
    name: impl Fn(&K) -> String,
) -> Vec<String> {
    let stored = stored.into_iter().collect();
    differing(told, &stored)
        .map(|key| format!("{} differs from the audit log", name(key)))
        .collect()
}

/// Which accounts there are, and which are admins or disabled.
pub(super) async fn accounts(database: &mut PgConnection, log: &[Logged]) -> Result<Vec<String>> {
    let told = log.iter().filter_map(|entry| match entry.event.clone() {
        Event::UserAdded { user, is_admin } => Some((user, (is_admin, false))),
        Event::UserChanged { user, is_admin, is_disabled, .. } => {
            Some((user, (is_admin, is_disabled)))
        }
        _ => None,
    });
    let stored = sqlx::query!("SELECT name, is_admin, is_disabled FROM users");
    let stored = stored.map(|row| (row.name, (row.is_admin, row.is_disabled)));
    Ok(compare(&told.collect(), stored.fetch_all(database).await?, |it| {
        format!("the account {it}")
    }))
}

/// The signing keys, and the tokens for the whole installation.
pub(super) async fn credentials(
    database: &mut PgConnection,
    log: &[Logged],
) -> Result<Vec<String>> {
    let (mut keys, mut tokens) = (BTreeMap::new(), BTreeMap::new());
    for entry in log {
        match entry.event.clone() {
            Event::SigningKeyAdded { fingerprint, withdraws_earlier, .. } => {
                keys.retain(|_, _| !withdraws_earlier);
                keys.insert(fingerprint.clone(), Some(fingerprint));
            }
            Event::TokenCreated { id: Some(id), user, .. } => _ = tokens.insert(id, user),
            Event::TokenRevoked { id: Some(id), .. } => _ = tokens.remove(&id),
            _ => {}
        }
    }
    let stored_keys = sqlx::query!("SELECT fingerprint, public_pem FROM signing_keys").map(|row| {
        (row.fingerprint, PublicKeys::parse(&row.public_pem).map(|it| it.fingerprints().concat()))
    });
    let stored_keys = stored_keys.fetch_all(&mut *database).await?;
    let stored_tokens = sqlx::query!(
        "SELECT t.id, name FROM tokens t JOIN users u ON u.id = user_id
         WHERE project_id IS NULL AND revoked_at IS NULL"
    );
    let stored_tokens =
        stored_tokens.map(|row| (row.id, Some(row.name))).fetch_all(database).await?;
    Ok([
        compare(&keys, stored_keys, |it| format!("the signing key {it}")),
        compare(&tokens, stored_tokens, |id| format!("the admin token {id}")),
    ]
    .concat())
}

#[derive(Default)]
struct Told {
    policies: BTreeMap<i32, (String, String)>,
    /// The reading options, as flags.
    options: String,
    members: BTreeMap<String, String>,
    /// How many were ever made, by label and person.
    tokens: BTreeMap<(String, Option<String>), i64>,
    /// The limits of each limited token, by label, in the order of their making.
    limits: BTreeMap<String, Vec<(Vec<String>, bool)>>,
    /// By id: the issuer and the repository.
    trusts: BTreeMap<i64, (String, i64)>,
    /// By branch: the release, whether it is pinned, and whether it was unpinned.
    adoptions: BTreeMap<String, (i32, bool, bool)>,
}

impl Told {
    fn add(&mut self, entry: &Logged) {
        match entry.event.clone() {
            Event::PolicySaved { version, sha256 } => {
                self.policies.insert(version, (sha256, entry.actor.clone()));
            }
            Event::OptionsSaved { flags } => self.options = flags,
            Event::MemberSet { user, role: Some(role) } => {
                self.members.insert(user, role.to_string());
            }
            Event::MemberSet { user, role: None } => drop(self.members.remove(&user)),
            Event::TokenCreated { label, user, .. } => {
                *self.tokens.entry((label, user)).or_default() += 1
            }
            Event::TokenLimited { label, branches, is_read_only } => {
                self.limits.entry(label).or_default().push((branches, is_read_only));
            }
            Event::RepositoryTrusted { id, issuer, repository_id, .. } => {
                self.trusts.insert(id, (issuer, repository_id));
            }
            Event::TrustEnded { id, .. } => _ = self.trusts.remove(&id),
            Event::Adopted { release, branch, pinned, .. } => {
                self.adoptions.insert(branch, (release, pinned, false));
            }
            Event::Unpinned { release, branch } => {
                self.adoptions.insert(branch, (release, false, true));
            }
            Event::Started { branch, .. } => self.adoptions.retain(|of, it| *of != branch || it.1),
            Event::Revoked { release, .. } => self.adoptions.retain(|_, it| it.0 != release),
            _ => {}
        }
    }
}

/// A project's policy versions, reading options, members, tokens and adopted baselines.
pub(super) async fn of_project(
    database: &mut PgConnection,
    id: i64,
    log: &[Logged],
) -> Result<Vec<String>> {
    let mut told = Told::default();
    log.iter().for_each(|entry| told.add(entry));

    let policies =
        sqlx::query!("SELECT version, text, signed_by FROM policies WHERE project_id = $1", id);
    let policies = policies.map(|row| (row.version, (sha256(row.text), row.signed_by)));
    let policies = policies.fetch_all(&mut *database).await?;
    let saved = options::stored(&mut *database, id).await?;
    let saved = serde_json::from_str::<Options>(saved.as_deref().unwrap_or("{}"));
    let options_differ = !saved.is_ok_and(|it| it.flags() == told.options);
    let members = sqlx::query!(
        "SELECT name, role FROM members JOIN users ON id = user_id WHERE project_id = $1",
        id
    );
    let members = members.map(|row| (row.name, row.role)).fetch_all(&mut *database).await?;
    let tokens = sqlx::query!(
        r#"SELECT label, name AS "user?", count(*) AS "count!"
           FROM tokens LEFT JOIN users u ON u.id = user_id WHERE project_id = $1 AND issuer IS NULL
           GROUP BY 1, 2"#,
        id
    );
    let tokens = tokens.map(|row| ((row.label, row.user), row.count));
    let tokens = tokens.fetch_all(&mut *database).await?;
    let limited = sqlx::query!(
        "SELECT label, branches, is_read_only FROM tokens
         WHERE project_id = $1 AND (is_read_only OR branches <> '{}') ORDER BY id",
        id
    );
    let mut limits = BTreeMap::<_, Vec<_>>::new();
    for row in limited.fetch_all(&mut *database).await? {
        limits.entry(row.label).or_default().push((row.branches, row.is_read_only));
    }
    let trusts = sqlx::query!(
        r#"SELECT id, issuer AS "issuer!", repository_id AS "repository!" FROM tokens
           WHERE project_id = $1 AND issuer IS NOT NULL AND revoked_at IS NULL"#,
        id
    );
    let trusts = trusts.map(|row| (row.id, (row.issuer, row.repository)));
    let trusts = trusts.fetch_all(&mut *database).await?;
    let adoptions = sqlx::query!(
        "SELECT branch, number, is_pinned, is_unpinned FROM adoptions WHERE project_id = $1",
        id
    );
    let adoptions = adoptions.map(|row| (row.branch, (row.number, row.is_pinned, row.is_unpinned)));
    let adoptions = adoptions.fetch_all(database).await?;
    Ok([
        compare(&told.policies, policies, |version| format!("policy version {version}")),
        Vec::from_iter(
            options_differ.then(|| "the reading options differ from the audit log".to_owned()),
        ),
        compare(&told.members, members, |name| format!("the role of {name}")),
        compare(&told.tokens, tokens, |(label, _)| format!("the token {label}")),
        compare(&told.limits, Vec::from_iter(limits), |label| {
            format!("what the token {label} may do")
        }),
        compare(&told.trusts, trusts, |id| format!("the trusted repository {id}")),
        compare(&told.adoptions, adoptions, |branch| format!("the adopted baseline of {branch}")),
    ]
    .concat())
}
