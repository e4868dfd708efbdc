//! Scenario files: their shape, their variants, and what makes one valid.

mod case;
mod control;
mod file;
mod fingerprint;
mod load;
mod names;
mod request;
mod server;
mod step;
mod validate;
mod variants;
mod written;

pub use self::case::{Case, Era, MockScript, Os, Setup};
pub use self::control::uncontrolled_absences;
pub use self::file::{Content, FileEntry};
pub use self::load::{Context, load};
pub use self::request::{Choice, Request};
pub use self::server::{ScopeChanges, ServerEntry};
pub use self::step::{
    Browse, Capture, HostCommand, Intent, LaunchOptions, Observation, Opening, Signal, Step, start_of_addressed,
};
pub use self::written::{ScenarioFile, StepsFile};
