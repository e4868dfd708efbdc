//! Playing one case on one host.

mod player;
mod redact;
mod shell;
mod snapshot;
mod stage;
mod timeline;

use tokio_util::sync::CancellationToken;

use self::player::Player;
pub use self::shell::shell;
use self::stage::Stage;
use crate::check::Output;
use crate::error::Doing;
use crate::halt::Halt;
use crate::host::Host;
use crate::results::{Failure, GivenFile, Moment};
use crate::sandbox::{IdleWarden, isolation};
use crate::scenario::Case;

/// What holds for every case of a run.
#[derive(Clone, Default)]
pub struct Conditions {
    pub keep_sandboxes: bool,
    /// Record files and a timeline for cases that pass too.
    pub record_all: bool,
    /// Cases that run side by side get a network each, since a host may listen on a fixed port.
    pub separate_networks: bool,
    pub interrupted: CancellationToken,
}

/// What a thread keeps from one case to the next.
#[derive(Default)]
pub struct Desk {
    warden: Option<IdleWarden>,
    has_own_network: bool,
}

#[derive(Default)]
pub struct Played {
    /// Why it ended before its checks had decided it.
    pub halt: Option<Halt>,
    pub failures: Vec<Failure>,
    /// Present when all steps ran and one is pinned.
    pub snapshot: Option<String>,
    /// Of the last step that ran.
    pub output: Output,
    pub files: Vec<GivenFile>,
    pub timeline: Vec<Moment>,
    pub kept: Option<String>,
}

/// Blocks the thread. The case has a runtime of its own, so its mocks stall no other case and all end with it.
pub fn play(case: &Case, host: &Host, conditions: &Conditions, desk: &mut Desk) -> Played {
    let played = on_own_runtime(async {
        if conditions.separate_networks && !desk.has_own_network {
            isolation::enter_own_network().doing("set up the case's network")?;
            desk.has_own_network = true;
        }
        let mut stage = Stage::prepare(case, host)?;
        stage.scratch.keep = conditions.keep_sandboxes;
        Ok(Player::play(stage, conditions, &mut desk.warden).await)
    });
    played.unwrap_or_else(|halt| Played { halt: Some(halt), ..Played::default() })
}

fn on_own_runtime<T>(work: impl Future<Output = Result<T, Halt>>) -> Result<T, Halt> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start a runtime")?.block_on(work)
}
