//! What can spoil a case through no fault of its host.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use super::workspace::Workspace;
use crate::os;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Disturbance {
    #[error("the runner was paused while the case ran, so its mocks did not answer")]
    Paused,
    #[error("the system ran out of memory or processes while the case ran")]
    Refused,
    #[error("the limit on processes leaves too few for this case; see `ulimit -u`")]
    FewProcesses,
    #[error("the runner ran out of file descriptors; see `ulimit -n`")]
    NoDescriptors,
    #[error("the disk that holds the sandboxes is full; set TMPDIR to another")]
    DiskFull,
}

/// The state of the system when a case began.
pub struct Mark {
    pauses: u64,
    refusals: u64,
}

impl Mark {
    pub fn now(workspace: &Workspace) -> Self {
        Self { pauses: workspace.pauses.pauses(), refusals: os::backend().refusals() }
    }

    /// Must be asked while the case still holds its files and descriptors.
    pub fn disturbance_since(&self, workspace: &Workspace) -> Option<Disturbance> {
        let now = Self::now(workspace);
        let signs = [
            (now.pauses != self.pauses, Disturbance::Paused),
            (os::is_out_of_descriptors(), Disturbance::NoDescriptors),
            (now.refusals != self.refusals, Disturbance::Refused),
            (os::is_disk_full(workspace.inner_folder()), Disturbance::DiskFull),
        ];
        signs.into_iter().find_map(|(is_there, disturbance)| is_there.then_some(disturbance))
    }
}

thread_local! {
    /// While this thread is watched, the panics that it has had.
    static PANICS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// Fails if this thread panics during the work, even in a task whose panic the runtime swallows. A mock that has
/// panicked answers no more, which must not count against the host.
pub fn without_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            // Only its place is kept, since its message may quote a secret.
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            if PANICS.with_borrow_mut(|panics| panics.as_mut().map(|panics| panics.push(place))).is_none() {
                usual(panic);
            }
        }));
    });
    let outer = PANICS.replace(Some(Vec::new()));
    let done = catch_unwind(AssertUnwindSafe(work));
    match (done, PANICS.replace(outer).unwrap_or_default().first()) {
        (Ok(value), None) => Ok(value),
        (_, place) => {
            Err(format!("hostcheck itself failed, with a panic at {}", place.map_or("an unknown place", |it| it)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::without_panic;

    #[test]
    fn a_panic_in_a_task_is_an_error_although_the_work_goes_on() {
        let with_task = |panics: bool| {
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            without_panic(|| runtime.block_on(async { tokio::spawn(async move { assert!(!panics) }).await.is_ok() }))
        };
        assert!(with_task(true).unwrap_err().contains("disturbance.rs"));
        assert_eq!(with_task(false), Ok(true));
        assert!(without_panic(|| panic!("outside any task")).is_err());
    }
}
