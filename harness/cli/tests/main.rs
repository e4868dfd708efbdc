//! Tests of the command line, run against the built binary.

mod adapters;
mod bad_input;
mod baseline_updates;
mod baselines;
mod corpus;
mod docs;
mod goldens;
mod mock;
mod outputs;
mod repeatability;
mod reports;
mod running;
mod stdio;
mod support;
mod unruly_hosts;
