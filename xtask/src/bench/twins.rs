//! Scenarios for hostcheck that repeat official ones, and an adapter that runs the same client.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::{Table, toml};

use super::context::Bench;
use crate::error::Result;

/// Selects the twins and their host in `hostcheck run`.
pub const OPTIONS: &str = "--scenarios twins --host client.toml";

const RULES: &str =
    "dialect = 'bench'\nlevel = 'practice'\n[rule.'bench.twin']\nstatement = 'The exchange is the same.'";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Twin {
    /// The mock's script. Unless it has `tools`, it gets the one tool of the official OAuth scenarios.
    mock: Table,
    #[serde(default)]
    env: Table,
    /// The client is meant to fail before it calls a tool.
    #[serde(default)]
    client_gives_up: bool,
}

pub fn write_adapter(bench: &Bench, client: &Path) -> Result<()> {
    let bin = client.to_str().ok_or("the client's path is not UTF-8")?;
    let adapter = toml! {
        dialect = "bench"
        bin = bin
        version.fixed = "1.0.0"
    };
    bench.write("client.toml", &adapter.to_string())?;
    bench.write("twins/rules.toml", RULES)
}

/// Writes the scenario `twin/NAME`. With `http_requests`, it passes only if the client makes exactly so many.
pub fn write_scenario(bench: &Bench, name: &str, http_requests: Option<u32>) -> Result<()> {
    let mut twins: BTreeMap<String, Twin> = toml::from_str(include_str!("../../official-twins.toml"))?;
    let Twin { mut mock, env, client_gives_up } =
        twins.remove(name).ok_or_else(|| format!("xtask/official-twins.toml lacks `{name}`"))?;
    mock.entry("tools").or_insert(vec!["test-tool"].into());
    mock.insert("http".to_owned(), toml! { stateless = true stream = true }.into());

    let mut events = Vec::new();
    events.extend(http_requests.map(|count| toml! { match.http = {} count = count }));
    let calls = i32::from(!client_gives_up);
    events.push(toml! { match.sent.about = "tools/call" count = calls });
    let exit = i32::from(client_gives_up);
    let scenario = toml! {
        title = name
        rules = ["bench.twin"]
        env = env
        mock.docs = mock

        [[step]]
        run = ["{{url.docs}}"]
        expect = { exit = exit, event = events }
    };
    bench.write(&format!("twins/twin/{name}.toml"), &scenario.to_string())
}
