//! Single sign-on: which account belongs to a person whom a provider vouches for.

use std::net::IpAddr;

use holdpoint_domain::ledger::audit::Event;
use holdpoint_domain::ledger::sha256;
use holdpoint_domain::ledger::{GroupRole, typed};

use super::members::members;
use super::users;
use crate::change::{Change, INSTALLATION};
use crate::{Admin, Error, Result, Store, User};

/// The actor's name for what a first sign-on does.
const SIGN_ON: &str = "single sign-on";
/// From one address in 15 minutes. Each costs a session and requests to the provider.
const MAX_SIGN_ONS: i32 = 300;

/// What a provider says of a person, once its signature has been checked.
#[derive(Debug)]
pub struct Claims {
    pub issuer: String,
    pub subject: String,
    /// Only if the provider says that it has verified it.
    pub verified_email: Option<String>,
    pub groups: Vec<String>,
}

/// What a sign-on gives people.
#[derive(Clone, Debug, Default)]
pub struct Admission {
    /// Whose people get an account at their first sign-on.
    pub domains: Vec<String>,
    pub roles: Vec<GroupRole>,
}

impl Store {
    /// Refuses an address that has started too many sign-ons.
    pub async fn count_sign_on(&self, from: IpAddr) -> Result<()> {
        self.count_attempt(&sha256(format!("{SIGN_ON} {from}")), MAX_SIGN_ONS).await
    }

    /// The account linked to an issuer and subject. A first sign-on links the account that has the
    /// verified email address, or creates one if that address is at an admitted domain.
    pub async fn sign_on(&self, claims: &Claims, admission: &Admission) -> Result<User> {
        let tx = self.pool.begin().await?;
        let mut change = self.lock(tx, INSTALLATION, SIGN_ON.to_owned()).await?;
        let user = match change.linked_user(&claims.issuer, &claims.subject).await? {
            Some(name) => users::named(&mut *change.tx, &name).await?,
            None => change.first_sign_on(claims, &admission.domains).await?,
        };
        if user.is_disabled {
            return Err(Error::Forbidden("Your account is disabled. Ask an admin.".to_owned()));
        }
        sqlx::query!(
            "UPDATE identities SET signed_on_at = now() WHERE issuer = $1 AND subject = $2",
            claims.issuer,
            claims.subject,
        )
        .execute(&mut *change.tx)
        .await?;
        self.follow_groups(change, &user, &claims.groups, &admission.roles).await?;
        Ok(user)
    }

    pub async fn is_linked(&self, issuer: &str, subject: &str) -> Result<bool> {
        let link = sqlx::query!(
            "SELECT user_id FROM identities WHERE issuer = $1 AND subject = $2",
            issuer,
            subject,
        );
        Ok(link.fetch_optional(&self.pool).await?.is_some())
    }

    /// Ends a sign-on by giving the roles of a person's groups, and taking those of groups that
    /// they have left. A role that was set by hand stays, and so does a removal.
    async fn follow_groups(
        &self,
        mut change: Change,
        user: &User,
        groups: &[String],
        roles: &[GroupRole],
    ) -> Result<()> {
        let given = GroupRole::given(roles, groups);
        let projects = sqlx::query!(
            "SELECT id, name FROM projects WHERE name = ANY($1) OR id IN (
               SELECT project_id FROM members WHERE user_id = $2 AND is_from_groups) ORDER BY id",
            &Vec::from_iter(given.keys().cloned()),
            user.id,
        );
        for project in projects.fetch_all(&mut *change.tx).await? {
            change = self.move_to(change, project.id).await?;
            let (role, members) =
                (given.get(&project.name).copied(), members(&mut *change.tx, project.id).await?);
            let before = members.iter().find(|it| it.name == user.name);
            let removal = sqlx::query!(
                "SELECT user_id FROM removed_members WHERE project_id = $1 AND user_id = $2",
                project.id,
                user.id,
            );
            let was_removed = removal.fetch_optional(&mut *change.tx).await?.is_some();
            if before.map_or(!was_removed, |it| it.is_from_groups && Some(it.role) != role) {
                change.set_member(user, role, true).await?;
            }
        }
        change.commit().await
    }

    /// Links an account by hand, for a provider that verifies no email addresses.
    pub async fn link_identity(
        &self,
        admin: &Admin,
        name: &str,
        issuer: &str,
        subject: &str,
    ) -> Result<()> {
        let mut change = self.change_installation(&admin.0).await?;
        let user = users::named(&mut *change.tx, name).await?;
        let line = |what, typed| typed::line(what, typed).map_err(Error::invalid);
        if !change.link(&user, &line("issuer", issuer)?, &line("subject", subject)?).await? {
            return Err(Error::Conflict(
                "That account, or that subject, is already linked. Unlink it first.".to_owned(),
            ));
        }
        change.commit().await
    }

    /// Removes an account's links, and ends its sessions.
    pub async fn unlink_identities(&self, admin: &Admin, name: &str) -> Result<()> {
        let mut change = self.change_installation(&admin.0).await?;
        let user = users::named(&mut *change.tx, name).await?;
        let removed = sqlx::query!(
            "WITH ended AS (UPDATE users SET session_epoch = session_epoch + 1 WHERE id = $1)
             DELETE FROM identities WHERE user_id = $1",
            user.id,
        );
        if removed.execute(&mut *change.tx).await?.rows_affected() == 0 {
            return Err(Error::Conflict("That account is not linked to a provider.".to_owned()));
        }
        change.finish(&Event::IdentitiesUnlinked { user: user.name }).await
    }
}

impl Change {
    async fn linked_user(&mut self, issuer: &str, subject: &str) -> Result<Option<String>> {
        let name = sqlx::query_scalar!(
            "SELECT name FROM identities JOIN users ON id = user_id WHERE issuer = $1 AND subject = $2",
            issuer,
            subject,
        );
        Ok(name.fetch_optional(&mut *self.tx).await?)
    }

    async fn first_sign_on(&mut self, claims: &Claims, domains: &[String]) -> Result<User> {
        let Claims { issuer, subject, verified_email, .. } = claims;
        let refusal = |why: &str| {
            Error::Forbidden(format!("{why} Ask an admin, and give them your subject: {subject}"))
        };
        // Lower-casing turns some other letters into ASCII ones, and so into another's address.
        let email = verified_email.as_deref().filter(|email| email.is_ascii());
        let email = email.and_then(|email| typed::email(email).ok()?).ok_or_else(|| {
            refusal("The provider gave no verified email address by which to find your account.")
        })?;
        let everyone = users::select(&mut *self.tx, None).await?;
        let (_, domain) = email.split_once('@').unwrap_or_default();
        let is_admitted = domains.iter().any(|it| it.eq_ignore_ascii_case(domain));
        let user = match everyone.iter().find(|user| user.email.as_ref() == Some(&email)) {
            Some(user) => user.clone(),
            // A first user would spend the set-up link, and leave the installation without an admin.
            None if is_admitted && !everyone.is_empty() => {
                let name =
                    typed::name_for(&email, |name| everyone.iter().any(|it| it.name == name));
                self.insert_user(&name, &email, None, false).await?
            }
            None => return Err(refusal(&format!("No account here has the address {email}."))),
        };
        if !self.link(&user, issuer, subject).await? {
            return Err(refusal("The account with your email address is linked to someone else."));
        }
        Ok(user)
    }

    /// False if the subject has an account already, or the account a subject at this issuer.
    async fn link(&mut self, user: &User, issuer: &str, subject: &str) -> Result<bool> {
        let added = sqlx::query!(
            "INSERT INTO identities VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            issuer,
            subject,
            user.id,
        );
        if added.execute(&mut *self.tx).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let (user, issuer, subject) = (user.name.clone(), issuer.to_owned(), subject.to_owned());
        self.record(&Event::IdentityLinked { user, issuer, subject }).await?;
        Ok(true)
    }
}
