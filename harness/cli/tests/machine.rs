//! The runner on a machine that it shares: other processes, signals, and too little of something.

use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{ADAPTER, Folder, HOSTCHECK, LISTS_TOOLS, Ran, is_alive, own_run};

#[test]
fn a_child_that_the_runner_did_not_start_lives_on() {
    let folder = Folder::new();
    folder.hostcheck_after("{ sleep 600 >/dev/null 2>&1 & echo $! >service; }", &own_run("")).exits(0);
    let service = folder.await_pid("service");
    assert!(is_alive(service));
    kill_process(Pid::from_raw(service).unwrap(), Signal::KILL).unwrap();
}

/// A run whose host waits, the first time, until the file `go` is there.
fn waiting_run(folder: &Folder, setup: &str) -> Child {
    folder.client("echo $$ >\"$here/host\"; until test -e \"$here/go\"; do sleep 0.02; done; talk");
    let mut shell = folder.command_of("/bin/sh");
    shell.args(["-c", &format!("{setup}; exec \"$0\" {}", own_run("--jobs 1")), HOSTCHECK]);
    let runner = shell.stdout(Stdio::null()).spawn().unwrap();
    folder.await_pid("host");
    runner
}

fn signal(process: &Child, signal: Signal) {
    kill_process(Pid::from_child(process), signal).unwrap();
}

#[test]
fn nohup_is_honoured() {
    let folder = Folder::new();
    let mut runner = waiting_run(&folder, "trap '' HUP");
    signal(&runner, Signal::HUP);
    folder.write("go", "");
    assert_eq!(runner.wait().unwrap().code(), Some(0));
}

#[test]
fn a_paused_runner_does_not_blame_the_host() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("patience_s = 3\n{ADAPTER}"));
    let mut runner = waiting_run(&folder, "true");
    signal(&runner, Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(3200));
    folder.write("go", "");
    signal(&runner, Signal::CONT);
    assert_eq!((runner.wait().unwrap().code(), folder.outcomes()), (Some(0), vec!["pass".into()]));
}

/// As a user who has no other processes, since the limit counts all of a user's and does not bind root.
fn run_with_process_limit(folder: &Folder, limit: u32) -> Option<Ran> {
    std::fs::copy(HOSTCHECK, folder.path("hostcheck")).unwrap();
    for path in ["", "tmp"] {
        std::fs::set_permissions(folder.path(path), PermissionsExt::from_mode(0o777)).unwrap();
    }
    let mut command = folder.command_of("setpriv");
    let user = 40_000 + limit;
    let line =
        format!("--reuid {user} --regid {user} --clear-groups prlimit --nproc={limit} ./hostcheck {}", own_run(""));
    command.args(line.split_whitespace());
    rustix::process::geteuid().is_root().then(|| Ran::of(command, ""))
}

#[test]
fn too_few_processes_slow_a_run_or_end_in_errors_but_fail_no_host() {
    let waits = format!("{LISTS_TOOLS}expect.exit = 0\n[each]\nn = {:?}", Vec::from_iter(0..30));
    for (limit, outcome, exit) in [(60, "pass", 0), (9, "error", 3)] {
        let folder = Folder::new();
        folder.scenario("listed", &waits).client("for n in 1 2 3 4 5 6; do sleep 0.2 & done; wait; talk");
        let Some(ran) = run_with_process_limit(&folder, limit) else { return };
        ran.exits(exit).never_says("panic");
        assert_eq!((folder.outcomes(), folder.sandboxes()), (vec![outcome.to_owned(); 30], 0));
    }
}

#[test]
fn a_temp_folder_that_runs_no_programs_is_not_used() {
    let folder = Folder::new();
    let script = "[[file]]\npath = 'script'\ntext = \"#!/bin/sh\\n\"\nmode = 0o755";
    folder.scenario("listed", format!("{LISTS_TOOLS}{script}")).client("./script && talk");
    folder.hostcheck_as_root_after("mount -t tmpfs -o noexec none tmp", &own_run("")).map(|ran| ran.exits(0));
}

#[test]
fn a_full_disk_is_no_failure_of_the_host() {
    let folder = Folder::new();
    folder.client("head -c 2000000 /dev/zero >cache && talk");
    let ran = folder.hostcheck_as_root_after("mount -t tmpfs -o size=1m none tmp", &own_run(""));
    ran.map(|ran| ran.exits(3).says("is full"));
}

#[test]
fn a_limit_on_file_size_is_no_crash_of_the_host() {
    let folder = Folder::new();
    folder.client("talk; exec head -c 2000000 /dev/zero >big");
    folder.hostcheck_after("ulimit -f 1000", &own_run("")).exits(3).says("ulimit");
}

#[test]
fn a_host_that_would_read_the_machines_etc_is_not_green_where_that_cannot_be_hidden() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("hide = ['/etc/passwd']\n{ADAPTER}"));
    let ran = folder.hostcheck_after("export HOSTCHECK_BACKEND=portable", &own_run(""));
    ran.exits(1).says("no case was judged").says("needs a private /etc");
}
