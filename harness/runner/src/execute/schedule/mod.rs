//! Running cases side by side, paced by what their hosts are measured to use.

mod policy;
mod pool;

pub use self::policy::{Attempt, Job, Next};
pub use self::pool::{Retry, SharedAttempt, run_all};
