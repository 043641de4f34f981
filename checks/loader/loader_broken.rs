use crate::checks::data::Component;
use crate::checks::remedies;
use crate::diagnosis::{Action, Case, Finding, Fix, Target};
use crate::facts::LibraryState;

pub fn run(case: &Case) -> Vec<Finding> {
    let linked = &case.view.loader.linked;
    let lookup = &linked.lookup;
    let finding = match (lookup.obstacle(), lookup.sound().zip(linked.unmet.first())) {
        (Some(file), _) if file.state != LibraryState::WrongArchitecture => {
            let replace = || {
                let actions = remedies::moving_aside(case, file)
                    .into_iter()
                    .chain([Action::install(Component::Loader)]);
                vec![Fix::likely("Move the damaged loader away and install a sound one", actions)]
            };
            let fixes = Some(remedies::restore(case, lookup, file))
                .filter(|fixes| !fixes.is_empty())
                .unwrap_or_else(replace);
            Finding::error(&file.path, format!("The loader {} is {}.", file.path, file.state)).fixes(fixes)
        }
        (_, Some((library, unmet))) if case.platforms.is_empty() => {
            let spare = remedies::bypass_for_spare(case, lookup, library);
            let problem =
                if unmet.versions.is_empty() { remedies::condition(&unmet.lookup) } else { "too old".into() };
            Finding::error(
                &library.path,
                format!("The loader {} needs {}, which is {problem}.", library.path, unmet.lookup.name),
            )
            .evidence([remedies::chain(unmet)])
            .fixes(spare)
            .fixes(remedies::satisfy(case, unmet, &library.path))
        }
        _ => return Vec::new(),
    };
    vec![finding.covers([Target::Everything])]
}
