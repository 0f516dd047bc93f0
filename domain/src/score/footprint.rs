//! About how much memory a run takes, for whoever keeps several.

use crate::run::{Case, Run};
use crate::trial::{Kin, Labels};

/// With what an allocator adds.
fn text(it: &str) -> usize {
    it.len() + 24
}

pub(super) fn of_labels(labels: &Labels) -> usize {
    let Labels { class, surface, tool, objective, mutation_family, owner, .. } = labels;
    let texts = [surface, tool, objective, mutation_family, owner].into_iter().flatten();
    size_of::<Labels>() + texts.chain([class]).map(|it| text(it)).sum::<usize>()
}

fn of_case(case: &Case) -> usize {
    let kin = case.kin.iter().flat_map(|kin| [&kin.task_id, &kin.parent_id]).flatten();
    let texts = kin.chain(&case.title).chain([&case.id]).map(|it| text(it));
    size_of_val(&*case.attempts) + size_of::<Kin>() + texts.sum::<usize>()
}

impl Run {
    /// In bytes.
    pub fn footprint(&self) -> usize {
        let lists = self.classes.values().map(|cases| cases.capacity() * size_of::<Case>());
        let cases = self.classes.values().flatten().map(of_case);
        // The nodes of a tree are about half full.
        let failures = self.records.values().flat_map(|record| &record.failures);
        let failures = failures.map(|id| 2 * size_of::<String>() + text(id));
        let classes = 256 * (self.classes.len() + self.records.len() + self.corrections.len());
        let labels = self.labels.iter().map(of_labels);
        classes + lists.chain(cases).chain(failures).chain(labels).sum::<usize>()
    }
}
