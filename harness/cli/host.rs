//! `hostcheck host` and `hostcheck shell`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use hostcheck_runner::error::{Error, Result};
use hostcheck_runner::report::terminal::foreign;
use hostcheck_runner::results::{Exit, GivenFile, Moment};
use hostcheck_runner::run::{self, CheckupEvent, Found, Options, Surveyed};
use hostcheck_runner::{Bundle, Selection, abridged, check_name, open_bundled_adapter};

use crate::console::{BAD, BOLD, CAUTION, GOOD, note, say};
use crate::run::DEFAULT_HOSTS;

const TEMPLATE: &str = include_str!("adapter-template.toml");

#[derive(Subcommand)]
pub enum HostCommand {
    /// Install a real host from npm or PyPI into your cache
    Install(crate::install::InstallArgs),
    /// Write a commented adapter to NAME.toml
    #[command(after_help = "Example:\n  hostcheck host new acme")]
    New {
        #[arg(default_value = "my-host")]
        name: String,
    },
    /// Print a bundled host's adapter, as an example
    #[command(after_help = "Example:\n  hostcheck host show gemini")]
    Show { name: String },
    /// Try every key of an adapter, and say what to change where one has no effect
    #[command(after_help = "Example:\n  hostcheck host check acme.toml --bin ./target/debug/acme")]
    Check {
        #[arg(value_name = "NAME|FILE")]
        host: String,
        #[command(flatten)]
        common: HostArgs,
    },
    /// Measure what a host can do: its revisions, transports and optional capabilities
    #[command(
        after_help = "Examples:\n  hostcheck host probe acme.toml\n  hostcheck host probe acme.toml mcp.roots --why"
    )]
    Probe {
        #[arg(value_name = "NAME|FILE")]
        host: String,
        /// Prefixes or globs over the ids of capabilities and probes
        #[arg(value_name = "FILTER")]
        filters: Vec<String>,
        /// Show what happened in each probe that did not find its capability
        #[arg(long)]
        why: bool,
        #[command(flatten)]
        common: HostArgs,
    },
}

#[derive(Args)]
pub struct HostArgs {
    /// The host's executable
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// Your own scenarios and rules, beside the bundled ones
    #[arg(long, value_name = "DIR")]
    scenarios: Vec<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  hostcheck shell portable/tools/last-page --host acme.toml")]
pub struct ShellArgs {
    /// A case's id
    scenario: String,
    /// A bundled host or an adapter file [default: the engine of the scenario's dialect]
    #[arg(long, value_name = "NAME|FILE")]
    host: Option<String>,
    #[command(flatten)]
    common: HostArgs,
}

pub fn run(command: HostCommand, bundle: &Bundle) -> Result<Exit> {
    match command {
        HostCommand::Install(args) => crate::install::run(&args, bundle),
        HostCommand::New { name } => new(&name),
        HostCommand::Show { name } => {
            say(open_bundled_adapter(&name, &bundle.hosts)?.text.trim_end());
            Ok(Exit::AsExpected)
        }
        HostCommand::Check { host, common } => check(&host, &common, bundle),
        HostCommand::Probe { host, filters, why, common } => {
            let surveyed = run::survey(bundle, &host, common.bin.as_deref(), &common.scenarios, &filters)?;
            Ok(surveyed.iter().map(|it| show_capability(it, why)).fold(Exit::AsExpected, Exit::max))
        }
    }
}

fn new(name: &str) -> Result<Exit> {
    let path = PathBuf::from(format!("{}.toml", name.strip_suffix(".toml").unwrap_or(name)));
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    check_name(&stem).map_err(Error::Input)?;
    let written = std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(TEMPLATE.replace("acme", &stem).as_bytes()));
    written.map_err(|cause| Error::input_at(&path, cause))?;
    say(format_args!("Wrote {0}. Fill it in, then try it with `hostcheck host check {0}`.", path.display()));
    Ok(Exit::AsExpected)
}

fn check(given_as: &str, args: &HostArgs, bundle: &Bundle) -> Result<Exit> {
    let exit = run::check_adapter(bundle, given_as, args.bin.as_deref(), &args.scenarios, &mut show)?;
    if exit == Exit::AsExpected {
        say(format_args!("\nThe adapter works. Next: hostcheck run --host {given_as} --html report.html"));
    }
    Ok(exit)
}

fn show(event: CheckupEvent<'_>) {
    match event {
        CheckupEvent::Note(text) => note(text),
        CheckupEvent::Found { name, version, program } => {
            say(foreign(&format!("{name} {version} ({})", program.display())))
        }
        CheckupEvent::KeysWithoutEffect(keys) => say(format_args!(
            "\n{BAD}No effect:{BAD:#} {}\nA run will blame the host for these keys. That is right if they are as its \
             manual gives them. Otherwise mend or remove them.",
            foreign(&keys.join(", "))
        )),
        CheckupEvent::Works(name) => say(format_args!("{GOOD}  ok{GOOD:#}  {name}")),
        CheckupEvent::Skipped { name, reason } => say(format_args!("{CAUTION}skip{CAUTION:#}  {name}: {reason}")),
        CheckupEvent::Fails { name, cause, advice, files, timeline } => {
            say(format_args!("{BAD}FAIL{BAD:#}  {name}\n\n{}", foreign(cause)));
            show_evidence(files, timeline);
            say(format_args!("\n{BOLD}What to change{BOLD:#}\n{advice}\n"));
        }
    }
}

/// Returns the exit code that it calls for.
fn show_capability(Surveyed { capability, meaning, is_declared, found, timeline }: &Surveyed, why: bool) -> Exit {
    let (style, answer, cause, exit) = match found {
        Found::Yes => (GOOD, "yes", None, Exit::AsExpected),
        Found::No(cause) if *is_declared => (BAD, "NO, though declared", Some(cause), Exit::Unexpected),
        Found::No(cause) => (CAUTION, "no", Some(cause).filter(|_| why), Exit::AsExpected),
        Found::NotMeasured(cause) => (CAUTION, "?", Some(cause), Exit::AsExpected),
        Found::Error(cause) => (BAD, "ERROR", Some(cause), Exit::HarnessFault),
    };
    say(format_args!("{style}{answer:>3}{style:#}  {}", foreign(&format!("{capability}: {meaning}"))));
    cause.iter().flat_map(|cause| cause.lines()).for_each(|line| say(format_args!("       {}", foreign(line))));
    if why && cause.is_some() {
        show_evidence(&[], timeline);
    }
    exit
}

fn show_evidence(files: &[GivenFile], timeline: &[Moment]) {
    for file in files {
        say(format_args!("\n{BOLD}{}{BOLD:#}\n{}", foreign(&file.path), foreign(file.text.trim_end())));
    }
    if !timeline.is_empty() {
        say(format_args!("\n{BOLD}What happened{BOLD:#}"));
    }
    for moment in timeline {
        let text = abridged(moment.text.trim_end(), if moment.party == "host" { 2000 } else { 400 });
        say(foreign(&format!("{:>6} ms  {} {}: {text}", moment.at_ms, moment.party, moment.kind)));
    }
}

pub fn shell(args: &ShellArgs, bundle: &Bundle) -> Result<Exit> {
    let options = Options {
        selection: Selection { filters: vec![args.scenario.clone()], ..Selection::default() },
        bin: args.common.bin.clone(),
        scenarios: args.common.scenarios.clone(),
        ..Options::default()
    };
    let candidates = args.host.clone().map_or(DEFAULT_HOSTS.map(str::to_owned).into(), |host| vec![host]);
    run::shell(bundle, &options, &candidates, note, &mut anstream::stdout())?;
    Ok(Exit::AsExpected)
}
