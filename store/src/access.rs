//! Who is asking, and the proof of what they may do.

use chrono::{DateTime, Utc};
use holdpoint_domain::ledger::audit::UsedToken;
use holdpoint_domain::ledger::{Actor, Denial, Role, SIGN_ON_LASTS, TokenLimits};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::PgConnection;

use crate::memo::Moment;
use crate::word::Word;
use crate::{Error, Result, Store};

/// The actor's name for what is done with the database's own credentials. Like the other names
/// that are no person's, it has a space, which a user name cannot.
const OPERATOR: &str = "command line";

/// A person with an account.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct User {
    #[serde(skip)]
    pub(crate) id: i64,
    pub name: String,
    pub email: Option<String>,
    /// Their user name there, by which they are known as a build's author.
    pub github: Option<String>,
    pub gitlab: Option<String>,
    pub is_admin: bool,
    pub is_disabled: bool,
    /// When their single sign-on provider last vouched for them, if they have one.
    pub signed_on_at: Option<DateTime<Utc>>,
    /// Rises whenever all of their sessions must end.
    #[serde(skip)]
    pub session_epoch: i32,
}

impl User {
    /// Their provider has not vouched for them lately, so they may have been removed there.
    pub fn must_sign_on(&self) -> bool {
        self.signed_on_at.is_some_and(|at| at + SIGN_ON_LASTS <= Utc::now())
    }
}

/// Someone who has shown who they are.
#[derive(Clone, Debug)]
pub struct Principal(pub(crate) Identity);

#[derive(Clone, Debug)]
pub(crate) enum Identity {
    /// Whoever holds the database's credentials.
    Operator,
    Person(User),
    Token {
        token: Box<UsedToken>,
        /// `None` for a CI token.
        user: Option<User>,
        /// `None` for an admin's token for the whole installation.
        project_id: Option<i64>,
        limits: TokenLimits,
    },
}

/// Proof that the caller administers the installation.
#[derive(Clone, Debug)]
pub struct Admin(pub(crate) Principal);

/// Proof that the caller may read one project, with the role that decides what else they may do.
#[derive(Clone, Debug)]
pub struct Access {
    pub(crate) project_id: i64,
    project: String,
    is_sample: bool,
    is_archived: bool,
    pub(crate) role: Role,
    principal: Principal,
    /// When it was opened, unless that changed something.
    pub(crate) moment: Option<Moment>,
}

impl Principal {
    /// For commands that connect to the database directly.
    pub fn operator() -> Self {
        Self(Identity::Operator)
    }

    /// The person behind the request, if there is one.
    pub fn user(&self) -> Option<&User> {
        match &self.0 {
            Identity::Person(user) => Some(user),
            Identity::Token { user, .. } => user.as_ref(),
            Identity::Operator => None,
        }
    }

    pub fn token(&self) -> Option<&UsedToken> {
        if let Identity::Token { token, .. } = &self.0 { Some(token) } else { None }
    }

    /// The one project that their token opens.
    pub(crate) fn only_project(&self) -> Option<i64> {
        if let Identity::Token { project_id, .. } = self.0 { project_id } else { None }
    }

    /// The name under which the audit log records what they do.
    pub fn name(&self) -> String {
        match &self.0 {
            Identity::Operator => OPERATOR.to_owned(),
            Identity::Person(user) | Identity::Token { user: Some(user), .. } => user.name.clone(),
            Identity::Token { token, .. } => match &token.proof {
                Some(proof) => format!("job of {}", proof.repository),
                None => format!("token {}", token.label),
            },
        }
    }

    /// Keeps a browser's old sign-on from making accounts, members and tokens. A script's token may.
    pub(crate) fn require_sign_on(&self) -> Result<()> {
        match &self.0 {
            Identity::Person(user) if user.must_sign_on() => Err(Denial::stale_sign_on().into()),
            _ => Ok(()),
        }
    }

    pub fn admin(&self) -> Result<Admin> {
        let is_operator = matches!(self.0, Identity::Operator);
        let refusal = match (self.user().is_some_and(|user| user.is_admin), self.only_project()) {
            _ if is_operator => return Ok(Admin(self.clone())),
            (true, None) => return Ok(Admin(self.clone())),
            (true, _) => {
                "That takes a token for the whole installation. Make one on your account's page."
            }
            _ => "Only an admin of this installation may do that.",
        };
        Err(Error::Forbidden(refusal.to_owned()))
    }

    /// Refuses a caller whose account, token or role in a project has changed since their request
    /// began. A sender decides how long a request lasts, so its start proves little.
    pub(crate) async fn confirm(
        &self,
        database: &mut PgConnection,
        membership: Option<(i64, Role)>,
    ) -> Result<()> {
        let (user, (project_id, role)) = (self.user(), membership.unzip());
        let stands = sqlx::query_scalar!(
            r#"SELECT ($1::bigint IS NULL OR EXISTS (
                 SELECT FROM tokens WHERE id = $1 AND revoked_at IS NULL
                   AND (expires_at IS NULL OR expires_at > clock_timestamp())))
               AND ($2::bigint IS NULL OR EXISTS (
                 SELECT FROM users WHERE id = $2 AND NOT is_disabled AND is_admin = $3
                   AND session_epoch = $4 AND (is_admin OR $5::bigint IS NULL OR EXISTS (
                     SELECT FROM members WHERE project_id = $5 AND user_id = $2 AND role = $6))))
               AS "stands!""#,
            self.token().map(|token| token.id),
            user.map(|user| user.id),
            user.map(|user| user.is_admin),
            user.map(|user| user.session_epoch),
            project_id,
            role.map(Role::as_str),
        );
        let changed = "Your account, token or role changed while this request was under way.";
        stands.fetch_one(database).await?.then_some(()).ok_or(Error::Forbidden(changed.into()))
    }

    fn role(&self, project: i64, membership: Option<Role>) -> Option<Role> {
        match self.user() {
            _ if self.only_project().is_some_and(|only| only != project) => None,
            Some(user) => user.is_admin.then_some(Role::Owner).or(membership),
            None if self.token().is_some() => Some(Role::Submitter),
            None => Some(Role::Owner),
        }
    }
}

impl Access {
    /// The project's name.
    pub fn project(&self) -> &str {
        &self.project
    }

    /// Whether the project holds the demo's synthetic data.
    pub fn is_sample(&self) -> bool {
        self.is_sample
    }

    pub fn is_archived(&self) -> bool {
        self.is_archived
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// The caller, as the ledger knows them.
    pub fn actor(&self) -> Actor {
        let limits = match &self.principal.0 {
            Identity::Token { limits, .. } => limits.clone(),
            Identity::Operator | Identity::Person(_) => TokenLimits::default(),
        };
        let (name, is_person) = (self.principal.name(), self.principal.user().is_some());
        let must_sign_on = self.principal.user().is_some_and(User::must_sign_on);
        Actor { name, is_person, role: self.role, limits, must_sign_on }
    }

    pub fn has(&self, role: Role) -> bool {
        self.require(role).is_ok()
    }

    pub fn require(&self, role: Role) -> Result<()> {
        Ok(self.actor().require(role)?)
    }

    /// For members, tokens, targets and reading options, which speak for every branch.
    pub fn require_settings(&self) -> Result<()> {
        self.require(Role::Owner)?;
        Ok(self.actor().reach(None)?)
    }

    /// For sending results.
    pub fn require_submitter(&self) -> Result<()> {
        self.require(Role::Submitter)?;
        match self.is_archived {
            false => Ok(()),
            true => Err(Error::Conflict(
                "This project is archived, so it takes no results. An owner can bring it back."
                    .into(),
            )),
        }
    }
}

impl Store {
    /// Opens a project for a caller. One that they may not see answers like one that is not there.
    ///
    /// Holds that are past their time are expired first, so that no reader sees one open.
    pub async fn access(&self, principal: &Principal, project: &str) -> Result<Access> {
        let found = sqlx::query!(
            r#"SELECT p.id, p.name, p.is_sample, p.is_archived, m.role AS "role?: Word<Role>",
                 EXISTS (SELECT FROM releases r JOIN holds h ON h.release_id = r.id
                         WHERE r.project_id = p.id AND r.status = 'held'
                           AND h.expires_at <= now()) AS "has_due!",
                 (SELECT xmin::text::bigint FROM audit_heads WHERE chain = p.id) AS "ours!",
                 (SELECT xmin::text::bigint FROM audit_heads WHERE chain = 0) AS "installation!",
                 now() AS "now!"
               FROM projects p LEFT JOIN members m ON m.project_id = p.id AND m.user_id = $2
               WHERE p.name = lower($1)"#,
            project,
            principal.user().map(|user| user.id),
        );
        let row = found.fetch_optional(&self.pool).await?.ok_or(Error::NotFound("project"))?;
        let role = principal.role(row.id, row.role.map(Role::from));
        let role = role.ok_or(Error::NotFound("project"))?;
        if row.has_due {
            self.expire_in(row.id).await?;
        }
        Ok(Access {
            project_id: row.id,
            project: row.name,
            is_sample: row.is_sample,
            is_archived: row.is_archived,
            role,
            principal: principal.clone(),
            moment: (!row.has_due)
                .then_some(Moment { now: row.now, last_changes: [row.ours, row.installation] }),
        })
    }
}
