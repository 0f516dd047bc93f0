//! Checks on what people type. Each gives the value to store, or a sentence for the typist.

use crate::wording::{is_invisible, number, visible};

const MAX_NAME_CHARS: usize = 64;
const MAX_LINE_CHARS: usize = 255;
const MAX_TEXT_CHARS: usize = 4000;
const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 8..=1024;

/// The name of a user or a project, in lower case so that two names never look alike.
pub fn name(what: &str, typed: &str) -> Result<String, String> {
    let name = typed.trim().to_ascii_lowercase();
    let allowed = |it: char| it.is_ascii_alphanumeric() || "._-@+".contains(it);
    let starts_well = name.starts_with(|it: char| it.is_ascii_alphanumeric());
    if starts_well && name.len() <= MAX_NAME_CHARS && name.chars().all(allowed) {
        return Ok(name);
    }
    Err(format!(
        "The {what} must start with a letter or digit, and have at most {MAX_NAME_CHARS} letters, \
         digits and . _ - @ + signs."
    ))
}

/// A free user name for whoever has this email address.
pub fn name_for(email: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let plain = email.chars().filter(|it| it.is_ascii_alphanumeric() || "._-@+".contains(*it));
    let plain = String::from_iter(plain.skip_while(|it| !it.is_ascii_alphanumeric()));
    let whole = &plain[..plain.len().min(MAX_NAME_CHARS - 8)];
    let short = whole.split('@').next().unwrap_or(whole);
    let mut names = [short, whole].map(str::to_owned).into_iter();
    let numbered = || (2..).map(|number| format!("{short}-{number}")).find(|it| !is_taken(it));
    names.find(|it| !is_taken(it)).or_else(numbered).unwrap_or_default()
}

/// A user name at GitHub or GitLab, in lower case; `None` for a blank.
pub fn login(forge: &str, typed: &str) -> Result<Option<String>, String> {
    let login = typed.trim().trim_start_matches('@');
    (!login.is_empty()).then(|| name(&format!("{forge} name"), login)).transpose()
}

/// One printable line, such as a build id or a branch.
pub fn line(what: &str, typed: &str) -> Result<String, String> {
    if typed.trim().contains(is_invisible) {
        return Err(format!("The {what} cannot hold line breaks or invisible characters."));
    }
    bounded(what, typed, MAX_LINE_CHARS)
}

/// A note or a reason.
pub fn text(what: &str, typed: &str) -> Result<String, String> {
    if typed.chars().all(|it| it.is_whitespace() || is_invisible(it)) {
        return Err(format!("The {what} is missing."));
    }
    Ok(visible(&bounded(what, &typed.replace("\r\n", "\n"), MAX_TEXT_CHARS)?).into_owned())
}

fn bounded(what: &str, typed: &str, most: usize) -> Result<String, String> {
    match typed.trim() {
        "" => Err(format!("The {what} is missing.")),
        long if long.chars().count() > most => {
            Err(format!("The {what} can have at most {} characters.", number(most as u64)))
        }
        text => Ok(text.to_owned()),
    }
}

/// A ticket's id, such as `SEC-123` or `#12`, or an http(s) link to it.
pub fn ticket(typed: &str) -> Result<String, String> {
    let ticket = line("ticket", typed)?;
    let in_id = |it: char| it.is_alphanumeric() || "#-_/.!".contains(it);
    let is_id = ticket.chars().all(in_id) && ticket.contains(|it: char| it.is_ascii_digit());
    if is_id || is_link(&ticket) {
        return Ok(ticket);
    }
    Err("The ticket must be an id such as SEC-123, or an http(s) link.".to_owned())
}

/// Whether a ticket is safe to show as a link.
pub fn is_link(ticket: &str) -> bool {
    ticket.split_once("://").is_some_and(|(scheme, rest)| {
        ["http", "https"].contains(&&*scheme.to_ascii_lowercase())
            && rest.starts_with(char::is_alphanumeric)
            && !rest.contains(char::is_whitespace)
    })
}

/// An email address in lower case; `None` for a blank.
pub fn email(typed: &str) -> Result<Option<String>, String> {
    if typed.trim().is_empty() {
        return Ok(None);
    }
    let email = line("email address", typed)?.to_lowercase();
    let plain = |part: &str| !part.is_empty() && !part.contains([' ', '@', '<', '>', ',', '"']);
    match email.split_once('@') {
        Some((local, domain)) if plain(local) && plain(domain) => Ok(Some(email)),
        _ => Err("The email address must look like name@example.com.".to_owned()),
    }
}

pub fn password(typed: &str) -> Result<(), String> {
    if PASSWORD_CHARS.contains(&typed.chars().count()) {
        return Ok(());
    }
    let (least, most) = PASSWORD_CHARS.into_inner();
    Err(format!("The password needs from {least} to {} characters.", number(most as u64)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_an_id_or_a_web_link() {
        for good in ["SEC-123", "#12", "team/repo#7", "HTTPS://example.com/a?b=c"] {
            assert_eq!(ticket(&format!(" {good} ")).as_deref(), Ok(good));
        }
        for bad in ["", "n/a", "later", "javascript:alert(1)", "https://", "SEC 1", "A-1\nB-2"] {
            assert!(ticket(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_note_of_invisible_characters_is_missing() {
        assert_eq!(text("note", " \u{200b}\n"), Err("The note is missing.".to_owned()));
        assert_eq!(text("note", "a\r\nb\0").as_deref(), Ok("a\nb⟨U+0000⟩"));
    }

    #[test]
    fn any_address_gives_a_free_name() {
        let of = |email, taken: &[&str]| name_for(email, |it| taken.contains(&it));
        assert_eq!(of("o'wner@example.com", &[]), "owner");
        assert_eq!(of("_o'wner@example.com", &["owner"]), "owner@example.com");
        assert_eq!(of("o'wner@example.com", &["owner", "owner@example.com"]), "owner-2");
        assert!(name("name", &of(&format!("{}@example.com", "a".repeat(200)), &[])).is_ok());
    }

    #[test]
    fn names_are_lower_case_and_safe_in_a_path() {
        assert_eq!(name("name", " Support-Agent ").as_deref(), Ok("support-agent"));
        for bad in ["", "..", "a/b", "a b", "ä"] {
            assert!(name("name", bad).is_err(), "{bad}");
        }
    }
}
