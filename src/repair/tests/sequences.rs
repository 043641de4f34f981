//! Random sequences of actions, pasted into real shells and carried out as `fix` does.

use std::process::Command;

use super::{script_for, tree};
use crate::collect::{Collector, Root};
use crate::facts::{Environment, Facts, Resource, Shell, os};
use crate::model::Action;
use crate::repair::apply::{Applier, Reversal};
use crate::repair::shell::quote_code;
use crate::repair::{Role, Script, Step};

const TREE: &str = r#"
    mkdir -p home/.config/fish vendors lib/disabled closed modprobe.d
    echo liba.so >vendors/a.icd; echo old >vendors/a.icd.disabled; echo older >vendors/a.icd.before-fix
    echo driver >lib/libb.so.1.2; ln -s libb.so.1.2 lib/libb.so.1; echo earlier >lib/disabled/libb.so.1
    ln lib/libb.so.1.2 vendors/hard.icd; ln -s ../lib/libb.so.1.2 vendors/soft.icd; ln -s gone vendors/lost.icd
    echo libc.so >"vendors/odd 'name'.txt"; echo x >closed/libd.so; chmod 600 closed/libd.so; chmod 750 closed
    printf 'if true; then\n  export POCL_A=1 # why\nfi\nexport POCL_B=1 POCL_C=2\n' >home/.bashrc
    printf 'export LD_LIBRARY_PATH=/x:$LD_LIBRARY_PATH\n' >home/dotprofile; ln -s dotprofile home/.profile
    printf 'set -gx POCL_A 1\n' >home/.config/fish/config.fish"#;
const VARIABLES: [(&str, &str); 3] = [
    ("POCL_A", "1"),
    ("POCL_B", "a b'c"),
    ("LD_LIBRARY_PATH", "/x:/y"),
];
const SHOW_SHELL: &str = "env | grep -E '^(POCL|LD)_' | sort; umask; ulimit -S -n";

fn actions(root: &str, random: &mut fastrand::Rng) -> Vec<Action> {
    let at = |path: &str| os::join(root, path);
    let icd = at([
        "vendors/a.icd",
        "vendors/hard.icd",
        "vendors/soft.icd",
        "vendors/lost.icd",
    ][random.usize(..4)]);
    let mut all = vec![
        [
            Action::write(&icd, "lib$new.so"),
            Action::Disable(icd.clone()),
        ][random.usize(..2)]
        .clone(),
        Action::write(&at("new/OpenCL/vendors/n.icd"), "libn.so"),
        Action::Symlink {
            target: at("lib/libb.so.1"),
            link: at("new/lib/libb.so.1"),
        },
        Action::Rename {
            from: at("vendors/odd 'name'.txt"),
            to: at("vendors/odd.icd"),
        },
        Action::MoveAside(vec![at("lib/libb.so.1"), at("lib/libb.so.1.2")]),
        Action::MakePrivateFolder(at("cache")),
        Action::MakeReadable(at("closed/libd.so")),
        Action::MakeListable(at("closed")),
        [
            Action::set("POCL_A", "x|&\\y 'z'"),
            Action::Unset("POCL_A".into()),
        ][random.usize(..2)]
        .clone(),
        Action::Unset("POCL_B".into()),
        Action::set("POCL_NEW", "/a.b*"),
        [
            Action::append("LD_LIBRARY_PATH", "/z z"),
            Action::remove("LD_LIBRARY_PATH", &["/x"]),
            Action::remove("LD_LIBRARY_PATH", &["/y"]),
        ][random.usize(..3)]
        .clone(),
        Action::SetLimit {
            resource: Resource::OpenFiles,
            soft: Some(200),
        },
    ];
    random.shuffle(&mut all);
    all.truncate(random.usize(1..6));
    all
}

fn script_in(environment: &Environment, actions: &[Action], shell: Shell) -> Script {
    let mut collector = Collector::new(Root::default());
    collector.environment = environment.clone();
    let mut facts = Facts::default();
    facts.system.user = collector.facts().system.user;
    facts.view.variables = environment.recorded();
    facts.view.restrictions = collector.restrictions.clone();
    script_for(&collector, facts, actions, shell)
}

#[test]
fn any_sequence_can_be_repeated_and_taken_back_twice() {
    let mut random = fastrand::Rng::with_seed(12);
    for round in 0..45 {
        let (shell, program) = [
            (Shell::Bash, "bash"),
            (Shell::Zsh, "zsh"),
            (Shell::Fish, "fish"),
        ][round % 3];
        let (folder, shells_own) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let root = os::text(folder.path());
        let home = os::join(&root, "home");
        let fixed = [
            ("HOME", home.as_str()),
            ("PATH", "/usr/bin:/bin"),
            ("SHELL", program),
        ];
        let pairs = VARIABLES
            .into_iter()
            .chain(fixed)
            .map(|(name, value)| (name.into(), value.into()));
        let environment = Environment(pairs.collect());
        let run = |program: &str, code: &str| {
            let mut command = Command::new(program);
            command
                .env_clear()
                .envs(&environment.0)
                .env("HOME", shells_own.path())
                .current_dir(&root);
            let output = command.args(["-c", code]).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{code}");
            String::from_utf8(output.stdout).unwrap()
        };
        run("bash", TREE);
        let (files, actions) = (tree(folder.path()), actions(&root, &mut random));
        let script = script_in(&environment, &actions, shell);
        assert!(
            !script.commands.is_empty() && script.undo_notes.is_empty(),
            "{actions:?}"
        );
        let (commands, keep, undo) = (
            script.commands.join("\n"),
            script.keep.join("\n"),
            script.undo.join("\n"),
        );

        let sum = "cat home/.bashrc home/dotprofile home/.config/fish/config.fish | cksum; grep -rc . home | sort | cksum";
        let steps = [
            SHOW_SHELL,
            &commands,
            &keep,
            sum,
            &keep,
            sum,
            "cat vendors/a.icd.disabled",
            &undo,
            SHOW_SHELL,
        ];
        let output = run(program, &steps.join("\necho -----\n"));
        let output: Vec<_> = output.split("-----\n").collect();
        assert_eq!(output[3], output[5], "pasting again changed more:\n{keep}");
        assert_eq!(output[6], "old\n", "a backup was overwritten:\n{commands}");
        assert_eq!(output[0], output[8], "{commands}\n{undo}");
        assert_eq!(tree(folder.path()), files, "{commands}\n{keep}\n{undo}");

        // Commands that find their work done may say so.
        let paste = |code: &str| {
            run(
                "bash",
                &format!("{program} -c {} 2>&1", quote_code(code, Shell::Bash)),
            );
            tree(folder.path())
        };
        let done = paste(&format!("{commands}\n{keep}"));
        assert_eq!(paste(&format!("{commands}\n{keep}")), done, "{commands}");
        assert_eq!(paste(&undo), files, "{undo}");
        assert_eq!(paste(&undo), files, "{undo}");

        // `fix` leaves the same files, and can be taken back from any step at which it was killed.
        let applier = Applier::new("", "", &root);
        let mut steps = script_in(&environment, &actions, Shell::Bash).steps;
        steps.retain(|step| step.role != Role::Session);
        for count in [steps.len(), random.usize(..=steps.len())] {
            for step in &steps[..count] {
                applier.apply(step, true).unwrap();
            }
            assert!(
                count < steps.len() || tree(folder.path()) == done,
                "{steps:?}"
            );
            for step in Step::reversed(&steps[..steps.len().min(count + 1)]) {
                assert!(matches!(applier.reverse(&step), Reversal::Done), "{step:?}");
            }
            assert_eq!(tree(folder.path()), files, "{count} of {steps:?}");
        }
    }
}

#[test]
fn a_variable_that_is_unset_and_set_again_is_kept_with_its_last_value() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join(".profile"), "export POCL_A=1\n").unwrap();
    let pairs = [
        ("HOME", os::text(home.path())),
        ("PATH", "/usr/bin:/bin".into()),
        ("SHELL", "bash".into()),
        ("POCL_A", "1".into()),
    ];
    let environment = Environment(pairs.map(|(name, value)| (name.into(), value)).into());
    let actions = [Action::Unset("POCL_A".into()), Action::set("POCL_A", "2")];
    let keep = script_in(&environment, &actions, Shell::Bash)
        .keep
        .join("\n");
    let output = Command::new("bash")
        .envs(&environment.0)
        .args(["-c", &format!("{keep}\n. ~/.profile; echo $POCL_A")])
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"2\n", "{keep}");
}
