//! Stage 2: a case and a host's adapter become files and command lines, or all the reasons why they cannot.
//!
//! Nothing here touches the system. The sandbox's path and the ports arrive as [`Bindings`].

mod action;
mod bindings;
mod build;
mod commands;
mod config;
mod host;
mod interfaces;
mod resolver;
mod resources;
mod sessions;
mod skip;

pub use self::action::{AcpStart, Action, Dialogue, Exchange, Launch, Plan, PlannedStep, Readiness, StepPrompt};
pub use self::bindings::{Bindings, PortUse};
pub use self::build::{NoPlan, goal, https_mocks, observations, plan, ports_needed, reasons_to_skip};
pub use self::host::HostProfile;
pub use self::interfaces::lists_servers;
pub use self::resolver::Resolver;
pub use self::skip::{SkipReason, in_words, untested};
