//! What `fix` and `undo` tell the user before and after a change.

use crate::fixing::{CRLF, account};

#[test]
fn undo_does_not_claim_what_has_no_inverse() {
    let scratch = account(&format!("{CRLF}; cl-doctor fix --yes"));
    let file = "home/.local/state/cl-doctor/000001.json";
    let mut entry: serde_json::Value =
        serde_json::from_slice(&std::fs::read(scratch.path(file)).unwrap()).unwrap();
    for step in entry["fixes"][0]["steps"].as_array_mut().unwrap() {
        step["inverse"].take();
    }
    scratch.write("journal", entry.to_string());
    scratch
        .shell(&format!("cat journal >{file}; cl-doctor undo --yes"))
        .exits(1)
        .says("That fix cannot be undone");
}

#[test]
fn a_fault_of_this_shell_alone_gets_a_line_to_type_and_one_that_goes_back() {
    let scratch = account("pocl");
    let run = |command: &str| {
        scratch
            .shell(&format!("export OCL_ICD_VENDORS=/gone; {command}"))
            .stdout
    };
    assert!(!run("cl-doctor").contains("done for you"));
    let said = run("cl-doctor fix");
    let typed: Vec<_> = said
        .lines()
        .filter_map(|line| line.strip_prefix("    "))
        .collect();
    let [.., there, back] = typed[..] else {
        panic!("{said}")
    };
    assert_eq!(
        run(&format!(
            "{there}; minimal >/dev/null && {back} && echo $OCL_ICD_VENDORS"
        )),
        "/gone\n",
        "{said}"
    );
}

#[test]
fn a_plan_tells_each_step_in_words() {
    let scratch = account(CRLF);
    let folder = scratch.path("vendors");
    let file = format!("{}/pocl.icd", folder.display());
    scratch.shell("cl-doctor fix --yes").says(&format!(
        "* Keep the old {file} under the name pocl.icd.before-fix * Create the file {file}, with this text: + libpocl.so.2"
    ));
    scratch.shell("cl-doctor undo --dry-run").says(&format!(
        "* Delete the file {file} that the fix created * Rename {file}.before-fix to pocl.icd"
    ));
}

#[test]
fn a_line_to_type_is_shown_once_and_a_dry_run_shows_it_too() {
    let scratch = account("pocl");
    for command in ["fix", "fix --dry-run"] {
        let said = scratch
            .shell(&format!("POCL_DEVICES=none cl-doctor {command}"))
            .stdout;
        assert_eq!(said.matches("unset POCL_DEVICES").count(), 1, "{said}");
    }
}

#[test]
fn the_last_verdict_counts_this_terminals_devices() {
    account(&format!("{CRLF}; rusticl"))
        .shell("RUSTICL_ENABLE=llvmpipe cl-doctor fix --yes")
        .exits(0)
        .says("2 of 2 devices work");
}

#[test]
fn a_fault_that_only_a_new_login_has_is_introduced() {
    account("pocl; echo 'export POCL_DEVICES=none' >>$HOME/.profile")
        .shell("cl-doctor fix --yes")
        .exits(0)
        .says("after your next login, and found a fault there. -- The setting POCL_DEVICES=none");
}

#[test]
fn a_device_under_two_icd_files_is_counted_once() {
    account("mock a devices=2; cp $V/a.icd $V/b.icd")
        .shell("cl-doctor")
        .says("2 of 2 devices work (1 warning)");
}
