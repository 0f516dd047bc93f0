//! The status badge, for a README.

use holdpoint_domain::gate::report::Verdict;
use holdpoint_domain::ledger::Standing;

const LABEL: &str = "holdpoint";

/// An SVG image of one word, which is never a bare "passed" for a build that is below its targets.
/// `standing` is `None` before the main branch's first release.
pub fn svg(standing: Option<&Standing>) -> String {
    let word = standing.map_or("no release", Standing::word);
    let colour = match standing.map(|it| it.shown().verdict()) {
        Some(Verdict::Pass) => "#14683c",
        Some(Verdict::Hold) => "#8a5300",
        Some(Verdict::Block) => "#b3261e",
        None => "#5b6676",
    };
    // Wide enough for any sans-serif font at this size.
    let [left, right] = [LABEL, word].map(|text| text.len() * 7 + 12);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" aria-label="{LABEL}: {word}">
<rect width="{left}" height="20" fill="#1a2230"/>
<rect x="{left}" width="{right}" height="20" fill="{colour}"/>
<g fill="#fff" font-family="Verdana, sans-serif" font-size="11" text-anchor="middle">
<text x="{label_at}" y="14">{LABEL}</text>
<text x="{word_at}" y="14">{word}</text>
</g>
</svg>
"##,
        width = left + right,
        label_at = left / 2,
        word_at = left + right / 2,
    )
}
