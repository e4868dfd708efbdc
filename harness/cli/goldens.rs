//! `hostcheck review` and `hostcheck accept`

use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::error::Result;
use hostcheck_runner::golden::{Goldens, Pending};
use hostcheck_runner::report::terminal::{foreign, text_diff};
use hostcheck_runner::results::Exit;
use hostcheck_runner::{Bundle, Filter};

use crate::console::{BOLD, complain, note, say};

#[derive(Args)]
#[command(after_help = "Examples:\n  hostcheck review\n  hostcheck accept engine-muse/muse/inventory/")]
pub struct PendingArgs {
    /// Prefixes or globs over scenario ids, with or without `HOST/` before them
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// The folder of goldens [default: ./golden]
    #[arg(long, value_name = "DIR")]
    golden: Option<PathBuf>,
}

/// The pending goldens that can be read, and the exit code for those that cannot.
fn pending(args: &PendingArgs, bundle: &Bundle) -> Result<(Vec<Pending>, Exit)> {
    let filters: Vec<Filter> = args.filters.iter().map(|text| Filter::new(text)).collect();
    let found = Goldens::new(args.golden.as_deref(), bundle).pending(&filters)?;
    if found.is_empty() {
        say("No golden is pending.");
    }
    let mut exit = Exit::AsExpected;
    let readable = found.into_iter().filter_map(|golden| or_complain(golden, &mut exit)).collect();
    if exit != Exit::AsExpected {
        note("mend or delete those files; the other goldens are not affected");
    }
    Ok((readable, exit))
}

/// Trouble with one golden is told and raises the exit code, but does not stop the others.
fn or_complain<T>(outcome: Result<T>, exit: &mut Exit) -> Option<T> {
    outcome.inspect_err(complain).map_err(|error| *exit = error.exit().max(*exit)).ok()
}

pub fn accept(args: &PendingArgs, bundle: &Bundle) -> Result<Exit> {
    let (pending, mut exit) = pending(args, bundle)?;
    for golden in pending {
        if or_complain(golden.accept(), &mut exit).is_some() {
            say(format_args!("accepted {}", foreign(&golden.name)));
        }
    }
    Ok(exit)
}

pub fn review(args: &PendingArgs, bundle: &Bundle) -> Result<Exit> {
    let (pending, mut exit) = pending(args, bundle)?;
    let mut answers = std::io::stdin().lines().map_while(std::io::Result::ok);
    let (mut accepted, mut rejected) = (0, 0);
    'goldens: for (index, golden) in pending.iter().enumerate() {
        let kind = if golden.old.is_some() { "changed" } else { "new" };
        say(format_args!("\n{BOLD}{}/{} {} ({kind}){BOLD:#}", index + 1, pending.len(), foreign(&golden.name)));
        say(text_diff(golden.old.as_deref().unwrap_or_default(), &golden.new).trim_end());
        loop {
            say("[a]ccept, [r]eject, [s]kip or [q]uit?");
            match answers.next().as_deref().map(str::trim) {
                Some("a" | "accept") => accepted += or_complain(golden.accept(), &mut exit).map_or(0, |()| 1),
                Some("r" | "reject") => rejected += or_complain(golden.reject(), &mut exit).map_or(0, |()| 1),
                Some("s" | "skip") => {}
                Some("q" | "quit") | None => break 'goldens,
                Some(_) => continue,
            }
            break;
        }
    }
    if !pending.is_empty() {
        say(format_args!(
            "{accepted} accepted, {rejected} rejected, {} still pending",
            pending.len() - accepted - rejected
        ));
    }
    Ok(exit)
}
