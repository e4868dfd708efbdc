//! Exit codes.

/// How a command ends. The numbers are part of the public contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    AsExpected = 0,
    Unexpected = 1,
    BadInput = 2,
    HarnessFault = 3,
}
