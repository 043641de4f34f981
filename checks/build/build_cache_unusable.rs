//! Whether PoCL can write, and run, what it builds in its cache folder.

use crate::checks::prelude::*;

pub const CHECK: Check = Check::cause("build-cache-unusable", Link::Build).rule(SearchOne(check));

const CACHE_VARIABLE: &str = "POCL_CACHE_DIR";
const TEMPORARY_FOLDERS: [&str; 3] = ["/var/tmp", "/tmp", "/dev/shm"];

fn check(machine: &Inventory, search: &Search) -> Option<Finding> {
    let cache = machine.view.pocl_cache.as_ref()?;
    let problem = cache.problem?;
    let is_pocl = |icd: &&Icd| icd.would_load() && icd.is_of(Runtime::Pocl);
    let targets = machine
        .view
        .icds
        .iter()
        .filter(is_pocl)
        .map(Target::of)
        .collect_vec();
    // Only a subfolder has the problem, so only the kernels that fall in it fail.
    let is_partial = cache.nearest.path.len() > cache.path.len();
    let works = machine
        .devices
        .iter()
        .any(|device| device.runtime == Some(Runtime::Pocl) && device.info.works());
    if targets.is_empty() || works && !is_partial {
        return None;
    }
    let (path, blocker) = (&cache.path, blocker(cache));
    let which = if is_partial {
        "some kernels"
    } else {
        "kernels"
    };
    let summary = if blocker == path {
        format!("PoCL cannot build {which}, because its cache folder {path} {problem}.")
    } else {
        format!(
            "PoCL cannot build {which}: its cache folder is {path}, but \"{blocker}\" {problem}."
        )
    };
    let mut finding = Finding::warning(path, summary).local();
    if let Some(name) = &cache.variable
        && (name != "HOME" || !os::is_within(blocker, path))
    {
        finding
            .evidence
            .push(format!("The variable {name} decides where the cache goes."));
    }
    if problem == CacheProblem::Denied {
        finding.evidence.push(permissions::describe(&cache.nearest));
    }
    if !is_partial {
        finding.covers = targets;
    }
    let mend = mend(
        machine,
        cache,
        problem,
        if is_partial { path } else { blocker },
    );
    Some(finding.fixes(mend).fixes(elsewhere(machine, search, cache)))
}

fn blocker(cache: &CacheFolder) -> &str {
    let nearest = &cache.nearest;
    let path = if nearest.kind == Kind::Blocked {
        &nearest.real_path
    } else {
        &nearest.path
    };
    if path.is_empty() { &cache.path } else { path }
}

fn mend(
    machine: &Inventory,
    cache: &CacheFolder,
    problem: CacheProblem,
    blocker: &str,
) -> Option<Fix> {
    let user = &machine.system.user;
    if let Some(fix) = give_a_home(machine).or_else(|| give_a_cache(machine, cache, problem)) {
        return Some(fix);
    }
    if let Some(home) = &user.home
        && os::is_within(blocker, &os::join(home, ".cache"))
    {
        if problem == CacheProblem::NotFolder {
            return Some(Fix::likely(
                format!("Rename {blocker}"),
                [Action::Disable(blocker.into())],
            ));
        }
        if problem == CacheProblem::Denied
            && machine
                .ask
                .path(home)
                .is_some_and(|home| Some(home.uid) == user.uid)
        {
            return Some(take_back(user, &cache.nearest, blocker));
        }
    }
    if cache.variable.as_deref() == Some(CACHE_VARIABLE) {
        return Some(Fix::unset(CACHE_VARIABLE).guess());
    }
    None
}

/// Gives a daemon's account a home folder. A service gets a cache folder of its own instead.
fn give_a_home(machine: &Inventory) -> Option<Fix> {
    let account = machine
        .other_account()
        .filter(|_| machine.named_unit().is_none() && machine.running_process().is_none())?;
    let is_absent = |path: &&String| {
        machine
            .ask
            .path(path)
            .is_some_and(|info| info.kind == Kind::Absent)
    };
    let home = machine.system.user.home.as_ref().filter(is_absent)?;
    // Debian counts on /nonexistent never being made.
    let places = [
        home.clone(),
        format!("/var/lib/{account}"),
        format!("/home/{account}"),
    ];
    let action = places
        .iter()
        .filter(is_absent)
        .map(|path| Action::GiveHome(path.clone()))
        .find(Action::is_within_bounds)?;
    Some(Fix::likely(
        format!("Give the account `{account}` a home folder"),
        [action],
    ))
}

/// For an account whose home belongs to root, as packages leave those of daemons.
fn give_a_cache(machine: &Inventory, cache: &CacheFolder, problem: CacheProblem) -> Option<Fix> {
    let account = machine
        .other_account()
        .filter(|_| machine.named_unit().is_none())?;
    let home = machine.system.user.own_home()?;
    let folder = os::join(home, ".cache");
    let is_roots = cache.nearest.path == home && cache.nearest.uid == 0;
    if problem != CacheProblem::Denied || !is_roots || !os::is_within(&cache.path, &folder) {
        return None;
    }
    let title = format!("Give the account `{account}` a cache folder of its own");
    let action = Action::GiveCache(folder);
    action
        .is_within_bounds()
        .then(|| Fix::likely(title, [action]))
}

fn take_back(user: &User, closed: &PathInfo, folder: &str) -> Fix {
    if Some(closed.uid) == user.uid {
        return Fix::likely(
            format!("Make {folder} writable"),
            [Action::MakeWritable(folder.into())],
        );
    }
    let mut actions = vec![Action::TakeOwnership(folder.into())];
    if closed.mode & 0o700 != 0o700 {
        actions.push(Action::MakeWritable(folder.into()));
    }
    Fix::likely(format!("Make {folder} yours again"), actions)
        .note("The usual cause of this fault is a program that was once run with sudo.")
}

fn elsewhere(machine: &Inventory, search: &Search, cache: &CacheFolder) -> Vec<Fix> {
    let uid = machine.system.user.uid;
    let mut fixes = Vec::new();
    for folder in TEMPORARY_FOLDERS {
        let path = format!("{folder}/pocl-cache-{}", uid.unwrap_or_default());
        if private::is_free_or_own(machine, &path) && !os::is_within(&cache.path, &path) {
            let actions = [
                Action::MakePrivateFolder(path.clone()),
                Action::set(CACHE_VARIABLE, &path),
            ];
            fixes.push(
                Fix::possible("Give PoCL another cache folder", actions).kind(FixKind::Bypass),
            );
        }
    }
    let Some(first) = fixes.first() else {
        return Vec::new();
    };
    // The others matter only if the first has a problem too.
    let after = search.after(&first.actions);
    if after.is_some_and(|after| {
        after
            .view
            .pocl_cache
            .iter()
            .any(|cache| cache.problem.is_some())
    }) {
        return fixes;
    }
    vec![first.clone().confidence(Confidence::Likely)]
}
