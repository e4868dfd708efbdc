//! Time limits on work that can fail.

use std::time::Duration;

use tokio::time::timeout;

use crate::failure::Failure;

pub(super) async fn within<T>(budget: Duration, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    timeout(budget, work).await.unwrap_or(Err(Failure::TimedOut(budget)))
}
