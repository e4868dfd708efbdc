//! A digest of the parts of a scenario that decide what is executed, as opposed to how it is judged.

use sha2::{Digest, Sha256};
use toml::de::{DeTable, DeValue};

/// The keys of a file that only select, describe or judge a case.
const NOT_EXECUTED: [&str; 9] = ["title", "rules", "measures", "era", "control", "needs", "os", "redact", "step"];
/// Likewise for a step. `until` and `capture` steer the execution, so they are not among them.
const NOT_EXECUTED_IN_A_STEP: [&str; 4] = ["given", "expect", "golden", "golden_files"];

#[derive(Default)]
pub struct Fingerprint(Sha256);

impl Fingerprint {
    /// Adds all but the steps.
    pub fn add_setup(&mut self, file: &DeTable<'_>) {
        self.add_except(file, &NOT_EXECUTED);
    }

    pub fn add_step(&mut self, step: &DeTable<'_>) {
        self.add_except(step, &NOT_EXECUTED_IN_A_STEP);
    }

    pub fn finish(self) -> String {
        hex::encode(&self.0.finalize()[..16])
    }

    fn add_except(&mut self, table: &DeTable<'_>, left_out: &[&str]) {
        let mut entries: Vec<_> = table.iter().filter(|(key, _)| !left_out.contains(&key.get_ref().as_ref())).collect();
        entries.sort_by_key(|(key, _)| key.get_ref());
        self.add_entries(entries.into_iter().map(|(key, value)| (key.get_ref().as_ref(), value.get_ref())));
    }

    fn add_entries<'a>(&mut self, entries: impl Iterator<Item = (&'a str, &'a DeValue<'a>)>) {
        self.0.update("{");
        for (key, value) in entries {
            self.add_text("key", key);
            self.add_value(value);
        }
        self.0.update("}");
    }

    fn add_value(&mut self, value: &DeValue<'_>) {
        match value {
            DeValue::String(text) => self.add_text("string", text),
            DeValue::Integer(number) => self.add_text("integer", &number.to_string()),
            DeValue::Float(number) => self.add_text("float", number.as_str()),
            DeValue::Boolean(flag) => self.add_text("boolean", &flag.to_string()),
            DeValue::Datetime(time) => self.add_text("time", &time.to_string()),
            DeValue::Array(items) => self.add_entries(items.iter().map(|item| ("", item.get_ref()))),
            DeValue::Table(table) => {
                self.add_text("table", "");
                self.add_entries(table.iter().map(|(key, value)| (key.get_ref().as_ref(), value.get_ref())));
            }
        }
    }

    /// With its length, so that no two sequences of texts give the same bytes.
    fn add_text(&mut self, kind: &str, text: &str) {
        self.0.update(kind);
        self.0.update((text.len() as u64).to_le_bytes());
        self.0.update(text);
    }
}
