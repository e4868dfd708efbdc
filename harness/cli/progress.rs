//! Showing a run as it goes.

use std::io::IsTerminal;

use hostcheck_runner::report::terminal::{case_line, foreign};
use hostcheck_runner::results::{CaseResult, Exit};
use hostcheck_runner::run::Observer;
use indicatif::{ProgressBar, ProgressStyle};

use crate::console::{self, say};

/// A bar and the unexpected cases on a terminal; a line for every case elsewhere.
#[derive(Default)]
pub struct Progress(Option<ProgressBar>);

impl Observer for Progress {
    fn note(&mut self, text: &str) {
        console::note(text);
    }

    fn begin(&mut self, cases: usize) {
        if std::io::stdout().is_terminal() && std::io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
            self.0 = style.ok().map(|style| ProgressBar::new(cases as u64).with_style(style));
            self.0.iter().for_each(|bar| bar.enable_steady_tick(std::time::Duration::from_millis(500)));
        }
    }

    fn finished(&mut self, result: &CaseResult) {
        let print = || {
            say(case_line(result));
            result.kept.iter().for_each(|sandbox| say(format_args!("    kept {}", foreign(sandbox))));
        };
        let Some(bar) = &self.0 else { return print() };
        bar.set_message(foreign(&result.scenario));
        bar.inc(1);
        if result.exit() != Exit::AsExpected || result.kept.is_some() || bar.length() <= Some(40) {
            bar.suspend(print);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
