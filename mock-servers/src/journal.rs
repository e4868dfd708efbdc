//! The record of one scenario, and the barriers that its mocks share.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::event::Event;
use crate::grants::Grants;
use crate::util::{excerpt, json_length, lock};

const MAX_ENTRIES: usize = 50_000;
const MAX_BYTES: usize = 128 << 20;

/// One event, with its time and origin.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// Milliseconds since the journal was made.
    pub at_ms: u64,
    /// A mock's name, `model` or `browser`.
    pub source: String,
    pub event: Event,
}

/// An ordered record of events. Clones share it.
#[derive(Clone, Debug)]
pub struct Journal(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    started: Instant,
    log: Mutex<Log>,
    length: watch::Sender<usize>,
    released: watch::Sender<BTreeSet<String>>,
    /// The mock and name of each tool that has no description to carry a marker.
    unmarked: Mutex<BTreeSet<(String, String)>>,
    /// Shared, so that one mock can be the authorization server of another.
    grants: Mutex<Grants>,
}

#[derive(Debug, Default)]
struct Log {
    entries: Vec<Arc<Entry>>,
    bytes: usize,
    overflowed: bool,
}

impl Default for Journal {
    fn default() -> Self {
        Self::new()
    }
}

impl Journal {
    pub fn new() -> Self {
        Self(Arc::new(Inner {
            started: Instant::now(),
            log: Mutex::default(),
            length: watch::Sender::default(),
            released: watch::Sender::default(),
            unmarked: Mutex::default(),
            grants: Mutex::default(),
        }))
    }

    /// Appends an event, unless the journal is full.
    pub fn record(&self, source: &str, event: Event) {
        let size = json_length(&event);
        let mut log = lock(&self.0.log);
        log.bytes = log.bytes.saturating_add(size);
        log.overflowed |= log.bytes > MAX_BYTES || log.entries.len() >= MAX_ENTRIES;
        if !log.overflowed {
            log.entries.push(Arc::new(Entry { at_ms: self.elapsed_ms(), source: source.to_owned(), event }));
        }
        self.0.length.send_replace(log.entries.len());
    }

    pub fn len(&self) -> usize {
        *self.0.length.borrow()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn entries(&self) -> Vec<Arc<Entry>> {
        self.entries_from(0)
    }

    /// The entries after the first `start`.
    pub fn entries_from(&self, start: usize) -> Vec<Arc<Entry>> {
        lock(&self.0.log).entries.get(start..).unwrap_or_default().to_vec()
    }

    /// Whether events were lost because the journal held 50,000 entries or 128 MiB of JSON.
    pub fn overflowed(&self) -> bool {
        lock(&self.0.log).overflowed
    }

    /// Follows the number of entries.
    pub fn subscribe(&self) -> watch::Receiver<usize> {
        self.0.length.subscribe()
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.0.started.elapsed().as_millis() as u64
    }

    /// Opens a barrier for good.
    pub fn release(&self, barrier: &str) {
        self.0.released.send_if_modified(|released| released.insert(barrier.to_owned()));
    }

    /// Waits until a barrier is open.
    pub async fn released(&self, barrier: &str) {
        // The sender lives as long as `self`, so the wait cannot fail.
        let _ = self.0.released.subscribe().wait_for(|released| released.contains(barrier)).await;
    }

    pub(crate) fn grants(&self) -> MutexGuard<'_, Grants> {
        lock(&self.0.grants)
    }

    pub(crate) fn note_unmarked(&self, mock: &str, tool: &str) {
        lock(&self.0.unmarked).insert((mock.to_owned(), tool.to_owned()));
    }

    pub(crate) fn unmarked(&self) -> BTreeSet<(String, String)> {
        lock(&self.0.unmarked).clone()
    }
}

/// Writes to a journal under the name of one source.
#[derive(Clone)]
pub struct Recorder {
    journal: Journal,
    source: Arc<str>,
}

impl Recorder {
    pub fn new(journal: &Journal, source: &str) -> Self {
        Self { journal: journal.clone(), source: source.into() }
    }

    pub fn record(&self, event: Event) {
        self.journal.record(&self.source, event);
    }

    pub fn malformed(&self, problem: String, text: &[u8]) {
        self.record(Event::Malformed { problem, text: excerpt(text) });
    }
}
