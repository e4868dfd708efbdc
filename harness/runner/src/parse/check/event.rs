//! Checks of any event in the journal, by its JSON form.

use std::collections::HashMap;
use std::sync::LazyLock;

use hostcheck_mocks::Event;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::count::Count;
use super::event_names::event_name;
use super::gaps::Gaps;
use super::pattern::Pattern;
use crate::error::suggestion;
use crate::parse::fill::{Fill, Filled, Lookup, fill_fields};

const MODEL: &str = "model";
/// Parties in the journal that are not MCP mocks.
const OTHER_PARTIES: [&str; 2] = [MODEL, "browser"];

/// For each kind of event its fields, each with the words that it can hold if those are a closed list.
/// A mistyped name would make a check of absence pass for ever.
static FIELDS: LazyLock<HashMap<String, IndexMap<String, Vec<String>>>> = LazyLock::new(|| {
    let inlined = schemars::generate::SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema = inlined.into_generator().into_root_schema_for::<Event>().to_value();
    let properties = |of: &Value| of["properties"].as_object().cloned().unwrap_or_default();
    let fields = |body: &Value| properties(body).into_iter().map(|(name, field)| (name, words(&field))).collect();
    let kinds = schema["oneOf"].as_array().into_iter().flatten().flat_map(properties);
    kinds.map(|(kind, body)| (kind, fields(&body))).collect()
});

/// The strings that a JSON Schema enumerates.
fn words(schema: &Value) -> Vec<String> {
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    let own = list("enum").chain([&schema["const"]]).filter_map(|word| Some(word.as_str()?.to_owned()));
    own.chain(list("oneOf").chain(list("anyOf")).flat_map(words)).collect()
}

/// Patterns by kind of event, such as `received.message.method = "ping"`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "IndexMap<String, Value>")]
pub struct EventPattern(IndexMap<String, Pattern>);

impl TryFrom<IndexMap<String, Value>> for EventPattern {
    type Error = String;

    fn try_from(written: IndexMap<String, Value>) -> Result<Self, String> {
        if written.is_empty() {
            return Err("name a kind of event, such as `received = {}`".into());
        }
        let kinds = written.into_iter().map(|(kind, pattern)| pattern_for(&kind, pattern).map(|it| (kind, it)));
        kinds.collect::<Result<_, _>>().map(Self)
    }
}

fn pattern_for(kind: &str, written: Value) -> Result<Pattern, String> {
    let unknown = || format!("unknown kind of event `{kind}`{}", suggestion(kind, FIELDS.keys()));
    let fields = FIELDS.get(kind).ok_or_else(unknown)?;
    if !written.is_object() {
        return Err(format!("`{kind}` takes a table of its fields"));
    }
    let pattern = Pattern::try_from(written)?;
    if let Some(field) = pattern.keys().into_iter().find(|key| !fields.contains_key(*key)) {
        let known: Vec<&str> = fields.keys().map(String::as_str).collect();
        return Err(format!("a `{kind}` event has no `{field}`; its fields are {}", known.join(", ")));
    }
    for (field, words) in fields.iter().filter(|(_, words)| !words.is_empty()) {
        if let Some(word) = pattern.strings_at(&[field]).into_iter().find(|word| !words.iter().any(|it| it == word)) {
            return Err(format!("`{kind}.{field}` is never `{word}`; it is one of {}", words.join(", ")));
        }
    }
    Ok(pattern)
}

impl EventPattern {
    pub fn of_kind(&self, kind: &str) -> Option<&Pattern> {
        self.0.get(kind)
    }

    /// The strings that the value at this path of keys is compared with, in events of any kind.
    pub fn strings_at(&self, path: &[&str]) -> Vec<&str> {
        self.0.values().flat_map(|pattern| pattern.strings_at(path)).collect()
    }

    /// Such as "HTTP request whose `rpc` is "initialize"".
    pub fn describe(&self) -> String {
        let kinds = self.0.iter().map(|(kind, pattern)| pattern.describe(&event_name(kind)));
        Vec::from_iter(kinds).join(", or ")
    }

    fn concerns_model(&self) -> bool {
        self.0.keys().any(|kind| kind.starts_with(MODEL))
    }
}

impl Fill for EventPattern {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        self.0.fill(lookup)
    }
}

/// The first event of this description.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Landmark {
    pub from: Option<String>,
    pub r#match: EventPattern,
}

fill_fields!(Landmark { from, r#match });

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventCheck {
    /// A mock's name, `model` or `browser`.
    pub from: Option<String>,
    pub r#match: EventPattern,
    pub after: Option<Landmark>,
    pub before: Option<Landmark>,
    /// At least one, unless given.
    pub count: Option<Count>,
    /// Each of the events also matches this.
    pub all: Option<EventPattern>,
    /// The events are exactly these, in order.
    pub sequence: Option<Vec<EventPattern>>,
    /// The time to the first of them, from `after` or from the step's start.
    pub ms: Option<Count>,
    /// The times from each of them to the next.
    pub gaps: Option<Gaps>,
    /// The dotted path of a number that is greater in each of them than in the one before.
    pub rises: Option<String>,
}

fill_fields!(EventCheck { from, r#match, after, before, count, all, sequence, ms, gaps, rises });

impl EventCheck {
    fn landmarks(&self) -> impl Iterator<Item = &Landmark> {
        self.after.iter().chain(&self.before)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &EventPattern> {
        let of_landmarks = self.landmarks().map(|landmark| &landmark.r#match);
        [&self.r#match].into_iter().chain(of_landmarks).chain(&self.all).chain(self.sequence.iter().flatten())
    }

    pub fn mocks(&self) -> impl Iterator<Item = &str> {
        let parties = self.from.iter().chain(self.landmarks().flat_map(|landmark| &landmark.from));
        parties.map(String::as_str).filter(|party| !OTHER_PARTIES.contains(party))
    }

    pub fn needs_model(&self) -> bool {
        self.r#match.concerns_model() || self.landmarks().any(|landmark| landmark.r#match.concerns_model())
    }
}
