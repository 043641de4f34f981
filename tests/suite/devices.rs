//! `devices`, `test`, and the feature tests behind `--require` and `run`.

use serde_json::{Value, json};

use crate::expectation::list;
use crate::scratch::Scratch;

fn tests_with<'a>(device: &'a Value, result: &str) -> Vec<&'a str> {
    let tests = list(device, "tests")
        .iter()
        .filter(|test| test["result"] == result);
    tests.map(|test| test["name"].as_str().unwrap()).collect()
}

#[test]
fn devices_are_numbered_and_measured_as_by_clinfo() {
    let scratch = Scratch::with("pocl; oclgrind; rusticl");
    let report = scratch
        .shell("cl-doctor devices --format json")
        .exits(0)
        .json();
    assert_eq!(list(&report, "devices").len(), 2);
    for device in list(&report, "devices") {
        let index = device["index"].as_str().unwrap();
        scratch
            .shell(&format!("clinfo --raw -d {}", index.replace('.', ":")))
            .says(&format!(
                "CL_DEVICE_NAME {}",
                device["name"]
                    .as_str()
                    .unwrap()
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
            ))
            .says(&format!(
                "CL_DEVICE_MAX_WORK_GROUP_SIZE {}",
                device["max_work_group"]
            ))
            .says(&format!(
                "CL_DEVICE_LOCAL_MEM_SIZE {}",
                device["local_memory"]
            ));
        // The printed variables leave a program that device alone.
        let page = scratch
            .shell(&format!("cl-doctor devices --device {index}"))
            .exits(0)
            .says(&format!("opencl=ocl:{index}"));
        let variables = page
            .stdout
            .lines()
            .find(|line| line.trim().starts_with("env "))
            .unwrap();
        scratch
            .shell(&format!("{variables} minimal"))
            .exits(0)
            .says("1/1");
    }
    scratch
        .shell("cl-doctor devices --device 9.9")
        .exits(2)
        .says("no device matches 9.9");
}

#[test]
fn devices_outlive_a_driver_that_crashes_and_fit_a_screen() {
    let scratch =
        Scratch::with("mock good type=4 devices=8 claims=1; mock bad fault=crash stage=platforms");
    scratch
        .shell("cl-doctor devices")
        .exits(1)
        .says("SPIR-V 1.2")
        .says("programs cannot use it");
    let page = scratch
        .shell("rm $V/bad.icd; cl-doctor devices")
        .exits(0)
        .says("0.7");
    assert!(page.stdout.lines().count() <= 25, "{}", page.stdout);
}

#[test]
fn real_drivers_pass_what_they_claim() {
    let scratch = Scratch::with("pocl; oclgrind");
    let report = scratch
        .shell("cl-doctor test --format json")
        .exits(0)
        .json();
    for device in list(&report, "devices") {
        assert!(tests_with(device, "passed").len() >= 15, "{device}");
        assert!(
            tests_with(device, "skipped").contains(&"spir-v")
                != list(device, "features").contains(&json!("spir-v"))
        );
    }
    scratch
        .replay(&report, "test")
        .exits(0)
        .says("tests passed, on 2 devices");
}

#[test]
fn every_test_can_tell_a_wrong_result() {
    let scratch = Scratch::with("mock liar claims=1");
    let report = scratch
        .shell("cl-doctor test --format json")
        .exits(1)
        .json();
    let tests = list(&report["devices"][0], "tests");
    assert!(tests.len() >= 19);
    for test in tests {
        assert!(
            test["result"] == "failed" && test["detail"].as_str().unwrap().contains("wrong result"),
            "{test}"
        );
    }
    scratch
        .replay(&report, "test --format junit")
        .exits(1)
        .says("cl-doctor.test");
}

#[test]
fn a_crash_or_a_hang_costs_one_test_and_the_finding_names_a_runtime_that_passes() {
    for (fault, words) in [("crash", "crashes with SIGSEGV"), ("hang", "hangs")] {
        let scratch = Scratch::with(&format!(
            "mock bad type=4 claims=1 fault={fault} stage=build if_source=atomic_max"
        ));
        let report = scratch
            .shell("cl-doctor test --timeout 2 --format json")
            .exits(1)
            .json();
        let ended = list(&report["devices"][0], "tests")
            .iter()
            .filter(|test| test["detail"].as_str().unwrap().contains(words));
        assert_eq!(
            ended.map(|test| &test["name"]).collect::<Vec<_>>(),
            ["atomics"]
        );
    }
    let scratch = Scratch::with("pocl; oclgrind; mock bad");
    scratch
        .shell("cl-doctor test")
        .exits(1)
        .says("Mock device (bad) fails")
        .says("use PoCL's CPU device, which passes those tests");
    scratch.shell("cl-doctor test --device oclgrind").exits(0);
    let two = Scratch::with("mock first; mock second");
    let report = two.shell("cl-doctor test --format json").json();
    assert!(
        !two.replay(&report, "test --device second")
            .exits(1)
            .says("(second) fails")
            .stdout
            .contains("(first)")
    );
}

#[test]
fn a_required_feature_must_pass_its_test() {
    let scratch = Scratch::with("mock liar claims=1; oclgrind");
    for condition in ["images", "math", "extension=cl_khr_fp64", "spir-v=1.1"] {
        scratch
            .shell(&format!("cl-doctor --require platform=liar,{condition}"))
            .exits(1)
            .says("computes a wrong result");
    }
    scratch
        .shell("cl-doctor --require images,math,opencl-c=1.2,max-alloc=64MiB")
        .exits(0)
        .says("met by 1 device.");
    let report = scratch.shell("cl-doctor --format json").exits(0).json();
    assert_eq!(report["devices"][0]["tests"], json!([]));
    scratch
        .replay(&report, "--require platform=liar,images")
        .exits(0)
        .says("the report holds no test");
    scratch
        .replay(&report, "--require math")
        .exits(1)
        .says("the report lacks the test math");
    scratch
        .replay(&report, "--require opencl-c=3.0")
        .exits(1)
        .says("does not take OpenCL C 3.0");
    scratch
        .replay(&report, "--require max-alloc=1GiB")
        .exits(1)
        .says("its largest buffer is");
    scratch
        .replay(&report, "test")
        .exits(2)
        .says("holds no tests");
}

#[test]
fn the_tests_tell_a_drivers_crash_from_a_programs() {
    Scratch::with("mock bad fault=crash stage=build if_source=sin")
        .shell("SOURCE='kernel void k(global float *a) { *a = sin(*a); }' cl-doctor run opener")
        .exits(1)
        .says("which also crashes on cl-doctor's own kernels");
    Scratch::with("pocl")
        .shell("SOURCE='kernel void k(global int *a) { a[1L << 44] = 1; }' cl-doctor run opener")
        .exits(1)
        .says("passes every test of its features, which points to the program");
}

#[test]
fn kernels_come_from_a_folder_with_their_headers() {
    let scratch = Scratch::with(
        r#"pocl; mkdir -p 'my k/deep' empty; cd 'my k'; echo '#define N 1' >deep/n.h; echo 'oops;' >bad.h; ln -s gone notes.txt; ln -s .. deep/up
           printf '#include "n.h"\nkernel void a(global int *o) { *o = N; }' >deep/a.cl"#,
    );
    scratch
        .shell("cl-doctor --kernel 'my k'")
        .exits(0)
        .says("my k/deep/a.cl builds on 1 of 1");
    let job = scratch.shell(r#"echo '#include "bad.h"' >'my k/b.cl'; cl-doctor --kernel 'my k' --format github -o out; cat out"#);
    assert!(
        job.stderr.starts_with("my k/b.cl does not compile"),
        "{job:?}"
    );
    assert!(
        job.stdout
            .starts_with("::error title=cl-doctor verdict::my k/b.cl does not compile"),
        "{job:?}"
    );
    job.says("::error file=my k/bad.h,line=1,");
    scratch
        .shell("cl-doctor --kernel 'my k' --format junit")
        .says("name=\"my k/bad.h:1:1 on");
    scratch
        .shell("cl-doctor --kernel 'my k' -o 'my k/b.cl'")
        .exits(2)
        .says("would overwrite");
    scratch
        .shell("cl-doctor --kernel empty")
        .exits(2)
        .says("holds no .cl or .spv file");
    scratch
        .shell("echo OpCapability >a.spv; cl-doctor --kernel a.spv")
        .exits(2)
        .says("not a SPIR-V binary");
    scratch.shell(r"rm $V/*; mock plain; mock il claims=1; printf '\3\2\43\7' >a.spv; cl-doctor --kernel a.spv").exits(1).says("builds on 1 of 2").says("does not take SPIR-V");
}

#[test]
fn an_image_for_nvidias_toolkit_passes_its_build() {
    let scratch = Scratch::with("echo libnvidia-opencl.so.1 >$V/nvidia.icd");
    scratch
        .shell(
            "NVIDIA_VISIBLE_DEVICES=all cl-doctor --no-probe --strict --ignore driver-unregistered",
        )
        .exits(0);
    scratch
        .shell("NVIDIA_VISIBLE_DEVICES=all cl-doctor")
        .exits(1);
}

#[test]
fn a_diff_and_a_fleet_notice_a_lost_feature() {
    let scratch = Scratch::with(
        "mock a claims=1; for node in 1 2 3; do cl-doctor --format json -o n$node.json; done; mock a; cl-doctor --format json -o odd.json",
    );
    scratch
        .shell("cl-doctor diff n1.json odd.json")
        .exits(1)
        .says("features of a/Mock device#0 - images, doubles");
    scratch
        .shell("cl-doctor fleet *.json")
        .exits(0)
        .says("features doubles, longs, printf, where 3 like it");
}

#[test]
fn a_lack_of_room_is_a_skip_and_a_kernels_fault_is_not() {
    let skipped = |settings| {
        let report = Scratch::with(&format!("mock a claims=1 {settings}"))
            .shell("cl-doctor test --format json")
            .json();
        tests_with(&report["devices"][0], "skipped").join(" ")
    };
    assert_eq!(
        skipped("group=32 free=100000"),
        "local-memory subgroups large-buffer"
    );
    assert_eq!(skipped("fault=error stage=launch 'if_source=* 3 + 1'"), "");
}

#[test]
fn a_known_message_in_a_failed_test_gives_its_fix() {
    Scratch::with(r#"mock a claims=1 fault=error stage=build if_source=barrier "say=could not find file '/usr/lib/llvm-17/opencl-c-base.h'""#)
        .shell("cl-doctor test")
        .exits(1)
        .says("cannot find its own header opencl-c-base.h")
        .says("Fix: Install the compiler's headers");
}
