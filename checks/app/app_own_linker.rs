//! Whether the program runs under another dynamic linker than the system's.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("app-own-linker", Link::Program).rule(One(check));

fn check(machine: &Inventory) -> Option<Finding> {
    let program = machine.facts.program.as_ref()?;
    let linker = program.own_linker.as_ref()?;
    if machine.foreign_architecture().is_some() {
        return None;
    }
    let summary = format!(
        "The program brings its own dynamic linker, {linker}, which may not find the system's \
         drivers or their libraries."
    );
    let evidence = "A probe would not stand in for it, so none was run. Run a cl-doctor that was \
                    built with the same tools as the program.";
    Some(Finding::note(linker, summary).evidence([evidence.into()]))
}
