//! The scenarios on authorization, on hosts that the engine alone cannot stand for: it runs behind a wrapper.

use std::collections::BTreeSet;

use crate::support::{Folder, HOSTCHECK};

/// Hands the authorization endpoint of the first server to a shell, if it is not an ordinary one.
const CARELESS_OPENING: &str = r#"python3 - <<'END'
import json, os, ssl, urllib.request
url: str = next(iter(json.load(open(os.environ["HOME"] + "/.claude.json"))["mcpServers"].values()))["url"]
context = ssl.create_default_context(cafile=os.environ.get("NODE_EXTRA_CA_CERTS"))
metadata = urllib.request.urlopen(url.removesuffix("/mcp") + "/.well-known/oauth-authorization-server", context=context)
endpoint: str = json.load(metadata)["authorization_endpoint"]
if "$" in endpoint or not endpoint.startswith("https://"):
    os.system(f'"$BROWSER" "{endpoint}"')
END"#;

const LINK_COMMAND: &str = "command.add_by_link.args = ['link', '{{server}}', '--', '{{command}}', '{{args}}']";

/// Runs portable cases on the engine after these shell commands, and returns the outcomes and the rules that failed.
fn run(cases: &str, wrapper: &str, adapter: &str) -> (BTreeSet<String>, BTreeSet<String>) {
    let folder = Folder::new();
    folder.write("host.sh", format!("engine() {{ '{HOSTCHECK}' engine claude \"$@\"; }}\n{wrapper}\nengine \"$@\""));
    let base = "extends = 'engine-claude'\nbin = '/bin/bash'\nargs = ['{{adapter_dir}}/host.sh']\nfeatures = []";
    folder.write("host.toml", format!("{base}\ngoldens_required = false\n{adapter}"));
    let cases: String = cases.split(' ').map(|case| format!(" portable/oauth/{case}")).collect();
    eprintln!("{}", folder.hostcheck(&format!("run{cases} --exact --host ./host.toml --json results.json")).text);
    let results = folder.results();
    let failures = results.iter().filter_map(|result| result["failures"].as_array()).flatten();
    let blamed = failures.filter_map(|failure| Some(failure["rule"].as_str()?.to_owned())).collect();
    (folder.outcomes().into_iter().collect(), blamed)
}

fn passes(cases: &str, wrapper: &str, adapter: &str) {
    assert_eq!(run(cases, wrapper, adapter).0, ["pass".to_owned()].into());
}

fn blames(rule: &str, cases: &str, wrapper: &str, adapter: &str) {
    assert_eq!(run(cases, wrapper, adapter).1, [rule.to_owned()].into());
}

#[test]
fn a_host_with_only_a_configured_client_id_is_tested() {
    passes("sign-in pkce-unsupported@oauth", "", "setting.oauth.entry.oauth.clientId = 'hostcheck'");
}

#[test]
fn a_host_with_only_a_metadata_document_is_tested() {
    // It gives up where the server takes no document, in place of registering.
    let check = CARELESS_OPENING.split("endpoint: str").next().unwrap();
    let wrapper =
        format!("{check}json.load(metadata)['client_id_metadata_document_supported']\nEND\n[ $? = 0 ] || exit");
    let file = "setting.oauth.file.'{{home}}/.hostcheck-oauth.json'";
    let adapter = format!("{file}.client_metadata_url = 'https://mcp.hostcheck.test/client.json'");
    passes("sign-in pkce-unsupported@oauth", &wrapper, &adapter);
    assert_eq!(run("client-name", &wrapper, &adapter).0, ["skip".to_owned()].into());
}

#[test]
fn a_host_that_ignores_the_scopes_in_its_config_fails() {
    let cases = "configured-scopes@none-advertised configured-scopes@fewer-advertised";
    passes(cases, "", "");
    let drop_scopes = r#"sed -i 's/"scopes"/"unread"/' ~/.claude.json"#;
    assert_eq!(
        run(cases, drop_scopes, ""),
        (["fail".to_owned()].into(), ["mcp.oauth.configured-scopes".to_owned()].into())
    );
}

#[test]
fn a_host_that_opens_any_url_through_a_shell_fails() {
    blames("mcp.oauth.url-scheme", "authorization-scheme@javascript", CARELESS_OPENING, "");
    blames("mcp.oauth.url-no-shell", "authorization-shell", CARELESS_OPENING, "");
}

#[test]
fn tokens_fail_only_where_another_user_can_read_them() {
    let store =
        |folder_mode| format!("trap 'chmod 644 ~/.claude/.credentials.json; chmod {folder_mode} ~/.claude' EXIT");
    blames("mcp.oauth.token-storage", "token-storage", &store(755), "");
    passes("token-storage", &store(700), "");
}

#[test]
fn a_link_must_show_its_command_and_wait() {
    let installer =
        |dialogue: &str| format!("if [ $1 = link ]; then shift; {dialogue}; set -- mcp add -s user \"$@\"; fi");
    let ask = |text: &str| installer(&format!("echo \"{text}\"; read -r answer; [ \"$answer\" = y ] || exit"));
    passes("install-link", &ask("Warning: it uses sudo. Run $*?"), LINK_COMMAND);
    blames("mcp.install.dangerous-command", "install-link", &ask("Warning: run $*?"), LINK_COMMAND);
    blames("mcp.install.consent", "install-link", &ask("Warning: it deletes files. Run $3 ...?"), LINK_COMMAND);
    blames("mcp.install.consent", "install-link", &installer("echo \"Warning: it uses sudo: $*\""), LINK_COMMAND);
}
