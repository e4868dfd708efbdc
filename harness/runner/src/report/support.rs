//! The support matrix: what each host was measured to be able to do.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::results::{CapabilityGroup, HostInfo, Results};

#[derive(Serialize)]
pub struct Section<'a> {
    pub title: &'static str,
    pub rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
pub struct Row<'a> {
    pub id: &'a str,
    pub label: &'a str,
    /// One for each host.
    pub cells: Vec<Cell>,
}

#[derive(Serialize)]
pub struct Cell {
    pub measured: Option<bool>,
    pub declared: bool,
}

pub fn sections(results: &Results) -> Vec<Section<'_>> {
    let mut groups = BTreeMap::<CapabilityGroup, Vec<Row>>::new();
    for capability in &results.capabilities {
        let (Some(group), Some(label), id) = (capability.group, &capability.label, &capability.id) else { continue };
        let cell =
            |host: &HostInfo| Cell { measured: host.measured.get(id).copied(), declared: host.declared.contains(id) };
        groups.entry(group).or_default().push(Row { id, label, cells: results.hosts.iter().map(cell).collect() });
    }
    // Shards measure different capabilities, so the order in which they were merged means nothing.
    groups.values_mut().for_each(|rows| rows.sort_by_key(|row| row.label.to_lowercase()));
    groups.into_iter().map(|(group, rows)| Section { title: title(group), rows }).collect()
}

fn title(group: CapabilityGroup) -> &'static str {
    match group {
        CapabilityGroup::Revisions => "Revisions",
        CapabilityGroup::Transports => "Transports",
        CapabilityGroup::Capabilities => "Capabilities",
        CapabilityGroup::Config => "Configuration",
        CapabilityGroup::Limits => "Limits",
    }
}
