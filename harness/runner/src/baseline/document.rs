//! Writing a host's revised section into the TOML document, touching only what differs.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value, value};

use super::file::{Entry, Excused, Section};

const INDENT: &str = "\n    ";
const LINE_WIDTH: usize = 116;

/// What a host's section is to say.
pub struct Revision {
    /// Replaces the section's `version`.
    pub version: Option<String>,
    pub entries: IndexMap<String, Entry>,
    pub ran: BTreeSet<String>,
}

pub fn apply(document: &mut DocumentMut, host: &str, old: &Section, new: &Revision) {
    let section = table_in(table_in(document.as_table_mut(), "host"), host);
    if let Some(version) = &new.version {
        set(section, "version", version.into());
    }
    if old.failures != new.entries {
        let failures = table_in(section, "failures");
        failures.retain(|id, _| new.entries.contains_key(id));
        for (id, entry) in new.entries.iter().filter(|(id, entry)| old.failures.get(*id) != Some(entry)) {
            set(failures, id, entry_value(entry));
        }
        failures.sort_values_by(|a, _, b, _| new.entries.get_index_of(a.get()).cmp(&new.entries.get_index_of(b.get())));
    }
    if old.cases_that_ran().as_ref() != Some(&new.ran) {
        // This puts the long list of cases after the failures, even while there are none.
        table_in(section, "failures").set_implicit(false);
        write_ran(table_in(section, "ran"), old, &new.ran);
    }
}

/// The table under `key`. A missing one is made, and an inline one gets a header so that it can grow.
fn table_in<'a>(parent: &'a mut Table, key: &str) -> &'a mut Table {
    if !parent.contains_table(key) {
        let mut table = parent.remove(key).and_then(|item| item.into_table().ok()).unwrap_or_default();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent[key].as_table_mut().expect("it was just made a table")
}

/// Keeps the key's spelling and the comments around the value.
fn set(table: &mut Table, key: &str, mut new: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(key, value(new))),
    }
}

fn entry_value(entry: &Entry) -> Value {
    let mut table = InlineTable::from_iter([("reason", &entry.reason)]);
    table.extend(entry.flaky.then_some(("flaky", true)));
    table.extend(entry.since.iter().map(|since| ("since", since)));
    table.extend(entry.before.iter().map(|before| ("before", before)));
    if !entry.failed.is_empty() {
        let lines = entry.failed.iter().map(|excused| excused_value(excused).decorated(INDENT, ""));
        table.insert("failed", on_own_lines(lines));
    }
    if table.len() == 1 { (&entry.reason).into() } else { table.into() }
}

fn excused_value(Excused { kind, rule, check, since }: &Excused) -> Value {
    let mut table = InlineTable::from_iter([("kind", &kind.to_string()), ("rule", rule)]);
    table.extend(check.iter().map(|check| ("check", check)));
    table.extend(since.iter().map(|since| ("since", since)));
    table.into()
}

fn write_ran(table: &mut Table, old: &Section, ran: &BTreeSet<String>) {
    let mut folders = BTreeMap::<&str, Vec<String>>::new();
    for id in ran {
        let file = id.split_once('@').map_or(id.as_str(), |(file, _)| file);
        let (folder, name) = id.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
        folders.entry(folder).or_default().push(name.to_owned());
    }
    table.set_implicit(false);
    table.retain(|folder, _| folders.contains_key(folder));
    for (folder, names) in &folders {
        if old.ran.as_ref().and_then(|ran| ran.get(*folder)) != Some(names) {
            set(table, folder, wrapped(folder, names));
        }
    }
    table.sort_values();
}

/// A list on its key's line if it fits there, and otherwise on filled lines below.
fn wrapped(key: &str, names: &[String]) -> Value {
    let width = |text: &str| text.len() + r#""", "#.len();
    if width(key) + names.iter().map(|name| width(name)).sum::<usize>() <= LINE_WIDTH {
        return Array::from_iter(names).into();
    }
    let mut column = LINE_WIDTH;
    on_own_lines(names.iter().map(|name| {
        let fits = column + width(name) <= LINE_WIDTH;
        column = if fits { column + width(name) } else { width(name) };
        Value::from(name).decorated(if fits { " " } else { INDENT }, "")
    }))
}

fn on_own_lines(items: impl Iterator<Item = Value>) -> Value {
    let mut array = Array::new();
    items.for_each(|item| array.push_formatted(item));
    array.set_trailing_comma(true);
    array.set_trailing("\n");
    array.into()
}
