use super::nvidia::{UVM, UVM_NODE, helper_works, load_uvm};
use super::state::{self, State};
use crate::checks::data::{Component, Runtime, Vendor};
use crate::diagnosis::{Action, Case, Finding, Fix, Need};

pub fn run(case: &Case) -> Vec<Finding> {
    let (hardware, is_root) = (&case.facts.hardware, case.facts.system.user.is_root());
    let is_loaded = hardware.modules.loaded.contains(UVM);
    let state = state::of(case, UVM, Vendor::Nvidia);
    let loads_on_demand =
        helper_works(case) && matches!(state, State::NotLoaded(_) | State::Rejected(_) | State::Unbound);
    if hardware.nodes.contains_key(UVM_NODE) && is_loaded || loads_on_demand || !state::is_on_host(case) {
        return Vec::new();
    }
    let problem = if is_loaded {
        format!("{UVM_NODE} does not exist")
    } else {
        format!("the {UVM} module is not loaded")
    };
    let fix = match state {
        State::Blocked(block) => state::unblock(block, UVM),
        State::KernelGone => Fix::likely(
            "Reboot into the new kernel: the modules of the running one are gone",
            [Action::Reboot],
        ),
        State::NotBuilt => state::build(case, UVM),
        State::NotInstalled if state::file(case, "nvidia").is_some() => Fix::likely(
            format!("Reinstall NVIDIA's driver, which lacks {UVM} for this kernel"),
            [Action::Reinstall(Need::Component(Component::NvidiaDriver))],
        ),
        _ => load_uvm(case, is_loaded),
    };
    let cards = case.cards.iter().filter(|card| {
        card.driver() == Some("nvidia") && card.set_aside.is_none() && card.has(Runtime::Nvidia)
    });
    let findings = cards.filter_map(|card| match card.works {
        false => Some(card.finding(
            UVM,
            format!("Compute on {} needs {UVM}, and {problem}. Graphics work without it.", card.name),
        )),
        // Root's probe loaded it, and so hid the fault until the next boot.
        true => is_root.then(|| {
            Finding::warning(
                UVM,
                format!("Until root ran OpenCL just now, {problem}. Other users cannot mend that."),
            )
        }),
    });
    findings.map(|finding| finding.fix(fix.clone())).collect()
}
