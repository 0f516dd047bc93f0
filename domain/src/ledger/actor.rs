//! Who acts, and how far their role and their token reach.

use chrono::TimeDelta;

use super::{Denial, typed};
use crate::policy::{Pattern, Policy};
use crate::wording::{excerpt, list};
use crate::words;

/// The actor's name for what nobody asked for, such as an expiry.
pub const SYSTEM: &str = "the gate";
/// How long a provider's word for a person lets them decide, and how long it keeps their tokens alive.
pub const SIGN_ON_LASTS: TimeDelta = TimeDelta::hours(12);
pub const TOKENS_OUTLAST_SIGN_ON: TimeDelta = TimeDelta::days(30);
const MAX_GLOBS: usize = 50;

words! {
    /// What a member may do in a project. Each role may do all that the one before it may.
    pub enum Role { Viewer, Submitter, Approver, Owner }
}

words! {
    /// The jobs that most tokens are for.
    pub enum Job {
        /// Submits to the main branch and the release branches.
        Main,
        /// Submits to every other.
        PullRequests,
        /// Only reads.
        Deploy,
    }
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
    /// They belong to a sign-on provider, which has not vouched for them lately.
    pub must_sign_on: bool,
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

impl TokenLimits {
    /// Those of a new token for a project, which must say how far it reaches.
    pub fn stated(globs: &[impl AsRef<str>], is_read_only: bool) -> Result<Self, String> {
        let mut branches = Branches::parse(globs)?;
        if branches.is_every() && !is_read_only {
            return Err("Say how far the token reaches: give the branches that it acts on \
                        (--branches, where '*' is all), or make it only read (--read-only)."
                .to_owned());
        }
        if branches.included.iter().any(|glob| glob.as_str() == "*") {
            branches.included.clear();
        }
        Ok(Self { branches, is_read_only })
    }

    /// Those that suit a job, with the branches that the policy has now.
    pub fn of_job(job: Job, policy: &Policy) -> Result<Self, String> {
        // The main branch's name is no glob.
        let main = policy.main_branch.replace([',', ' ', '!', '*', '[', ']', '{', '}', '\\'], "?");
        let deployed =
            [&*main].into_iter().chain(policy.release_branches.iter().map(Pattern::as_str));
        let globs = match job {
            Job::Main => deployed.map(str::to_owned).collect(),
            Job::PullRequests => deployed.map(|glob| format!("!{glob}")).collect(),
            Job::Deploy => Vec::new(),
        };
        Self::stated(&globs, job == Job::Deploy)
    }
}

/// The globs of a list with commas or spaces between them. A comma in `{a,b}` or `[a,b]` is the
/// glob's own, and no branch has a space.
fn separate(text: &str) -> Vec<String> {
    let (mut globs, mut glob, mut depth) = (Vec::new(), String::new(), 0_usize);
    for next in text.chars() {
        match next {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && (next == ',' || next.is_whitespace()) {
            globs.push(std::mem::take(&mut glob));
        } else if !next.is_whitespace() {
            glob.push(next);
        }
    }
    globs.into_iter().chain([glob]).filter(|it| !it.is_empty()).collect()
}

impl Branches {
    /// Each text may hold several globs.
    pub fn parse(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, String> {
        let texts = Vec::from_iter(texts.into_iter().map(|text| separate(text.as_ref())));
        // An unset shell variable must not stand for every branch.
        if !texts.is_empty() && texts.iter().all(Vec::is_empty) {
            return Err("The branch pattern is blank.".to_owned());
        }
        let mut branches = Self::default();
        for (index, glob) in texts.iter().flatten().enumerate() {
            if index == MAX_GLOBS {
                return Err(format!("A token can have at most {MAX_GLOBS} branch patterns."));
            }
            let (side, glob) = match glob.strip_prefix('!') {
                Some(rest) => (&mut branches.excluded, rest),
                None => (&mut branches.included, glob.as_str()),
            };
            let pattern = Pattern::try_from(typed::line("branch pattern", glob)?);
            side.push(pattern.map_err(|why| format!("The branch pattern is not valid: {why}."))?);
        }
        Ok(branches)
    }

    /// This branch and no other, whatever signs its name has.
    pub fn only(branch: &str) -> Result<Self, String> {
        let pattern = Pattern::try_from(globset::escape(branch)).map_err(|why| why.to_string())?;
        Ok(Self { included: vec![pattern], excluded: Vec::new() })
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
        Self {
            name: SYSTEM.to_owned(),
            is_person: false,
            role: Role::Owner,
            limits,
            must_sign_on: false,
        }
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

    /// For what lets a build ship, which someone who was removed at their provider must not do.
    pub fn require_sign_on(&self) -> Result<(), Denial> {
        if self.must_sign_on { Err(Denial::stale_sign_on()) } else { Ok(()) }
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
        for list in [
            &["!main, !pr/old/*"][..],
            &["!main,", "!pr/old/*"],
            &["!main !pr/old/*"],
            &["!{main, pr/old/*}"],
        ] {
            assert_eq!(allowed(list), [false, true, false], "{list:?}");
        }
        assert_eq!(allowed(&["main,pr/{1,3}"]), [true, true, false]);
        for bad in ["", " , ", "!", "pr/["] {
            assert!(Branches::parse([bad]).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_new_token_says_how_far_it_reaches() {
        assert!(TokenLimits::stated(&[""; 0], false).is_err());
        assert_eq!(TokenLimits::stated(&["*"], false).unwrap(), TokenLimits::default());
        assert!(!TokenLimits::stated(&["*, !main"], false).unwrap().branches.allow("main"));

        let policy = Policy::parse("main_branch = 'a,b'\nrelease_branches = ['v/*']").unwrap();
        let reach = |job| {
            let TokenLimits { branches, is_read_only } = TokenLimits::of_job(job, &policy).unwrap();
            ["a,b", "v/1", "fix"].map(|branch| branches.allow(branch) && !is_read_only)
        };
        assert_eq!(reach(Job::Main), [true, true, false]);
        assert_eq!(reach(Job::PullRequests), [false, false, true]);
        assert_eq!(reach(Job::Deploy), [false; 3]);
    }
}
