//! Tests of the command line, run against the built binary.

mod adapters;
mod bad_input;
mod baselines;
mod corpus;
mod docs;
mod explain;
mod goldens;
mod repeatability;
mod reports;
mod running;
mod stdio;
mod support;
mod unruly_hosts;
