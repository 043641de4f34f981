use itertools::Itertools;

use super::state::{self, State};
use crate::diagnosis::{Action, Case, Finding};

pub fn run(case: &Case) -> Vec<Finding> {
    state::findings(case, |card, module, state| {
        let State::Blocked(block) = state else { return None };
        let place = block
            .place
            .as_ref()
            .map_or("the boot parameters".into(), |place| format!("{} line {}", place.file, place.line));
        let summary =
            format!("{} has no driver: {module} is blacklisted by \"{}\" in {place}.", card.name, block.text);
        let mut fix = state::unblock(block, module);
        // Tools such as prime-select block one module in several ways at once.
        let blocks = case.facts.hardware.modules.blocks.iter().filter(|other| !std::ptr::eq(*other, block));
        let others =
            blocks.filter(|other| other.module.as_deref().is_some_and(|name| name.starts_with(module)));
        let (in_files, at_boot): (Vec<_>, Vec<_>) = others.partition(|other| other.place.is_some());
        fix.actions
            .splice(..0, in_files.iter().filter_map(|other| other.place.clone()).map(Action::CommentOut));
        let parameters = at_boot.iter().map(|other| &other.text).filter(|text| **text != block.text).unique();
        if let parameters @ [_, ..] = &parameters.collect_vec()[..] {
            fix.title +=
                &format!(", and remove {} from the boot parameters", parameters.iter().join(" and "));
        }
        Some(card.finding(module, summary).fix(fix))
    })
}
