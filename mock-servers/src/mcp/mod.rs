//! The MCP server that every transport shares.
//!
//! A transport opens a `Connection` and feeds it bytes. Each message becomes an `Exchange`, which carries out the
//! actions of the rules that match, and queues its output for the transport to write.

pub mod answer;
pub mod barriers;
pub mod connection;
pub mod encoding;
pub mod exchange;
pub mod message;
pub mod output;
pub mod rules;
pub mod server;
pub mod session;
pub mod session_table;
pub mod task;
