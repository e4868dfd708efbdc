//! The signals with which hosts stop a server.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::Event;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
#[serde(rename_all = "UPPERCASE")]
#[schemars(rename = "MockSignal")]
pub enum Signal {
    Term,
    Int,
    Hup,
}

impl Signal {
    pub const ALL: [Self; 3] = [Self::Term, Self::Int, Self::Hup];

    pub fn number(self) -> i32 {
        match self {
            Self::Term => libc::SIGTERM,
            Self::Int => libc::SIGINT,
            Self::Hup => libc::SIGHUP,
        }
    }

    pub fn event(self, instance: u32) -> Event {
        Event::Signal { instance, name: self.to_string() }
    }

    /// Whether this process now ignores the signal, as it does `HUP` under `nohup`.
    #[expect(unsafe_code, reason = "no safe interface reads a signal's disposition")]
    pub fn is_ignored(self) -> bool {
        // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only writes the current one to it.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(self.number(), std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
        }
    }
}
