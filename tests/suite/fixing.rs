//! `fix` and `undo`, on installs in scratch folders.

use crate::scratch::{Scratch, project};

pub const CRLF: &str = r"printf 'libpocl.so.2\r\n' >$V/pocl.icd; cp $V/pocl.icd before";
const JOURNAL: &str = "$HOME/.local/state/cl-doctor";

/// A new login must see the scratch install too, and no test may get root.
pub fn account(setup: &str) -> Scratch {
    Scratch::with(&format!(
        "mkdir bin; ln -s /bin/false bin/sudo; export PATH=$S/bin:$PATH SHELL=/bin/bash
         echo \"export OCL_ICD_VENDORS=$V/ PATH=$PATH\" >$HOME/.profile; {setup}"
    ))
}

fn with_profile(lines: &str) -> Scratch {
    account(&format!(
        "pocl; printf '{lines}' >>$HOME/.profile; cp $HOME/.profile before"
    ))
}

#[test]
fn nothing_changes_without_consent() {
    let scratch = account(CRLF);
    scratch.shell("cl-doctor").says("cl-doctor fix");
    scratch
        .shell("cl-doctor fix --dry-run")
        .exits(1)
        .says("+ libpocl.so.2");
    scratch.shell("cl-doctor fix").exits(2).says("--yes");
    let at_a_terminal = |answer| {
        scratch.shell(&format!(
            "echo {answer} | script -qec 'cl-doctor fix' /dev/null"
        ))
    };
    at_a_terminal("n").exits(1).says("Nothing was changed");
    scratch
        .shell(&format!("cmp before $V/pocl.icd && test ! -e {JOURNAL}"))
        .exits(0);
    at_a_terminal("y").exits(0).says("healthy");
    for source in ["--root /", "--from before"] {
        scratch
            .shell(&format!("cl-doctor fix --yes {source}"))
            .exits(2);
    }
}

#[test]
fn several_faults_are_mended_and_runs_are_undone_newest_first() {
    let scratch = account(&format!("{CRLF}; mock bad fault=crash stage=platforms"));
    scratch.shell("cl-doctor fix --yes && minimal").exits(0);
    scratch
        .shell("echo 'export POCL_DEVICES=none' >>$HOME/.profile; bash -lc 'cl-doctor fix --yes'")
        .exits(0)
        .says("unset POCL_DEVICES");
    scratch
        .shell("bash -lc minimal; echo '# mine' >>$HOME/.profile")
        .exits(0);
    scratch
        .shell("cl-doctor undo --list")
        .says("1. a moment ago Unset POCL_DEVICES")
        .says("2. a moment ago");
    scratch.shell("cl-doctor undo").exits(2);
    scratch
        .shell("cl-doctor undo --yes && tail -n 2 $HOME/.profile && minimal")
        .exits(0)
        .says("export POCL_DEVICES=none # mine");
    scratch
        .shell("cl-doctor undo --yes && cmp before $V/pocl.icd && ls $V | xargs")
        .exits(0)
        .says(
            "Undo the fix \"Workaround: Rewrite pocl.icd as one clean line, then disable bad.icd\"",
        )
        .says("may be back. bad.icd pocl.icd");
    scratch
        .shell("cl-doctor undo --yes")
        .exits(0)
        .says("nothing to undo");
}

#[test]
fn a_step_that_fails_is_rolled_back() {
    let scratch = account(&format!("{CRLF}; ln -s /bin/false bin/chmod"));
    scratch
        .shell("cl-doctor fix --yes")
        .exits(1)
        .says("A step failed");
    let left = scratch.shell(&format!(
        "cmp before $V/pocl.icd && find $V {JOURNAL} -type f | wc -l"
    ));
    assert_eq!(left.stdout, "1\n");
}

#[test]
fn a_fix_that_costs_a_device_is_rolled_back() {
    // The sound driver goes bad between the trial and the check.
    let scratch = account(&format!(
        r#"{CRLF}; mock good; printf '#!/bin/sh\necho devices=0 >>$S/drivers/libgood.so.conf' >bin/chmod; /bin/chmod +x bin/chmod"#
    ));
    scratch
        .shell("cl-doctor fix --yes")
        .says("no longer works. Undoing this fix");
    scratch.shell("cmp before $V/pocl.icd").exits(0);
}

#[test]
fn a_device_that_needs_a_terminals_variable_is_a_warning_on_a_desktop() {
    let scratch =
        account("rusticl; echo 'export RUSTICL_ENABLE=llvmpipe' >$HOME/.bashrc; . $HOME/.bashrc");
    let on_a_desktop = |words: &str| {
        scratch.shell(&format!(
            "DISPLAY=:0 XDG_CURRENT_DESKTOP=XFCE cl-doctor {words}"
        ))
    };
    assert!(!scratch.shell("cl-doctor").stdout.contains("menu"));
    on_a_desktop("")
        .exits(0)
        .says("variable-only-in-terminal")
        .says(".bashrc line 1");
    let fixed = on_a_desktop("fix --yes").exits(0).says("Log out");
    assert!(!fixed.stdout.contains("type this"), "{}", fixed.stdout);
    assert!(!on_a_desktop("").stdout.contains("menu"));
}

#[test]
fn a_fix_for_a_setting_that_the_terminal_has_already_goes_to_the_profile() {
    let scratch =
        account("rusticl; echo 'export RUSTICL_ENABLE=llvmpipe' >$HOME/.bashrc; . $HOME/.bashrc");
    let on_a_desktop = "DISPLAY=:0 XDG_CURRENT_DESKTOP=XFCE cl-doctor";
    let text = scratch.shell(on_a_desktop).says("affects this account");
    assert!(!text.stdout.contains("make it last"), "{}", text.stdout);

    let report = scratch
        .shell(&format!("{on_a_desktop} --format json"))
        .json();
    for command in report["fixes"][0]["commands"].as_array().unwrap() {
        scratch.shell(command.as_str().unwrap()).exits(0);
    }
    assert!(!scratch.shell(on_a_desktop).stdout.contains("menu"));
}

#[test]
fn a_run_that_is_killed_can_be_undone() {
    let scratch = account(&format!(
        "{CRLF}; printf '#!/bin/sh\\nkill -9 $(cat $S/pid)' >bin/chmod; /bin/chmod +x bin/chmod"
    ));
    scratch
        .shell("sh -c 'echo $$ >pid; exec cl-doctor fix --yes'")
        .exits(137);
    scratch
        .shell("! cmp before $V/pocl.icd && cl-doctor undo --yes && cmp before $V/pocl.icd")
        .exits(0);
}

#[test]
fn a_journal_that_is_held_or_open_to_others_is_not_used() {
    let scratch = account(&format!("{CRLF}; cl-doctor fix --yes"));
    let undo = |before: &str| scratch.shell(&format!("{before} cl-doctor undo --yes"));
    undo(&format!("flock {JOURNAL}"))
        .exits(2)
        .says("another cl-doctor");
    undo(&format!("chmod o+w {JOURNAL}/*;"))
        .exits(2)
        .says("another account can write");
    undo(&format!("chmod o-w {JOURNAL}/*;")).exits(0);
}

#[test]
fn undo_keeps_what_was_changed_since_and_says_so() {
    for (change, says) in [
        ("echo mine >$V/pocl.icd", "has been changed since"),
        ("rm $V/pocl.icd.before-fix", "or its backup"),
    ] {
        let scratch = account(&format!(
            "{CRLF}; cl-doctor fix --yes; {change}; cp $V/pocl.icd mine"
        ));
        scratch.shell("cl-doctor undo --yes").exits(1).says(says);
        scratch.shell("cmp mine $V/pocl.icd").exits(0);
    }
    let scratch = with_profile(r"export POCL_DEVICES=none\n");
    scratch
        .shell("bash -lc 'cl-doctor fix --yes'; sed -i 's/ #.*//' $HOME/.profile")
        .exits(0);
    scratch
        .shell("cl-doctor undo --yes")
        .exits(1)
        .says("It was: export POCL_DEVICES=none");
}

#[test]
fn a_profile_comes_back_whole_however_it_was_saved_or_linked() {
    let (edited, added) = (
        r"export POCL_DEVICES=none\n",
        r"true && export POCL_DEVICES=none\nB=/bin",
    );
    let moved = "mv .profile real; ln -s real .profile";
    for (lines, before, between, after) in [
        (
            added,
            ":",
            "truncate -s -1 .profile",
            "truncate -s -1 .profile",
        ),
        (
            r"true && export POCL_DEVICES=none\nexport A=1 \\\n",
            ":",
            ":",
            ":",
        ),
        (
            edited,
            "ln .profile other",
            "cmp .profile other",
            "test .profile -ef other",
        ),
        (edited, ":", moved, "test -L .profile"),
    ] {
        let script = format!(
            "set -e; cd; {before}; bash -lc 'cl-doctor fix --yes'; bash -lc minimal; {between}
             cl-doctor undo --yes; {after}; cmp .profile $S/before"
        );
        with_profile(lines).shell(&script).exits(0);
    }
}

#[test]
fn a_sound_line_is_not_edited_for_a_value_that_was_typed() {
    let scratch = with_profile(r"export POCL_DEVICES=pthread\n");
    scratch
        .shell("POCL_DEVICES=none cl-doctor fix --yes")
        .says("another value");
    scratch.shell("cmp before $HOME/.profile").exits(0);
}

#[test]
fn a_line_that_a_login_never_reaches_is_taken_out_again() {
    let scratch = with_profile(r"true && export POCL_DEVICES=none\nreturn\n");
    scratch
        .shell("bash -lc 'cl-doctor fix --yes'")
        .exits(1)
        .says("never reaches the line that was added");
    scratch.shell("cmp before $HOME/.profile").exits(0);
}

#[test]
fn a_list_keeps_no_empty_entry() {
    let scratch = with_profile(
        r"export LD_LIBRARY_PATH=~/lib\nexport LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/mine\n",
    );
    scratch
        .shell("put loader-1.1.so ~/lib/libOpenCL.so.1; bash -lc 'cl-doctor fix --yes'")
        .exits(0);
    assert_eq!(
        scratch.shell("bash -lc 'echo $LD_LIBRARY_PATH'").stdout,
        "/mine\n"
    );
}

#[test]
fn the_line_that_ran_is_edited_in_each_shell() {
    for (shell, file, flag) in [
        ("bash", ".bashrc", "-i"),
        ("zsh", "z/.zshrc", "-i"),
        ("zsh", "z/.zprofile", "-l"),
    ] {
        let scratch = account(&format!(
            "pocl; cd; mkdir z; {{ cat .profile; echo ZDOTDIR=$HOME/z; }} >.zshenv; export SHELL=/bin/{shell}
             printf '%s\\n' 'if false; then' 'export POCL_DEVICES=none' else 'export POCL_DEVICES=none' fi >{file}"
        ));
        let script =
            format!("setsid -w {shell} {flag} -c 'cl-doctor fix --yes' && grep -n was: ~/{file}");
        scratch
            .shell(&script)
            .exits(0)
            .says("4:unset POCL_DEVICES # line 4 was:");
    }
}

#[test]
fn a_launcher_is_mended_and_its_program_run_again() {
    let scratch = account(
        "pocl; launcher 'export POCL_DEVICES=none' 'echo >>runs' 'exec minimal'; cp start before",
    );
    scratch
        .shell("cl-doctor fix --yes run ./start && ./start")
        .exits(0);
    assert_eq!(scratch.shell("wc -l <runs").stdout, "3\n");
    scratch
        .shell("cl-doctor undo --yes && cmp before start")
        .exits(0);
}

#[test]
fn a_journal_of_version_1_is_taken_back() {
    let scratch = account("pocl");
    let journal = std::fs::read_to_string(project("tests/fixtures/journal-1.json")).unwrap();
    scratch.write(
        "journal",
        journal.replace("/scratch", scratch.path("").to_str().unwrap()),
    );
    let script = format!(
        "install -D -m 600 journal {JOURNAL}/000001.json; echo old >$V/pocl.icd.before-fix
         echo 'unset POCL_DEVICES # line 2 was: export POCL_DEVICES=none' >>$HOME/.profile
         cl-doctor undo --yes && tail -qn 1 $V/pocl.icd $HOME/.profile"
    );
    scratch
        .shell(&script)
        .exits(0)
        .says("old export POCL_DEVICES=none");
}

#[test]
fn an_added_line_goes_through_a_link_and_is_named_once_it_is_changed() {
    let scratch =
        account("rusticl; mkdir dot; mv $HOME/.profile dot/p; ln -s $S/dot/p $HOME/.profile");
    scratch
        .shell("cl-doctor fix --yes && test -L $HOME/.profile && bash -lc minimal")
        .exits(0)
        .says("OpenCL will then be healthy in this terminal. After your next login");
    scratch
        .shell("cl-doctor")
        .says("RUSTICL_ENABLE is wrong only in this terminal");
    scratch
        .shell("sed -i s/=llvmpipe/=llvmpipe,iris/ dot/p; cl-doctor undo --yes")
        .exits(1)
        .says("has been changed since, so it stays");
}

#[test]
fn ctrl_c_between_two_steps_takes_the_first_back() {
    let scratch = account(&format!(
        r#"{CRLF}; printf '%s\n' '#!/bin/sh' '/bin/mv "$@"; mkdir $S/once 2>/dev/null && kill -INT $(cat $S/pid); :' >bin/mv; chmod +x bin/mv"#
    ));
    scratch
        .shell("sh -c 'echo $$ >pid; exec cl-doctor fix --yes'")
        .exits(1)
        .says("You pressed Ctrl-C");
    scratch
        .shell("cmp before $V/pocl.icd && test ! -e $V/pocl.icd.before-fix")
        .exits(0);
}

#[test]
fn a_login_with_another_bad_value_is_mended_too() {
    with_profile(r"export POCL_DEVICES=other\n")
        .shell("POCL_DEVICES=none cl-doctor fix --yes && bash -lc minimal")
        .exits(0);
}

#[test]
fn a_driver_that_needs_this_terminals_variables_is_not_disabled_for_a_login() {
    let needy = "put driver-with-needs.so libneedy.so; echo $S/libneedy.so >$V/needy.icd
                 put middle.so x/y/z/libmiddle.so.1; put base.so x/y/z/libbase.so.1";
    for (others, says) in [
        ("pocl", "2 of 2 devices work"),
        (":", "in your profile: LD_LIBRARY_PATH."),
    ] {
        let scratch = account(&format!("{others}; {needy}"));
        scratch
            .shell("LD_LIBRARY_PATH=$S/x/y/z cl-doctor fix --yes")
            .says(says);
        scratch.shell("test -e $V/needy.icd").exits(0);
    }
}
