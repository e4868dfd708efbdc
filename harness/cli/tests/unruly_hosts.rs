//! Hosts that misbehave cost one failed case and leave nothing behind.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{ADAPTER, Folder, LISTS_TOOLS, Ran, eventually, is_alive, own_run};

const DAEMON: &str = "setsid sh -c 'trap \"\" TERM HUP INT; echo $$ >\"$0/daemon\"; while :; do sleep 600; done' \"$here\" \
                      </dev/null >/dev/null 2>&1 &\nuntil test -s \"$here/daemon\"; do sleep 0.01; done";

fn fails(client: &str, cause: &str) -> Folder {
    let folder = Folder::new();
    folder.client(client).run_capped("").exits(1).says(cause);
    assert_eq!(folder.outcomes(), ["fail"]);
    assert_eq!(folder.sandboxes(), 0);
    folder
}

#[test]
fn a_crash_fails_even_after_the_work_is_done() {
    fails("talk; kill -SEGV $$", "crashed with signal 11");
}

#[test]
fn a_flood_of_output_is_cut_off() {
    let folder = fails("talk; yes", "limit of 32 MiB");
    assert!(folder.read("results.json").len() < 1 << 20);
}

#[test]
fn a_flood_of_messages_is_cut_off() {
    let server = r#""$(sed -n 's/.*"command": "\(.*\)".*/\1/p' "$HOME/servers.json")""#;
    fails(&format!(r#"talk; yes '{{"jsonrpc":"2.0","method":"x"}}' | {server}"#), "more than the journal holds");
}

#[test]
fn a_host_that_ignores_its_input_and_signals_meets_the_deadline() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("patience_s = 2\n{ADAPTER}"));
    folder.scenario("listed", format!("{LISTS_TOOLS}input = '{}'", "x".repeat(1 << 20)));
    folder.client("trap '' TERM INT HUP; echo $$ >\"$here/host\"; while :; do sleep 600; done");
    folder.run("").exits(1).says("did not finish within 2s");
    assert!(!is_alive(folder.await_pid("host")));
}

#[test]
fn a_daemon_in_a_new_session_is_ended() {
    let folder = Folder::new();
    for backend in ["", "portable"] {
        folder.client(&format!("rm -f \"$here/daemon\"; {DAEMON}; talk"));
        folder.hostcheck_after(&format!("export HOSTCHECK_BACKEND={backend}"), &own_run("")).exits(0);
        assert!(!is_alive(folder.await_pid("daemon")), "{backend}");
    }
}

#[test]
fn a_case_meets_neither_the_daemon_nor_the_etc_of_the_one_before() {
    let folder = Folder::new();
    let clean = format!("env.CLEAN = '1'\n{LISTS_TOOLS}expect.exit = 0");
    let with_etc = format!("{LISTS_TOOLS}[[file]]\npath = '{{{{system}}}}/etc/hostcheck-test/policy'\ntext = ''");
    folder.scenario("m-clean", &clean).scenario("n-etc", with_etc).scenario("o-clean", &clean);
    let is_clean = "! kill -0 \"$(cat \"$here/daemon\")\" && ! test -e /etc/hostcheck-test";
    folder.client(&format!("talk; if test -n \"$CLEAN\"; then {is_clean}; exit; fi; rm -f \"$here/daemon\"; {DAEMON}"));
    folder.run("--jobs 1").exits(0);
    assert_eq!([&folder.outcomes()[1], &folder.outcomes()[3]], ["pass", "pass"]);
}

#[test]
fn a_host_that_kills_its_parent_leaves_nothing_running() {
    let folder = fails(&format!("{DAEMON}; talk; kill -KILL $PPID; sleep 600"), "killed its parent");
    assert!(!is_alive(folder.await_pid("daemon")));
}

#[test]
fn a_wrecked_sandbox_is_the_hosts_failure_and_links_out_of_it_are_not_followed() {
    let folder = Folder::new();
    folder.write("precious/file", "keep");
    folder.scenario(
        "listed",
        format!("{LISTS_TOOLS}[[step]]\nwrite = {{ path = 'file', text = 'lost' }}\n[[step]]\nturn = {{}}"),
    );
    for wreck in [
        "rm -rf \"$HOSTCHECK_SANDBOX\"",
        "cd ..; rm -rf project; ln -s \"$here/precious\" project; chmod 0 home",
        "ln -s \"$here/precious/file\" file",
        "rm -rf \"$HOSTCHECK_SANDBOX\"; ln -s \"$here/precious\" \"$HOSTCHECK_SANDBOX\"",
    ] {
        folder.client(&format!("talk; {wreck}")).run("").exits(1).says("damaged its sandbox");
        assert_eq!((folder.read("precious/file"), folder.sandboxes()), ("keep".into(), 0), "{wreck}");
    }
}

#[test]
fn text_from_a_host_cannot_steer_the_terminal() {
    let folder = Folder::new();
    let ran = folder.client("printf '\\033]0;title\\007\\033[2Jcleared\\rover'").run("").exits(1);
    ran.says("cleared").never_says("\u{1b}").never_says("\r");
}

#[test]
fn nothing_of_the_callers_environment_arrives_unless_the_adapter_passes_it() {
    let folder = Folder::new();
    folder.write("sh.toml", format!("pass_env = ['PASSED']\n{ADAPTER}")).client("talk; env; cat /proc/$PPID/environ");
    let mut command = folder.command(&own_run("--html report.html"));
    command.env("SECRET", "canary-1").env("HTTP_PROXY", "http://canary-2.invalid").env("PASSED", "on-purpose");
    Ran::of(command, "").exits(0).never_says("canary-");
    let written = folder.read("results.json") + &folder.read("report.html");
    assert!(
        written.contains("PASSED={{pass_env.PASSED}}")
            && !written.contains("canary-1")
            && !written.contains("canary-2")
    );
}

/// Starts a run whose first case passes and whose second hangs beside a daemon, and signals the runner.
fn signalled(signal: Signal) -> (Folder, Option<i32>) {
    let folder = Folder::new();
    folder.scenario("then-hangs", format!("{LISTS_TOOLS}env.HANG = '1'"));
    folder.client(&format!("talk; test -z \"$HANG\" && exit; {DAEMON}; echo $$ >\"$here/host\"; sleep 600"));
    let mut runner = folder.command(&own_run("--jobs 1")).stdout(Stdio::null()).spawn().unwrap();
    let left = [folder.await_pid("host"), folder.await_pid("daemon")];
    kill_process(Pid::from_child(&runner), signal).unwrap();
    let code = runner.wait().unwrap().code();
    eventually("the host and its daemon to end", || (!left.into_iter().any(is_alive)).then_some(()));
    (folder, code)
}

#[test]
fn an_interrupted_run_cleans_up_and_reports_what_it_finished() {
    let (folder, code) = signalled(Signal::INT);
    assert_eq!((code, folder.sandboxes()), (Some(3), 0));
    assert_eq!(folder.outcomes(), ["pass"]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&folder.read("results.json")).unwrap()["incomplete"], true);
}

#[test]
fn no_host_or_sandbox_outlives_a_killed_runner() {
    let (folder, code) = signalled(Signal::KILL);
    assert_eq!(code, None);
    eventually("the sandbox to go", || (folder.sandboxes() == 0).then_some(()));
}
