//! Checks of any event in the journal, by its JSON form.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use hostcheck_mocks::{Entry, Event};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Count, Findings, Pattern, Window};
use crate::error::suggestion;
use crate::source::KeyPath;
use crate::text::abridged;

const MODEL: &str = "model";
/// Parties in the journal that are not MCP mocks.
const OTHER_PARTIES: [&str; 2] = [MODEL, "browser"];

/// The fields of each kind of event. A mistyped name would make a check of absence pass for ever.
static FIELDS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let schema = schemars::schema_for!(Event).to_value();
    let properties = |of: &Value| of["properties"].as_object().cloned().unwrap_or_default();
    let kinds = schema["oneOf"].as_array().into_iter().flatten().flat_map(properties);
    kinds.map(|(kind, body)| (kind, properties(&body).into_iter().map(|(field, _)| field).collect())).collect()
});

/// A journal entry, with the JSON of its fields made when first needed.
pub struct Seen {
    pub entry: Arc<Entry>,
    fields: OnceCell<Value>,
}

impl Seen {
    pub fn new(entry: Arc<Entry>) -> Self {
        Self { entry, fields: OnceCell::new() }
    }

    pub fn kind(&self) -> &'static str {
        (&self.entry.event).into()
    }

    pub fn fields(&self) -> &Value {
        self.fields.get_or_init(|| match serde_json::to_value(&self.entry.event) {
            Ok(mut tagged @ Value::Object(_)) => tagged[self.kind()].take(),
            _ => unreachable!("events are externally tagged struct variants"),
        })
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.kind(), self.fields())
    }
}

/// Patterns by kind of event, such as `received.message.method = "ping"`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "IndexMap<String, Value>")]
pub struct Kinds(IndexMap<String, Pattern>);

impl TryFrom<IndexMap<String, Value>> for Kinds {
    type Error = String;

    fn try_from(written: IndexMap<String, Value>) -> Result<Self, String> {
        if written.is_empty() {
            return Err("name a kind of event, such as `received = {}`".into());
        }
        let mut kinds = IndexMap::new();
        for (kind, pattern) in written {
            let unknown = || format!("unknown kind of event `{kind}`{}", suggestion(&kind, FIELDS.keys()));
            let fields = FIELDS.get(&kind).ok_or_else(unknown)?;
            let named = pattern.as_object().ok_or_else(|| format!("`{kind}` takes a table of its fields"))?;
            if let Some(field) = named.keys().find(|key| !key.starts_with('$') && !fields.contains(key)) {
                return Err(format!("a `{kind}` event has no `{field}`; its fields are {}", fields.join(", ")));
            }
            kinds.insert(kind, pattern.try_into()?);
        }
        Ok(Self(kinds))
    }
}

impl Kinds {
    fn matches(&self, seen: &Seen) -> bool {
        self.0.get(seen.kind()).is_some_and(|pattern| pattern.matches(Some(seen.fields())))
    }

    fn mismatch(&self, seen: &Seen) -> Option<(String, String)> {
        match self.0.get(seen.kind()) {
            Some(pattern) => pattern.mismatch(Some(seen.fields())),
            None => Some((self.to_string(), seen.to_string())),
        }
    }

    fn concerns_model(&self) -> bool {
        self.0.keys().any(|kind| kind.starts_with(MODEL))
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let kinds: Vec<String> = self.0.iter().map(|(kind, pattern)| format!("{kind} {pattern}")).collect();
        formatter.write_str(&kinds.join(" or "))
    }
}

/// The first event of this description.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Landmark {
    from: Option<String>,
    r#match: Kinds,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventCheck {
    /// A mock's name, `model` or `browser`.
    from: Option<String>,
    r#match: Kinds,
    after: Option<Landmark>,
    before: Option<Landmark>,
    /// At least one, unless given.
    count: Option<Count>,
    /// Each of the events also matches this.
    all: Option<Kinds>,
    /// The events are exactly these, in order.
    sequence: Option<Vec<Kinds>>,
    /// The time to the first of them, from `after` or from the step's start.
    ms: Option<Count>,
}

fn selects(from: Option<&str>, kinds: &Kinds, seen: &Seen) -> bool {
    from.is_none_or(|from| from == seen.entry.source) && kinds.matches(seen)
}

impl Landmark {
    fn position(&self, events: &[Seen]) -> Option<usize> {
        events.iter().position(|seen| selects(self.from.as_deref(), &self.r#match, seen))
    }
}

impl EventCheck {
    pub(super) fn judge(&self, at: &KeyPath, window: &Window<'_>, findings: &mut Findings) {
        let (mut events, mut origin_ms) = (window.events, window.began_ms);
        if let Some(after) = &self.after {
            let Some(position) = after.position(events) else {
                return findings.add(at.key("after"), format_args!("an event {}", after.r#match), "none");
            };
            (origin_ms, events) = (events[position].entry.at_ms, &events[position + 1..]);
        }
        if let Some(position) = self.before.as_ref().and_then(|before| before.position(events)) {
            events = &events[..position];
        }
        let found: Vec<&Seen> = events.iter().filter(|it| selects(self.from.as_deref(), &self.r#match, it)).collect();
        let listed = || {
            let shown: Vec<String> = found.iter().take(8).map(|seen| abridged(&seen.to_string(), 400)).collect();
            if found.is_empty() { "none".to_owned() } else { format!("{}: {}", found.len(), shown.join("; ")) }
        };
        let count = self.count.or(self.sequence.is_none().then_some(Count::SOME));
        if let Some(count) = count.filter(|count| !count.admits(found.len() as u64)) {
            return findings.add(at.key("match"), format_args!("{count} of {}", self.r#match), listed());
        }
        if let Some(all) = &self.all {
            findings.mismatch(at.key("all"), found.iter().find_map(|seen| all.mismatch(seen)));
        }
        match &self.sequence {
            Some(sequence) if sequence.len() != found.len() => {
                findings.add(at.key("sequence"), format_args!("{} events", sequence.len()), listed());
            }
            sequence => {
                for (index, (wanted, seen)) in sequence.iter().flatten().zip(&found).enumerate() {
                    findings.mismatch(at.key("sequence").index(index), wanted.mismatch(seen));
                }
            }
        }
        if let Some(first) = found.first() {
            findings.count(at.key("ms"), self.ms, first.entry.at_ms.saturating_sub(origin_ms));
        }
    }

    fn landmarks(&self) -> impl Iterator<Item = &Landmark> {
        self.after.iter().chain(&self.before)
    }

    fn parties(&self) -> impl Iterator<Item = &str> {
        self.from.iter().chain(self.landmarks().flat_map(|landmark| &landmark.from)).map(String::as_str)
    }

    pub fn mocks(&self) -> impl Iterator<Item = &str> {
        self.parties().filter(|party| !OTHER_PARTIES.contains(party))
    }

    pub fn needs_model(&self) -> bool {
        self.r#match.concerns_model() || self.landmarks().any(|landmark| landmark.r#match.concerns_model())
    }
}
