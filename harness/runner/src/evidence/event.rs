//! One event from the mocks' journal, in the form that checks match.

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use hostcheck_mocks::{Entry, Event};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Serialize, Deserialize)]
pub struct Observed {
    /// Its place among the case's events.
    pub index: usize,
    pub entry: Arc<Entry>,
    /// Made when first needed, since few events are ever matched as JSON.
    #[serde(skip)]
    fields: OnceCell<Value>,
}

impl Observed {
    pub fn new(index: usize, entry: Arc<Entry>) -> Self {
        Self { index, entry, fields: OnceCell::new() }
    }

    pub fn event(&self) -> &Event {
        &self.entry.event
    }

    pub fn kind(&self) -> &'static str {
        self.event().into()
    }

    pub fn fields(&self) -> &Value {
        self.fields.get_or_init(|| match serde_json::to_value(self.event()) {
            Ok(mut tagged @ Value::Object(_)) => tagged[self.kind()].take(),
            _ => unreachable!("events are externally tagged struct variants"),
        })
    }
}

impl fmt::Display for Observed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.kind(), self.fields())
    }
}

/// How many mock processes have started and not stopped.
pub fn running<'a>(events: impl IntoIterator<Item = &'a Observed>) -> u64 {
    events.into_iter().fold(0, |alive, observed| match observed.event() {
        Event::Start { .. } => alive + 1,
        Event::Stop { .. } => alive.saturating_sub(1),
        _ => alive,
    })
}
