//! Who acts, and how far their role and their token reach.

use super::{Denial, typed};
use crate::policy::Pattern;
use crate::wording::{excerpt, list};
use crate::words;

/// The actor's name for what nobody asked for, such as an expiry.
pub const SYSTEM: &str = "the gate";
const MAX_GLOBS: usize = 50;

words! {
    /// What a member may do in a project. Each role may do all that the one before it may.
    pub enum Role { Viewer, Submitter, Approver, Owner }
}

/// Whoever gives a command.
#[derive(Clone, Debug)]
pub struct Actor {
    /// As the audit log records them.
    pub name: String,
    /// False for a CI token, and for whoever holds the database's credentials.
    pub is_person: bool,
    pub role: Role,
    pub limits: TokenLimits,
}

/// What a token may not do, whatever its holder may.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TokenLimits {
    pub branches: Branches,
    pub is_read_only: bool,
}

/// Globs over branch names, of which one that starts with `!` excludes. None means every branch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Branches {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl Branches {
    pub fn parse(globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, String> {
        let mut branches = Self::default();
        for (index, glob) in globs.into_iter().enumerate() {
            if index == MAX_GLOBS {
                return Err(format!("A token can have at most {MAX_GLOBS} branch patterns."));
            }
            let (side, glob) = match glob.as_ref().trim().strip_prefix('!') {
                Some(rest) => (&mut branches.excluded, rest),
                None => (&mut branches.included, glob.as_ref()),
            };
            let pattern = Pattern::try_from(typed::line("branch pattern", glob)?);
            side.push(pattern.map_err(|why| format!("The branch pattern is not valid: {why}."))?);
        }
        Ok(branches)
    }

    /// As [`Self::parse`] reads them.
    pub fn globs(&self) -> Vec<String> {
        let excluded = self.excluded.iter().map(|it| format!("!{}", it.as_str()));
        self.included.iter().map(|it| it.as_str().to_owned()).chain(excluded).collect()
    }

    pub fn is_every(&self) -> bool {
        self.included.is_empty() && self.excluded.is_empty()
    }

    pub fn allow(&self, branch: &str) -> bool {
        let any = |globs: &[Pattern]| globs.iter().any(|glob| glob.matches(branch));
        (self.included.is_empty() || any(&self.included)) && !any(&self.excluded)
    }
}

impl Actor {
    /// Who acts when nobody does.
    pub fn the_gate() -> Self {
        let limits = TokenLimits::default();
        Self { name: SYSTEM.to_owned(), is_person: false, role: Role::Owner, limits }
    }

    pub fn require(&self, role: Role) -> Result<(), Denial> {
        if self.role < role {
            return Err(Denial::Forbidden(format!(
                "That takes the role {role} in this project, and yours is {}. \
                 One of its owners can change that.",
                self.role
            )));
        }
        if self.limits.is_read_only && role > Role::Viewer {
            return Err(Denial::Forbidden("This token can only read. Use another.".to_owned()));
        }
        Ok(())
    }

    /// Without a branch, the act concerns the whole project.
    pub fn reach(&self, branch: Option<&str>) -> Result<(), Denial> {
        let branches = &self.limits.branches;
        if branch.map_or(branches.is_every(), |branch| branches.allow(branch)) {
            return Ok(());
        }
        Err(Denial::Forbidden(format!(
            "This token is limited to the branches {}, so it cannot act on {}.",
            list(branches.globs(), 10),
            branch.map_or("the whole project".to_owned(), |branch| excerpt(branch, 100)),
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusion_wins_and_alone_allows_the_rest() {
        let allowed = |globs: &[&str]| {
            let branches = Branches::parse(globs).unwrap();
            assert_eq!(Branches::parse(branches.globs()).unwrap(), branches);
            ["main", "pr/1", "pr/old/2"].map(|branch| branches.allow(branch))
        };
        assert_eq!(allowed(&[]), [true; 3]);
        assert_eq!(allowed(&["pr/*"]), [false, true, true]);
        assert_eq!(allowed(&[" !main "]), [false, true, true]);
        assert_eq!(allowed(&["!pr/old/*", "pr/*"]), [false, true, false]);
        for bad in ["", "!", "pr/["] {
            assert!(Branches::parse([bad]).is_err(), "{bad}");
        }
    }
}
