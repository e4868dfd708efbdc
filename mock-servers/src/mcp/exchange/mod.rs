//! An exchange: the actions for one message or trigger, and carrying them out.

mod host_tasks;
mod plan;
mod run;
mod server_messages;
mod write;

pub use plan::Exchange;
