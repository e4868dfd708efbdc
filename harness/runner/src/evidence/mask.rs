//! Taking secrets out of a case's evidence, before any of it is stored or shown.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hostcheck_mocks::{Entry, Event};
use serde_json::{Value, json};

use super::bytes::Bytes;
use super::event::Observed;
use super::files::{Files, Node};
use super::record::{Evidence, Fault, Screen, Stop};
use super::secrets::Secrets;

impl Evidence {
    /// The contents of a kept tree are masked as they are stored, so only its paths are left to do here.
    pub fn mask(&mut self, secrets: &Secrets) {
        // No `..`, so that a new member cannot be forgotten.
        let Self {
            bindings,
            given,
            events,
            processes,
            actions,
            steps,
            stop,
            processes_left,
            unmet_triggers: _,
            kept: _,
        } = self;
        bindings.passed_env.clear();
        let mut texts: Vec<&mut String> = given.iter_mut().flat_map(|file| [&mut file.path, &mut file.text]).collect();
        texts.extend(actions.iter_mut().map(|action| &mut action.text).chain(processes_left));
        if let Some(Stop::Fault(Fault { message, .. }) | Stop::Skipped(message) | Stop::Error(message)) = stop {
            texts.push(message);
        }
        texts.into_iter().for_each(|text| mask_text(text, secrets));

        events.iter_mut().for_each(|observed| mask_event(observed, secrets));
        for (index, printed) in processes.iter_mut().enumerate() {
            let cursors = steps.iter_mut().filter_map(|step| step.printed.get_mut(index));
            let (mut in_stdout, mut in_stderr): (Vec<_>, Vec<_>) =
                cursors.map(|cursor| (&mut cursor.stdout, &mut cursor.stderr)).unzip();
            mask_bytes(&mut printed.stdout, &mut in_stdout, secrets);
            mask_bytes(&mut printed.stderr, &mut in_stderr, secrets);
        }
        for step in steps {
            if let Some(Screen { text, server_list, titles, clipboard, spans, links }) = &mut step.screen {
                mask_spans(spans, secrets);
                [text, titles, clipboard, links]
                    .into_iter()
                    .chain(server_list)
                    .for_each(|text| mask_text(text, secrets));
            }
            mask_files(&mut step.files_before, secrets);
            mask_files(&mut step.files_after, secrets);
        }
    }
}

fn mask_text(text: &mut String, secrets: &Secrets) {
    if let Cow::Owned(masked) = secrets.mask(text) {
        *text = masked;
    }
}

/// A change of colour within a secret breaks it in two, so the spans are given up if they hold one.
fn mask_spans(spans: &mut String, secrets: &Secrets) {
    mask_text(spans, secrets);
    if let Cow::Owned(masked) = secrets.mask(&spans.replace('\n', "")) {
        *spans = masked;
    }
}

fn mask_bytes(bytes: &mut Bytes, offsets: &mut [&mut usize], secrets: &Secrets) {
    if let Cow::Owned(masked) = secrets.mask_bytes(&bytes.0, offsets) {
        bytes.0 = masked;
    }
}

fn masked_path(path: &Path, secrets: &Secrets) -> PathBuf {
    secrets.mask(&path.to_string_lossy()).as_ref().into()
}

fn mask_files(files: &mut Files, secrets: &Secrets) {
    for content in files.named.values_mut().filter_map(|state| state.content.as_mut().ok()) {
        mask_bytes(content, &mut [], secrets);
    }
    for file in files.log.iter_mut().flatten() {
        file.path = masked_path(&file.path, secrets);
        mask_bytes(&mut file.content, &mut [], secrets);
    }
    let masked_search = |(text, found): (String, Result<Option<PathBuf>, String>)| {
        let found = found.map(|path| path.map(|path| masked_path(&path, secrets)));
        (secrets.mask(&text).into_owned(), found.map_err(|cause| secrets.mask(&cause).into_owned()))
    };
    files.searches = std::mem::take(&mut files.searches).into_iter().map(masked_search).collect();
    files.exposures = std::mem::take(&mut files.exposures).into_iter().map(masked_search).collect();
    if let Some(tree) = &mut files.tree {
        let masked_node = |(path, mut node): (PathBuf, Node)| {
            if let Node::Link { target } = &mut node {
                *target = masked_path(target, secrets);
            }
            (masked_path(&path, secrets), node)
        };
        tree.nodes = std::mem::take(&mut tree.nodes).into_iter().map(masked_node).collect();
    }
}

/// Field by field, since a value may happen to equal one of the mocks' own words, such as `stdio`. A field that
/// cannot hold anything but such a word is no secret, and stays.
fn mask_event(observed: &mut Observed, secrets: &Secrets) {
    let (kind, mut fields) = (observed.kind(), observed.fields().clone());
    let names: Vec<String> = fields.as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect();
    for name in names {
        let masked = masked_json(&fields[&name], secrets);
        if masked == fields[&name] {
            continue;
        }
        let original = std::mem::replace(&mut fields[&name], masked);
        match serde_json::from_value::<Event>(json!({ kind: fields })) {
            Ok(event) => {
                let entry = Entry { at_ms: observed.entry.at_ms, source: observed.entry.source.clone(), event };
                *observed = Observed::new(observed.index, Arc::new(entry));
            }
            Err(_) => fields[&name] = original,
        }
    }
}

fn masked_json(value: &Value, secrets: &Secrets) -> Value {
    let member = |(key, field): (&String, &Value)| match field {
        // A value that is too short to be told from other text is known here by its name.
        Value::String(_) if secrets.is_variable(key) => (key.clone(), Secrets::placeholder(key).into()),
        _ => (secrets.mask(key).into_owned(), masked_json(field, secrets)),
    };
    match value {
        Value::String(text) => secrets.mask(text).into(),
        Value::Array(items) => items.iter().map(|item| masked_json(item, secrets)).collect(),
        Value::Object(fields) => fields.iter().map(member).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}
