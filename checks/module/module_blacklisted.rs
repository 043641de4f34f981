//! Whether modprobe's settings or the boot parameters keep a GPU's module out.

use crate::checks::prelude::*;

pub const CHECK: Check =
    Check::cause("module-blacklisted", Link::KernelDriver).rule(EachUnlistedGpu(check));

fn check(machine: &Inventory, gpu: &Gpu) -> Option<Finding> {
    let (module, ModuleState::Blocked(block)) = machine.missing_module(gpu)? else {
        return None;
    };
    let place = match &block.place {
        Some(place) => format!("{} line {}", place.file, place.line),
        None => "the boot parameters".into(),
    };
    let (name, text) = (&gpu.name, &block.text);
    let summary = format!(
        "{name} has no driver: the kernel module {module} is blocked by \"{text}\" in {place}."
    );
    Some(
        gpu.finding(module.name(), summary)
            .fix(fix(machine, module, block)),
    )
}

/// Scripts block one module and its helpers in several ways at once.
fn fix(machine: &Inventory, module: Module, block: &ModuleBlock) -> Fix {
    if let Some(fix) = modules::switch_on(machine).filter(|_| module == Module::Nvidia) {
        return fix;
    }
    let (mut edits, mut parameters) = (Vec::new(), Vec::new());
    for other in &machine.hardware.modules.blocks {
        let is_related = other
            .module
            .is_some_and(|other| other.name().starts_with(module.name()));
        if !is_related || std::ptr::eq(other, block) {
            continue;
        }
        if let Some(edit) = modules::unblocking(other) {
            edits.push(edit);
        } else if other.text != block.text {
            parameters.push(&other.text);
        }
    }
    let mut fix = modules::unblock(block, module);
    fix.actions.splice(..0, edits);
    if !parameters.is_empty() {
        let parameters = parameters.iter().unique().join(" and ");
        fix.title += &format!(", and remove {parameters} from the boot parameters");
    }
    fix
}
