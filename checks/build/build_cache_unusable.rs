use crate::checks::data::Runtime;
use crate::checks::remedies;
use crate::diagnosis::{Action, Case, Finding, Fix, Target};
use crate::facts::{CacheFolder, CacheProblem, Kind, os};

pub fn run(case: &Case) -> Vec<Finding> {
    let Some((cache, problem)) =
        case.view.pocl_cache.as_ref().and_then(|cache| Some((cache, cache.problem?)))
    else {
        return Vec::new();
    };
    let is_partial = cache.nearest.path.len() > cache.path.len();
    let works =
        case.devices.iter().any(|tested| tested.runtime == Some(Runtime::Pocl) && tested.device.works());
    let icds: Vec<_> = case
        .view
        .icds
        .iter()
        .filter(|icd| icd.would_load() && Runtime::of_icd(icd) == Some(Runtime::Pocl))
        .collect();
    if icds.is_empty() || works && !is_partial {
        return Vec::new();
    }
    let blocker =
        if cache.nearest.kind == Kind::Blocked { &cache.nearest.real_path } else { &cache.nearest.path };
    let blocker = if blocker.is_empty() { &cache.path } else { blocker };
    let which = if is_partial { "some kernels" } else { "kernels" };
    let place = if *blocker == cache.path { "it".into() } else { blocker.clone() };
    let summary = format!("PoCL cannot build {which} in its cache folder {}: {place} {problem}.", cache.path);
    let evidence = cache
        .variable
        .iter()
        .filter(|name| *name != "HOME" || !os::is_within(blocker, &cache.path))
        .map(|name| format!("The path comes from {name}."));
    let finding = Finding::warning(&cache.path, summary)
        .evidence(
            evidence.chain((problem == CacheProblem::Denied).then(|| remedies::permissions(&cache.nearest))),
        )
        .fixes(mend(case, cache, problem, if is_partial { &cache.path } else { blocker }))
        .fixes(elsewhere(case, cache));
    vec![finding.covers(icds.into_iter().filter(|_| !is_partial).map(Target::of))]
}

fn mend(case: &Case, cache: &CacheFolder, problem: CacheProblem, blocker: &str) -> Option<Fix> {
    let user = &case.facts.system.user;
    let is_cache_in_home =
        user.home.as_ref().is_some_and(|home| os::is_within(blocker, &os::join(home, ".cache")));
    let is_own_home =
        user.home.as_ref().and_then(|home| case.path(home)).is_some_and(|home| Some(home.uid) == user.uid);
    match (problem, cache.variable.as_deref()) {
        (CacheProblem::Denied, _)
            if is_cache_in_home && is_own_home && Some(cache.nearest.uid) == user.uid =>
        {
            Some(Fix::likely(format!("Make {blocker} writable"), [Action::MakeWritable(blocker.into())]))
        }
        (CacheProblem::Denied, _) if is_cache_in_home && is_own_home => {
            let actions = [Action::TakeOwnership(blocker.into())].into_iter();
            let unlock = (cache.nearest.mode & 0o700 != 0o700).then(|| Action::MakeWritable(blocker.into()));
            Some(
                Fix::likely(format!("Take {blocker} back"), actions.chain(unlock))
                    .note("A program run with sudo often leaves it to root."),
            )
        }
        (CacheProblem::NotFolder, _) if is_cache_in_home => {
            Some(Fix::likely(format!("Rename {blocker}"), [Action::Disable(blocker.into())]))
        }
        (_, Some(name @ "POCL_CACHE_DIR")) => {
            Some(Fix::possible(format!("Unset {name}"), [Action::Unset(name.into())]))
        }
        _ => None,
    }
}

fn elsewhere(case: &Case, cache: &CacheFolder) -> Vec<Fix> {
    let uid = case.facts.system.user.uid;
    let is_safe = |path: &String| {
        let can_create = case.path(os::parent(path)).is_some_and(|parent| parent.writable);
        // In a shared folder, someone else could have made it first.
        let is_free_or_own = case.path(path).is_some_and(|info| {
            info.kind == Kind::Absent || info.real_path == *path && Some(info.uid) == uid
        });
        can_create && is_free_or_own && !os::is_within(&cache.path, path)
    };
    let paths = ["/var/tmp", "/tmp", "/dev/shm"]
        .map(|folder| format!("{folder}/pocl-cache-{}", uid.unwrap_or_default()));
    let fix = |path: String| {
        Fix::possible(
            "Give PoCL another cache folder",
            [Action::MakeFolder(path.clone()), Action::set("POCL_CACHE_DIR", &path)],
        )
    };
    let mut fixes: Vec<_> = paths.into_iter().filter(is_safe).map(fix).collect();
    // The others matter only if the first fails its trial.
    let first_fails = fixes
        .first()
        .and_then(|fix| case.after(&fix.actions))
        .is_some_and(|after| after.view.pocl_cache.iter().any(|cache| cache.problem.is_some()));
    fixes.truncate(if first_fails { 3 } else { 1 });
    if let Some(first) = fixes.first_mut().filter(|_| !first_fails) {
        first.confidence = crate::diagnosis::Confidence::Likely;
        first.kind = crate::diagnosis::FixKind::Workaround;
    }
    fixes
}
