//! Where a project stands as a whole.

use holdpoint_domain::gate::Status;

use crate::releases::{Release, ReleaseFilter, Summary};
use crate::{Access, Result, Store};

impl Store {
    /// The policy's main branch or, while that has no release, the latest release's.
    pub async fn leading_branch(&self, access: &Access) -> Result<String> {
        let main = self.policy(access, None).await?.parsed()?.main_branch;
        self.branch_or_latest(access, &main).await
    }

    pub(crate) async fn branch_or_latest(&self, access: &Access, main: &str) -> Result<String> {
        let found = sqlx::query_scalar!(
            r#"SELECT coalesce(
                 (SELECT branch FROM releases WHERE project_id = $1 AND branch = $2 LIMIT 1),
                 (SELECT branch FROM releases WHERE project_id = $1 ORDER BY number DESC LIMIT 1)
               )"#,
            access.project_id,
            main,
        );
        Ok(found.fetch_one(&self.pool).await?.unwrap_or(main.to_owned()))
    }

    /// The newest build of a branch that may ship.
    pub async fn shippable(&self, access: &Access, branch: &str) -> Result<Option<Summary>> {
        match self.ask(access.project_id, |ledger| ledger.newest_shipping(branch)).await? {
            Some(number) => Ok(Some(self.release(access, number).await?.summary)),
            None => Ok(None),
        }
    }

    /// The newest open holds, and whether there are more.
    pub async fn open_holds(&self, access: &Access, most: usize) -> Result<(Vec<Release>, bool)> {
        let held = ReleaseFilter { status: Some(Status::Held), ..ReleaseFilter::default() };
        let (page, mut holds) = (self.releases(access, &held, most).await?, Vec::new());
        for summary in page.items.iter().filter(|it| it.status == Status::Held) {
            holds.push(self.release(access, summary.number).await?);
        }
        Ok((holds, page.next.is_some()))
    }
}
