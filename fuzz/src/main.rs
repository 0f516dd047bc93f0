//! Any bytes, as a policy and as a file of results.

#![no_main]

use std::io::Cursor;

use holdpoint_domain::gate::report::Report;
use holdpoint_domain::gate::{History, evaluate};
use holdpoint_domain::policy::Policy;
use holdpoint_domain::run::Run;
use holdpoint_domain::wording::is_invisible;
use holdpoint_readers::{High, InputError, Options, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let policy = str::from_utf8(bytes).ok().and_then(|text| Policy::parse(text).ok());
    match read(bytes) {
        Ok(run) => survives_storage(&run, &policy.unwrap_or_default()),
        Err(error) => assert!(!error.message.contains(is_invisible), "{error:?}"),
    }
});

fn read(bytes: &[u8]) -> Result<Run, InputError> {
    let options = Options { high: Some(High::Safe), ..Options::default() };
    let mut discard = |_| Ok(());
    let mut reader = Reader::new(&options, &mut discard);
    reader.add_file("file", None, Cursor::new(bytes))?;
    reader.finish()
}

/// Runs and reports are stored as JSON. Both must open again, and give the same report.
fn survives_storage(run: &Run, policy: &Policy) {
    let report = |run: &Run| {
        let report = evaluate(run, policy, Some(run), &History::default(), Default::default());
        report.ok().map(|report| serde_json::to_string(&report).unwrap())
    };
    let stored: Run = serde_json::from_slice(&serde_json::to_vec(run).unwrap()).unwrap();
    let text = report(run);
    assert_eq!(text, report(&stored));
    if let Some(text) = text {
        serde_json::from_str::<Report>(&text).unwrap();
    }
}
