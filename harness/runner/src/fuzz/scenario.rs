//! A tree as the text of a scenario, with or without the checks that tell two hosts apart.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::seen::{Difference, Fact, Seen, Side};
use super::tree::Tree;

#[derive(Serialize)]
struct Scenario<'a> {
    dialect: &'a str,
    cwd: Option<&'a str>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    env: &'a IndexMap<String, String>,
    mock: IndexMap<&'a str, Script>,
    file: &'a [toml::Table],
    step: Vec<Step<'a>>,
}

#[derive(Serialize)]
struct Script {
    tools: [&'static str; 1],
}

#[derive(Default, Serialize)]
struct Step<'a> {
    turn: Option<toml::Table>,
    run: Option<Vec<&'a String>>,
    args: Option<&'a [String]>,
    expect: Option<&'a Checks>,
}

#[derive(Serialize)]
pub struct Checks {
    /// The hosts are compared on all steps.
    whole_run: bool,
    mock: IndexMap<String, MockCheck>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    event: Vec<EventCheck>,
}

#[derive(Serialize)]
struct MockCheck {
    started: bool,
}

#[derive(Serialize)]
struct EventCheck {
    from: String,
    count: Option<u8>,
    #[serde(rename = "match")]
    pattern: Value,
}

/// All but the title and the rules.
pub fn text(dialect: &str, tree: &Tree, expect: Option<&Checks>) -> String {
    let last = Step {
        turn: tree.run.is_none().then(toml::Table::new),
        // A host's options go before its subcommand.
        run: tree.run.as_ref().map(|command| tree.args.iter().chain(command).collect()),
        args: Some(&tree.args[..]).filter(|args| tree.run.is_none() && !args.is_empty()),
        expect,
    };
    let before = tree.before.iter().map(|command| Step { run: Some(command.iter().collect()), ..Step::default() });
    let step = before.chain([last]).collect();
    let mock = tree.mocks.keys().map(|name| (name.as_str(), Script { tools: ["echo"] })).collect();
    let (cwd, env, file) = (tree.cwd.as_deref(), &tree.env, &tree.files[..]);
    let scenario = Scenario { dialect, cwd, env, mock, file, step };
    toml::to_string(&scenario).expect("it holds only what TOML can")
}

impl Checks {
    /// What the host on this side did, as far as the other did not.
    pub fn expecting(side: Side, seen: &Seen, differences: &[Difference]) -> Self {
        let started = seen.0.keys().map(|mock| (mock.clone(), MockCheck { started: true }));
        let mut checks = Self { whole_run: true, mock: started.collect(), event: Vec::new() };
        for difference in differences {
            let (from, is_own) = (difference.mock.clone(), difference.only_on == side);
            let is_counterpart = |other: &&Difference| {
                other.only_on != difference.only_on && other.mock == from && other.aspect() == difference.aspect()
            };
            match (pattern(&difference.fact), is_own, differences.iter().find(is_counterpart)) {
                (None, ..) => drop(checks.mock.insert(from, MockCheck { started: is_own })),
                (Some(pattern), true, _) => checks.event.push(EventCheck { from, count: None, pattern }),
                (Some(pattern), false, None) => checks.event.push(EventCheck { from, count: Some(0), pattern }),
                // The check of this side's own value already fails on the other.
                (Some(_), false, Some(_)) => {}
            }
        }
        checks
    }
}

fn pattern(fact: &Fact) -> Option<Value> {
    Some(match fact {
        Fact::Started => return None,
        Fact::Args(args) => json!({ "start": { "args": args } }),
        Fact::Cwd(folder) => json!({ "start": { "cwd": folder } }),
        Fact::Env(name, Some(value)) => json!({ "start": { "env": { name: value } } }),
        Fact::Env(name, None) => json!({ "start": { "env": { name: { "$present": true } } } }),
        Fact::Url(path, query) => json!({ "http": { "path": path, "query": { "$equals": query } } }),
        Fact::Header(name, value) => json!({ "http": { "headers": { name: value } } }),
    })
}
