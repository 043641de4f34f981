//! The shape in docs/code-map.md: imports run one way, and `checks/` holds rules and nothing else.

use std::fs;
use std::path::PathBuf;

use regex::Regex;

use crate::scratch::project;

/// A module imports only from the rows above its own. Those below `report` may use `files` and `cli` too.
const ROWS: [&[&str]; 13] = [
    &["facts"],
    &["tables"],
    &["collect", "probe", "log"],
    &["model"],
    &["repair"],
    &["advice"],
    &["checks"],
    &["diagnosis"],
    &["report"],
    &["investigate"],
    &["watch", "context", "fleet"],
    &["fix"],
    &["commands"],
];
const WITHOUT_IO: [&str; 4] = ["model", "advice", "checks", "diagnosis"];

/// Each file's code, up to its unit tests.
fn sources(module: &str) -> Vec<(PathBuf, String)> {
    let folder = if module == "checks" {
        project("checks")
    } else {
        project("src").join(module)
    };
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs")
            && !path.ends_with("tests.rs")
            // The watcher is a crate of its own.
&& !["tests", "watcher"].iter().any(|name| path.parent().unwrap().ends_with(name))
        {
            let text = fs::read_to_string(&path).unwrap();
            let code = text
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .to_owned();
            found.push((path, code));
        }
    }
    assert!(!found.is_empty(), "{module}");
    found
}

fn forbid(module: &str, pattern: &str, why: &str) {
    let pattern = Regex::new(pattern).unwrap();
    for (path, code) in sources(module) {
        if let Some(found) = pattern.find(&code) {
            panic!("{} has `{}`: {why}", path.display(), found.as_str());
        }
    }
}

fn rules() -> Vec<(PathBuf, String)> {
    let mut files = sources("checks");
    files.retain(|(path, _)| *path != project("checks/mod.rs"));
    files
}

#[test]
fn a_module_imports_only_from_the_rows_above() {
    let import = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    for (row, modules) in ROWS.iter().enumerate() {
        for module in *modules {
            forbid(module, "super::super", "name the module from `crate::`");
            for (path, code) in sources(module) {
                let is_top = path.ends_with(format!("{module}/mod.rs"));
                assert!(
                    !is_top || !code.contains("super::"),
                    "{} uses super",
                    path.display()
                );
                for found in import.captures_iter(&code) {
                    let other = &found[1];
                    let is_above = ROWS[..row].iter().any(|row| row.contains(&other));
                    assert!(
                        is_above
                            || [module, "plumbing"].contains(&other)
                            || ["files", "cli"].contains(&other) && row > 8,
                        "{} imports {other}",
                        path.display()
                    );
                }
            }
        }
    }
}

#[test]
fn judging_does_no_io() {
    for module in WITHOUT_IO {
        forbid(
            module,
            r"std::(fs|env|process|io|net|time|thread)\b|rustix|libc::",
            "it may not do I/O",
        );
        forbid(
            module,
            r"crate::(collect|probe|log|watch)\b",
            "ask through the inventory",
        );
    }
}

#[test]
fn a_check_knows_no_other_and_is_handed_its_search() {
    forbid(
        "checks",
        r"super::|crate::checks::\w+::\w",
        "share it in model/ or advice/",
    );
    for module in ["checks", "advice"] {
        forbid(
            module,
            r"Search::new",
            "give the check a rule that takes one",
        );
    }
}

#[test]
fn a_file_in_checks_is_one_check_and_says_what_it_judges() {
    for (path, code) in rules() {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let place = path.display();
        assert!(
            code.starts_with("//! "),
            "{place} must open with a line on what it judges"
        );
        assert_eq!(
            code.matches("\npub ").count(),
            1,
            "{place} must offer only its CHECK"
        );
        let id = format!("{:?}", name.replace('_', "-"));
        assert!(code.contains(&id), "{place} must declare {id}");
    }
}

#[test]
fn the_engine_names_no_check() {
    let id = |path: &PathBuf| {
        path.file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .replace('_', "-")
    };
    let ids: Vec<_> = rules().iter().map(|(path, _)| id(path)).collect();
    for module in ["model", "advice", "diagnosis", "report"] {
        forbid(
            module,
            &format!("\"({})\"", ids.join("|")),
            "declare it in the check",
        );
    }
}
