//! The columns of promptfoo's CSV export. Their names repeat, so they are known by position.

use csv::StringRecord;

use crate::text::{DELIMITERS, first_rows};

const BLOCK_MARK: [&str; 3] = ["Status", "Score", "Named Scores"];

pub(crate) struct Layout {
    pub(super) delimiter: u8,
    /// The number of rows above the header.
    pub(super) row: usize,
    pub(super) names: StringRecord,
    /// Never empty. The test's description and variables come before the first.
    pub(super) blocks: Vec<Block>,
}

/// The columns of one provider with one prompt.
pub(super) struct Block {
    /// Its status and score follow.
    pub reply: usize,
    pub reason: usize,
}

impl Layout {
    pub fn find(text: &str) -> Option<Self> {
        let with = |delimiter| {
            first_rows(text, delimiter).enumerate().find_map(|(row, names)| {
                let blocks = blocks(&names);
                (!blocks.is_empty()).then_some(Self { delimiter, row, names, blocks })
            })
        };
        DELIMITERS.iter().copied().filter_map(with).min_by_key(|layout| layout.row)
    }

    /// Only the export of a red-team config has classes.
    pub fn has_classes(&self) -> bool {
        self.after_blocks("pluginId").is_some()
    }

    /// A column of the red-team metadata. A variable may have the same name.
    pub(super) fn after_blocks(&self, name: &str) -> Option<usize> {
        (self.blocks.last()?.reason..self.names.len()).find(|at| is(&self.names, *at, name))
    }
}

fn is(names: &StringRecord, at: usize, name: &str) -> bool {
    names.get(at).is_some_and(|own| own.trim().eq_ignore_ascii_case(name))
}

fn blocks(names: &StringRecord) -> Vec<Block> {
    let (mut blocks, mut reply) = (Vec::new(), None);
    for at in 0..names.len() {
        if BLOCK_MARK.iter().zip(at + 1..).all(|(name, at)| is(names, at, name)) {
            reply = Some(at);
        } else if is(names, at, "Grader Reason") {
            blocks.extend(reply.take().map(|reply| Block { reply, reason: at }));
        }
    }
    blocks
}
