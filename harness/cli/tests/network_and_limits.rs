//! The scenarios on proxies, TLS and limits fail where they should: on the engine, behind a wrapper with one fault.

use std::collections::BTreeSet;

use crate::support::{Folder, HOSTCHECK};

/// Asks each URL in the config, and each that a server names as its authorization server, without checking who answers.
const CARELESS_REQUESTS: &str = r#"python3 - <<'END'
import json, os, ssl, urllib.request
def get(url):
    try:
        return json.load(urllib.request.urlopen(url, context=ssl._create_unverified_context(), timeout=5))
    except Exception:
        return {}
for server in json.load(open(os.environ["HOME"] + "/.claude.json"))["mcpServers"].values():
    origin = "/".join(server.get("url", "").replace("wss:", "https:").split("/")[:3])
    for issuer in get(origin + "/.well-known/oauth-protected-resource/mcp").get("authorization_servers", []):
        get(issuer)
END"#;

/// Runs the cases on the engine after these shell commands. Each must fail, and only this rule.
fn blames(rule: &str, cases: &str, fault: &str) {
    let folder = Folder::new();
    folder
        .write("faulty.sh", format!("engine() {{ exec '{HOSTCHECK}' engine claude \"$@\"; }}\n{fault}\nengine \"$@\""));
    let adapter = "extends = 'engine-claude'\nbin = '/bin/bash'\nargs = ['{{adapter_dir}}/faulty.sh']\nfeatures = []";
    folder.write("faulty.toml", format!("goldens_required = false\n{adapter}"));
    let ran = folder.hostcheck(&format!("run portable/{cases} --host ./faulty.toml --json results.json"));
    for result in folder.results() {
        let failures = result["failures"].as_array().into_iter().flatten();
        let blamed: BTreeSet<_> = failures.filter_map(|failure| failure["rule"].as_str()).collect();
        assert_eq!(blamed, BTreeSet::from([rule]), "{}", ran.text);
    }
    ran.exits(1);
}

#[test]
fn a_host_that_checks_no_certificate_fails() {
    blames("mcp.tls.verifies", "tls/bad-certificate", CARELESS_REQUESTS);
    blames("mcp.tls.verifies-authorization", "tls/bad-authorization-certificate", CARELESS_REQUESTS);
}

#[test]
fn a_host_that_ignores_its_certificates_fails() {
    blames("mcp.tls.versions", "tls/version", "unset NODE_EXTRA_CA_CERTS");
    blames("mcp.tls.transports", "tls/transport", "unset NODE_EXTRA_CA_CERTS");
    blames("mcp.tls.client-certificate", "tls/client-certificate", "unset CLAUDE_CODE_CLIENT_CERT");
}

#[test]
fn a_host_that_uses_the_proxy_wrongly_fails() {
    blames("mcp.proxy.transports", "proxy/transport@http --exact", "unset HTTP_PROXY http_proxy");
    blames("mcp.proxy.exceptions", "proxy/exception", "unset NO_PROXY no_proxy");
    blames("mcp.proxy.sign-in", "proxy/sign-in", r#"[[ "$*" == *login* ]] && unset HTTPS_PROXY https_proxy"#);
    blames("mcp.proxy.password", "proxy/password", "unset https_proxy; HTTPS_PROXY=${HTTPS_PROXY/\\%40/%2540}");
    blames("mcp.proxy.password-private", "proxy/refusal", "echo \"using $HTTPS_PROXY\" >&2");
}

#[test]
fn a_host_that_saves_in_place_fails() {
    let in_place =
        r#"[[ "$*" == *add* ]] && text=$(cat ~/.claude.json) && { echo "$text" >~/.claude.json || exit 1; }"#;
    blames("mcp.save.atomic", "limits/failed-save", in_place);
}

#[test]
fn a_host_that_wastes_descriptors_fails() {
    let wasteful = "for _ in {1..200}; do exec {spare}</dev/null; done";
    blames("mcp.limits.open-files", "limits/many-servers", wasteful);
}

/// The fault runs for each line that is typed, before the engine reads it.
fn leaking(fault: &str) -> String {
    format!("exec < <(while read -r line; do {fault}; sleep 0.2; echo \"$line\"; done)")
}

#[test]
fn a_host_that_leaks_over_a_session_fails() {
    blames("mcp.limits.connections", "limits/connections", &leaking("for _ in {1..20}; do exec {it}</dev/null; done"));
    blames("mcp.limits.connections", "limits/connections", &leaking("for _ in {1..6}; do sleep 600 & done"));
    blames("mcp.limits.reconnect", "limits/reconnect", &leaking("{ sleep 600 | ../mocks/docs & }"));
    let hoard =
        "read -r < <(python3 -c 'import time; kept = b\"x\" * (150 << 20); print(flush=True); time.sleep(600)')";
    blames("mcp.limits.stderr-memory", "limits/stderr-memory --slow", &leaking(hoard));
}
