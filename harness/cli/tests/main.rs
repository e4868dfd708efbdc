//! Tests of the command line, run against the built binary.

mod adapters;
mod bad_input;
mod baseline_updates;
mod baselines;
mod corpus;
mod docs;
mod evidence;
mod explain;
mod goldens;
mod leaks;
mod machine;
mod mock;
mod modules;
mod names;
mod outputs;
mod repeatability;
mod reports;
mod running;
mod selection;
mod stdio;
mod support;
mod unruly_hosts;
mod versions;
