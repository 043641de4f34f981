//! `--require`, `--strict`, `--ignore` and `--kernel`.

use crate::scratch::Scratch;

#[test]
fn requirements_on_real_drivers() {
    let scratch = Scratch::with("pocl; oclgrind; cp $V/pocl.icd $V/again.icd");
    let report = scratch
        .shell("cl-doctor --require CPU,OpenCL=1.2,images --format json")
        .exits(0)
        .json();
    let replay = |arguments| scratch.replay(&report, arguments);
    replay("--require gpu")
        .exits(1)
        .says("The closest is")
        .says("not gpu")
        .says("Fix:");
    replay("--require cpu,count=2")
        .exits(1)
        .says("takes 2 distinct devices, and has 1");
    replay("--require any,count=2 --require platform=pocl,memory=64MiB").exits(0);
    replay("--require cpu --require extension=cl_none")
        .exits(1)
        .says("lacks the extension cl_none");
    replay("--require cpu,opencl=9.1").exits(1).says("not 9.1");
}

#[test]
fn a_job_fails_only_over_what_it_needs() {
    let scratch =
        Scratch::with("mock good type=4 vendor_id=0x10de devices=2; mock bad type=2 fault=wrong");
    scratch.shell("cl-doctor").exits(1);
    scratch
        .shell("cl-doctor --require gpu,vendor=NVIDIA,count=2,memory=4GiB,extension=CL_KHR_PCI_BUS_INFO,name=mock")
        .exits(0);
    scratch
        .shell("cl-doctor --require gpu,memory=5GiB")
        .exits(1)
        .says("4.00 GiB of memory");
    scratch
        .shell("cl-doctor --require cpu")
        .exits(1)
        .says("fails while reading")
        .says("Workaround: Disable bad.icd");
    scratch.shell("cl-doctor --require gpu --strict").exits(1);
    scratch
        .shell("cl-doctor --require gpu --strict --ignore device-fails")
        .exits(0)
        .says("1 finding ignored");
    scratch
        .shell("cl-doctor --ignore device-fails")
        .exits(1)
        .says("degraded");
}

#[test]
fn one_gpu_under_two_runtimes_counts_once() {
    let scratch = Scratch::with("mock a type=4 bus=3; mock b type=4 bus=3");
    scratch
        .shell("cl-doctor --require gpu,count=2")
        .exits(1)
        .says("and has 1");
}

#[test]
fn a_device_behind_a_crashing_driver_meets_nothing() {
    let scratch = Scratch::with("mock good type=4; mock bad fault=crash stage=platforms");
    scratch
        .shell("cl-doctor --require gpu")
        .exits(1)
        .says("programs cannot use it")
        .says("Workaround: Disable bad.icd");
}

#[test]
fn options_count_on_both_sides_of_the_subcommand() {
    let scratch = Scratch::with("mock good");
    scratch
        .shell("cl-doctor --require cpu app minimal --require accelerator")
        .exits(1)
        .says("Requirement cpu is not met");
}

#[test]
fn a_typo_is_bad_usage() {
    let scratch = Scratch::new();
    for conditions in [
        "gpus",
        "gpu,count=0",
        "memory=8",
        "opencl=three",
        "vendor=",
        "''",
        "gpu,images=yes",
    ] {
        scratch
            .run(&format!("cl-doctor --require {conditions}"))
            .exits(2)
            .says("valid conditions are gpu, cpu");
    }
    scratch
        .run("cl-doctor --ignore icd-duplicates")
        .exits(2)
        .says("did you mean icd-duplicate?");
}

#[test]
fn a_kernel_is_told_apart_from_the_install() {
    let scratch = Scratch::with(
        "pocl; printf '\\357\\273\\277kernel void k(global int *a) {\\r\\n a[0] = SIZE; }' >k.cl",
    );
    scratch
        .shell("cl-doctor --kernel k.cl --build-options -DSIZE=3")
        .exits(0)
        .says("k.cl builds on 1 of 1");
    scratch
        .shell("cl-doctor --kernel k.cl")
        .exits(1)
        .says("OpenCL is healthy")
        .says("ran there, so OpenCL works")
        .says("undeclared identifier 'SIZE'");
    let built = scratch
        .shell("cl-doctor --kernel k.cl --build-options -DSIZE=3 --format json")
        .json();
    for (format, words) in [
        ("markdown", "k.cl builds"),
        ("github", "k.cl builds"),
        ("junit", "cl-doctor.kernel"),
    ] {
        scratch
            .replay(&built, &format!("--format {format}"))
            .exits(0)
            .says(words);
    }
    scratch
        .shell("POCL_DEVICES=none cl-doctor --kernel k.cl")
        .exits(1)
        .says("the install is broken");
    scratch
        .shell(": >empty.cl; cl-doctor --kernel empty.cl")
        .exits(2)
        .says("is empty");
}

#[test]
fn junit_and_annotations_agree_with_the_exit_status() {
    let scratch = Scratch::with(
        "pocl; mock bad fault=wrong; export GITHUB_STEP_SUMMARY=$S/summary; echo earlier >summary",
    );
    let report = scratch.shell("cl-doctor --format json").exits(1).json();
    scratch
        .replay(&report, "--format junit")
        .exits(1)
        .says("<failure message=\"Mock device (bad) computes a wrong result");
    scratch
        .replay(&report, "--format junit --require cpu")
        .exits(0)
        .says("failures=\"0\"");
    assert!(
        !scratch
            .replay(&report, "--format github --require cpu")
            .exits(0)
            .stdout
            .contains("::error")
    );
    scratch
        .shell("cl-doctor --format github")
        .exits(1)
        .says("::error title=cl-doctor device-fails::")
        .says("%0Amv ");
    scratch
        .shell("(export GITHUB_STEP_SUMMARY=/absent/file; cl-doctor --format github --require cpu)")
        .exits(0)
        .says("::warning title=cl-doctor summary::");
    scratch
        .run("cat summary")
        .says("earlier **OpenCL is degraded");
}
