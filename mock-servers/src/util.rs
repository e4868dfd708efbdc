//! Small helpers that the whole crate shares.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde_json::Value;

/// The largest message that a mock reads or generates, in bytes.
pub const MAX_MESSAGE: usize = 64 << 20;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Enough of some bytes to recognise them by.
pub fn excerpt(bytes: &[u8]) -> String {
    let (kept, rest) = bytes.split_at(bytes.len().min(4096));
    format!("{}{}", String::from_utf8_lossy(kept), if rest.is_empty() { "" } else { "…" })
}

pub fn ensure(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

/// An object of the members that have a value.
pub fn object<const N: usize>(members: [(&str, Option<Value>); N]) -> Value {
    members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// The length of a value's JSON text, without building that text.
pub fn json_length(value: &(impl Serialize + ?Sized)) -> usize {
    let mut length = ByteCount(0);
    serde_json::to_writer(&mut length, value).expect("events and strings serialize");
    length.0
}

struct ByteCount(usize);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
