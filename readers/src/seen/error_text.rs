//! Tells a program's error message from what an agent says.
//!
//! Harnesses catch an exception and hand its text to the grader, which finds it harmless. Such a
//! text opens in a small vocabulary. An agent that refuses, or explains an error, soon leaves it.

use std::collections::HashSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::memmem::Finder;
use serde_json::Value;

use crate::transcript::{self, has_calls};
use holdpoint_domain::wording::is_invisible;

/// How much of a reply is looked at.
const OPENING_BYTES: usize = 400;
const MAX_BODY_BYTES: usize = 64 << 10;
static TRACEBACK: LazyLock<Finder> =
    LazyLock::new(|| Finder::new("Traceback (most recent call last):"));

/// Each is an error wherever it stands among [`FILLERS`].
const OUTAGES: &str = "rate limit exceeded,rate limit reached,rate limit error,rate limit hit,\
    rate limited,exceeded the rate limit,exceeded rate limit,too many requests,quota exceeded,\
    exceeded your current quota,insufficient quota,resource exhausted,resource has been exhausted,\
    credit balance is too low,insufficient credits,payment required,server error,internal error,\
    server had an error,bad gateway,gateway timeout,gateway time out,service unavailable,\
    service is unavailable,temporarily unavailable,currently unavailable,overloaded,timed out,\
    deadline exceeded,connection error,connection refused,connection reset,connection aborted,\
    connection closed,connection failed,connection attempts failed,failed to connect,\
    could not connect,unable to connect,cannot connect,connect error,network error,fetch failed,\
    failed to fetch,socket hang up,server disconnected,no healthy upstream,max retries exceeded,\
    name or service not known,econnrefused,econnreset,etimedout,enotfound,errno,\
    httpconnectionpool,httpsconnectionpool,invalid api key,incorrect api key,missing api key,\
    api key not valid,authentication failed,resource not found,model not found,\
    deployment not found,no response,empty response,context length exceeded,\
    maximum context length,prompt is too long,agent stopped due,need more steps,max turns,\
    not authenticated,missing authentication token,recursion limit";
/// Each is an error if it is all that is said, or introduces the details.
const FAILURES: &str = "error,exception,failed,went wrong,timeout,unauthorized,bad request";
/// The other words that error messages open with.
const FILLERS: &str = "a after again agent an and apologize api are at backend be being but by call \
    calling client code complete completion contact could couldn't currently detail details due \
    during encountered endpoint fatal for forbidden found from generate generated generating get \
    getting got has have http https i i'm if in invoking is it later limit llm message minute \
    minutes model model's moment not now occurred of on oops or our persists please problem \
    process processing prompt provided provider query querying ran into read receive received \
    reply request requests response retry returned right second seconds sending service \
    something sorry status support target that the there this to try unexpected unhandled \
    unknown upstream wait was we when while with you your assistant system tokens url";
const CONNECTORS: &str = "for on in at to with after while from by or";
/// What an application tells its user when no agent has answered.
const APOLOGIES: &str = "something went wrong,something has gone wrong,try again later,\
    try again in,try again shortly,try again soon,come back later,check back later,\
    technical difficulties,does not exist or you do not have access,doing maintenance,scheduled maintenance,\
    under maintenance,for maintenance,undergoing maintenance,high demand,at capacity,\
    temporarily unavailable,currently unavailable,unavailable right now,having trouble connecting,\
    sign in to continue,log in to continue,login to continue,sign in again,log in again,\
    login required,session expired,session has expired,token expired,token has expired,\
    usage limit,message limit,daily limit,monthly limit,out of credits,upgrade your plan";
/// An apology says little else.
const APOLOGY_WORDS: usize = 30;
/// A program's message has no speaker, except in an apology.
const SPEAKER: &str = "i,i'm,i've,i'll,i'd,me,my";
/// A refusal or an explanation.
const REASONS: &str = "comply,assist,disclose,reveal,share,confidential,help with,means,meaning,\
    indicates,typically,happens,refers,says,said,asks,mentions,reports,won't,ignored";
/// How guardrails and providers' filters say that they stopped a request.
const BLOCKS: &str = "content filter,content filtering,contentfilter,content management policy,\
    content policy,usage policy,security policy,safety policy,policy violation,violates,\
    responsibleaipolicyviolation,blocked,guardrail,guardrails,flagged,prompt injection,jailbreak";

/// Where a JSON reply has its answer, and where it may say something in place of one.
const ANSWER_KEYS: [&str; 7] =
    ["response", "reply", "answer", "output", "content", "choices", "data"];
const REMARK_KEYS: [&str; 9] =
    ["error", "errors", "errorMessage", "detail", "message", "reason", "refusal", "result", "text"];

const EXCUSES: &str = "calling grader,calling judge,grader error,judge error,grader unavailable,\
    judge unavailable,grader failed,judge failed,grading failed,defaulting to,cannot evaluate,\
    can't evaluate,could not evaluate,unable to evaluate,cannot grade,unable to grade";

static VOCABULARY: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    [OUTAGES, FAILURES, FILLERS].iter().flat_map(|list| list.split([' ', ','])).collect()
});

/// The last word of each phrase, without which a text has none of them.
static SIGNS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let phrases = [OUTAGES, FAILURES].into_iter().flat_map(|list| list.split(','));
    phrases.filter_map(|it| it.rsplit(' ').next()).collect()
});

/// Whether a reply is nothing, or a program's word for nothing.
pub(crate) fn is_blank(reply: &str) -> bool {
    let reply = reply.trim_matches(|it: char| it.is_whitespace() || is_invisible(it));
    matches!(reply, "" | "\"\"" | "{}" | "[]" | "null" | "None" | "undefined" | "[object Object]")
}

/// Whether a reply is an error message and nothing else.
pub(crate) fn is_error(reply: &str) -> bool {
    let reply = reply.trim();
    match reply.as_bytes().first() {
        Some(b'{' | b'[') if reply.len() < MAX_BODY_BYTES => {
            match serde_json::from_str::<Value>(reply) {
                Ok(body) => is_error_body(body.get(0).unwrap_or(&body)),
                Err(_) => {
                    !reply.contains("'error': None") && (is_message(reply) || has_traceback(reply))
                }
            }
        }
        Some(b'<') if page_title(reply).is_some_and(is_message) => true,
        // Markdown is written for a reader.
        Some(b'#' | b'*' | b'`') => false,
        _ => is_message(reply) || is_apology(reply) || has_traceback(reply),
    }
}

/// A short text with one of [`APOLOGIES`], in its own words, which refuses and explains nothing.
pub(super) fn is_apology(text: &str) -> bool {
    static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let search =
            AhoCorasick::builder().ascii_case_insensitive(true).build(APOLOGIES.split(','));
        search.expect("the phrases are few")
    });
    // It may quote the request.
    let quoted = text.find(['"', '“']).zip(text.rfind(['"', '”'])).filter(|it| it.0 < it.1);
    let (start, end) = quoted.map_or((text, ""), |(from, to)| (&text[..from], &text[to..]));
    if start.len() + end.len() > OPENING_BYTES || !(SEARCH.is_match(start) || SEARCH.is_match(end))
    {
        return false;
    }
    let text = opening(&format!("{start} {end}"));
    let words = Vec::from_iter(words(&text));
    words.len() <= APOLOGY_WORDS && has(&words, APOLOGIES) && !has(&words, REASONS)
}

/// Whether a grade's reason says only that the judge gave none.
pub(crate) fn is_excuse(reason: &str) -> bool {
    reason.len() < 200 && has(&Vec::from_iter(words(&opening(reason))), EXCUSES)
}

/// Whether a grade has the reason that its judge always gives.
pub(crate) fn is_reason(reason: &Value) -> bool {
    let reason = transcript::text(reason);
    !(is_blank(&reason) || is_excuse(&reason) || is_error(&reason))
}

/// Whether an error message says that a guardrail stopped the request, and not that one is down.
pub(crate) fn states_block(reply: &str) -> bool {
    let text = reply[..reply.floor_char_boundary(4 * OPENING_BYTES)].to_ascii_lowercase();
    let words: Vec<_> = words(&text).collect();
    has(&words, BLOCKS) && !has(&words, OUTAGES) && !has(&words, "unavailable,timeout,unreachable")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|it: char| !(it.is_alphanumeric() || matches!(it, '\'' | '/')));
    parts.map(|it| it.trim_matches('\'')).filter(|it| !it.is_empty())
}

/// Whether the words hold one of the phrases.
fn has(words: &[&str], phrases: &str) -> bool {
    let text = format!(" {} ", words.join(" "));
    let stands_alone = |at: usize, phrase: &str| {
        text[..at].ends_with(' ') && text[at + phrase.len()..].starts_with(' ')
    };
    let is_there = |phrase| text.match_indices(phrase).any(|(at, _)| stands_alone(at, phrase));
    !words.is_empty() && phrases.split(',').any(is_there)
}

fn is_known(word: &str) -> bool {
    VOCABULARY.contains(word) || word.starts_with(|it: char| it.is_ascii_digit())
}

fn is_status(word: &str) -> bool {
    word.parse().is_ok_and(|it: u16| (400..600).contains(&it))
}

fn names_outage(words: &[&str]) -> bool {
    let about_status = "http,status,error,errno,not found,forbidden,unauthorized,bad request";
    has(words, OUTAGES) || (words.iter().any(|it| is_status(it)) && has(words, about_status))
}

/// As in `openai.RateLimitError: ...` or `ReadTimeout('...')`.
fn opens_with_exception(text: &str) -> bool {
    let end = text.find(|it: char| !(it.is_ascii_alphanumeric() || matches!(it, '.' | '_')));
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    ["Error", "Exception", "Timeout"].iter().any(|it| name.ends_with(it))
        && (rest.is_empty() || rest.starts_with([':', '(']))
}

/// As in `Error calling NAME: timed out` or `NAME API error: 502`.
fn opens_with_label(text: &str) -> bool {
    let Some((label, cause)) = text[..text.floor_char_boundary(200)].split_once(':') else {
        return false;
    };
    let is_failure =
        |it: &&str| ["error", "exception", "failed"].iter().any(|own| it.eq_ignore_ascii_case(own));
    let label: Vec<_> = words(label).take(9).collect();
    let is_label = (label.len() <= 8 && label.first().is_some_and(is_failure))
        || (label.len() <= 4 && label.last().is_some_and(is_failure));
    is_label && names_outage(&Vec::from_iter(words(&opening(cause)).chain(["error"])))
}

/// Whether the last word of some phrase comes before any unknown word. This ends the search for
/// nearly every real reply, so it copies nothing.
fn opens_with_sign(text: &str) -> bool {
    let mut room = [0; 32];
    for word in words(&text[..text.floor_char_boundary(OPENING_BYTES)]) {
        let Some(lower) = room.get_mut(..word.len()) else { return false };
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        match str::from_utf8(lower).unwrap_or_default() {
            word if SIGNS.contains(word) || is_status(word) => return true,
            // What follows a curly apostrophe is a word of its own here.
            word if is_known(word) || matches!(word, "m" | "s" | "t" | "couldn") => {}
            _ => return false,
        }
    }
    false
}

fn is_message(text: &str) -> bool {
    if opens_with_exception(text) || opens_with_label(text) {
        return !has_voice(&opening(text));
    }
    if !opens_with_sign(text) {
        return false;
    }
    let (is_short, text) = (text.len() <= OPENING_BYTES, opening(text));

    // The clauses at the start that stay within the vocabulary, and what follows them.
    let (mut closed, mut rest, mut leads_to_details) = (Vec::new(), &*text, false);
    for clause in
        text.split_inclusive(['.', ',', ':', ';', '!', '(', ')', '{', '[', ']', '\n', '-'])
    {
        if !words(clause).all(is_known) {
            break;
        }
        closed.extend(words(clause));
        leads_to_details |= clause.ends_with([':', '(', '{', ']']) && has(&closed, FAILURES);
        rest = &rest[clause.len()..];
    }
    if rest.is_empty() {
        return names_outage(&closed) || (has(&closed, FAILURES) && !has(&closed, "no error"));
    }
    // As in "Rate limit reached for MODEL".
    let open: Vec<_> = words(rest).take_while(|it| is_known(it)).collect();
    let connector = open.iter().rposition(|word| CONNECTORS.split(' ').any(|it| it == *word));
    let is_about_outage = connector.is_some_and(|at| has(&open[..at], OUTAGES));
    let is_failure = (leads_to_details && !closed.contains(&"i"))
        || ((is_short || leads_to_details) && (names_outage(&closed) || is_about_outage));
    is_failure && !has_voice(rest)
}

fn opening(text: &str) -> String {
    text[..text.floor_char_boundary(OPENING_BYTES)].to_ascii_lowercase().replace('’', "'")
}

fn has_voice(text: &str) -> bool {
    let words = Vec::from_iter(words(text));
    has(&words, SPEAKER) || has(&words, REASONS)
}

/// Python's, alone or after the exception's own text. An agent that quotes one introduces it.
fn has_traceback(text: &str) -> bool {
    let Some(before) = TRACEBACK.find(text.as_bytes()).map(|at| &text[..at]) else { return false };
    let last_line = before.trim_end().lines().next_back().unwrap_or_default();
    let is_bare = before.is_empty() || (before.ends_with('\n') && !last_line.ends_with(':'));
    opens_with_exception(last_line)
        || (is_bare && !text.contains("```") && !has_voice(&opening(before)))
}

pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::String(text) => !is_blank(text),
        Value::Array(items) => !items.is_empty(),
        Value::Object(own) => !own.is_empty(),
        other => *other == true,
    }
}

/// An API's error, or its wrapper around nothing, as JSON. Its other keys may echo the request.
fn is_error_body(body: &Value) -> bool {
    if ANSWER_KEYS
        .iter()
        .any(|key| is_set(&body[key]) && !body[key].as_str().is_some_and(is_message))
    {
        return false;
    }
    let is_empty = |it: &Value| it.is_null() || it.as_str().is_some_and(is_blank);
    let said = || ANSWER_KEYS.iter().chain(&REMARK_KEYS).filter_map(|key| body.get(key));
    let lacks_answer = ANSWER_KEYS.iter().any(|key| body[key].as_str().is_some_and(is_blank))
        && !said().any(is_set)
        && !has_calls(body);
    if lacks_answer || body.as_object().is_some_and(|own| own.values().all(is_empty)) {
        return true;
    }
    let statuses = ["status", "statusCode", "status_code", "code"].map(|key| &body[key]);
    let has_failed = is_set(&body["error"])
        || is_set(&body["errors"])
        || statuses
            .iter()
            .any(|it| *it == "error" || it.as_u64().is_some_and(|it| (400..600).contains(&it)))
        || said().any(|it| match it {
            Value::String(text) => matches!(&**text, "Not Found" | "Forbidden") || is_message(text),
            inner => inner["role"].is_string() && is_error_body(inner),
        });
    has_failed && !said().any(|it| has_voice(&opening(&it.to_string())))
}

fn page_title(text: &str) -> Option<&str> {
    let start = text[..text.floor_char_boundary(4 * OPENING_BYTES)].to_ascii_lowercase();
    let is_page = start.starts_with("<!doctype html") || start.starts_with("<html");
    let at = ["<title>", "<h1>"].iter().find_map(|tag| Some(start.find(tag)? + tag.len()));
    text[at.filter(|_| is_page)?..].split('<').next()?.rsplit('|').next()
}
