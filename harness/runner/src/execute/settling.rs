//! Telling that a host has settled: it shows nothing new, the mocks hear nothing, and it does not want a core.
//!
//! Only time in which the host is idle counts, so a busy machine makes a wait longer and never ends it early.

use std::time::Duration;

use tokio::time::Instant;

pub const SAMPLE_INTERVAL: Duration = Duration::from_millis(25);

/// All that can change while a host works.
#[derive(Default, PartialEq)]
pub struct Activity {
    /// Its screen, or else how much it has printed.
    pub shown: String,
    pub events: usize,
}

#[derive(Default)]
pub struct Settling {
    seen: Activity,
    /// The first row that differed at the last change of what is shown.
    pub moving_row: Option<String>,
    last_sample: Option<Instant>,
    /// How long the host has been idle since anything changed.
    pub quiet: Duration,
    /// How long it has been idle in all.
    pub idle: Duration,
}

impl Settling {
    /// The host has been given something to do.
    pub fn restart(&mut self) {
        self.quiet = Duration::ZERO;
    }

    pub fn look(&mut self, activity: Activity, is_busy: impl FnOnce() -> bool) {
        if activity != self.seen {
            let is_new = |row: &&str| !self.seen.shown.lines().any(|earlier| earlier == *row);
            self.moving_row = activity.shown.lines().find(is_new).map(|row| row.trim().to_owned());
            self.seen = activity;
            self.restart();
        }
        if self.last_sample.is_none_or(|last| last.elapsed() >= SAMPLE_INTERVAL) {
            self.last_sample = Some(Instant::now());
            self.count(is_busy());
        }
    }

    /// An interface that redraws on a timer is busy now and then, so a busy sample sets back and does not restart.
    fn count(&mut self, is_busy: bool) {
        if is_busy {
            self.quiet = self.quiet.saturating_sub(SAMPLE_INTERVAL / 2);
        } else {
            self.quiet += SAMPLE_INTERVAL;
            self.idle += SAMPLE_INTERVAL;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quiet_after(busy_of_ten: usize) -> Duration {
        let mut settling = Settling::default();
        (0..100).for_each(|sample| settling.count(sample % 10 < busy_of_ten));
        settling.quiet
    }

    #[test]
    fn a_host_that_mostly_works_never_settles_and_one_that_mostly_rests_does() {
        assert!(quiet_after(8) <= 2 * SAMPLE_INTERVAL);
        assert!(quiet_after(2) >= Duration::from_secs(1));
    }

    #[test]
    fn anything_new_restarts_the_count() {
        let mut settling = Settling::default();
        settling.count(false);
        settling.look(Activity { events: 1, ..Activity::default() }, || true);
        assert_eq!((settling.quiet, settling.idle), (Duration::ZERO, SAMPLE_INTERVAL));
    }
}
