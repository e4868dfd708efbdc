//! `hostcheck record` and `hostcheck replay`

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args};
use hostcheck_runner::Bundle;
use hostcheck_runner::error::Result;
use hostcheck_runner::record::{self, RecordOptions, Recorded, Target};
use hostcheck_runner::replay::{self, ReplayOptions};
use hostcheck_runner::report::terminal::foreign;
use hostcheck_runner::results::Exit;

use crate::console::{note, say};
use crate::progress::Progress;
use crate::report::{OutputArgs, conclude_run};
use crate::run::{DEFAULT_HOSTS, invoked_as};

#[derive(Args)]
#[command(group = ArgGroup::new("server").required(true).args(["url", "command"]), after_help = r#"Examples:
  hostcheck record --out files.toml -- node files-server.js
  hostcheck record --out docs.toml --url https://example.com/mcp --call 'search={"query":"tls"}'"#)]
pub struct RecordArgs {
    /// The mock script to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// A server on streamable HTTP
    #[arg(long)]
    url: Option<String>,
    /// Send this header (repeatable)
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// Really call this tool, and record its answer (repeatable)
    #[arg(long, value_name = "TOOL[=JSON]")]
    call: Vec<String>,
    /// The value of this variable, header or query parameter is no secret (repeatable)
    #[arg(long, value_name = "NAME")]
    public: Vec<String>,
    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// A server on stdio
    #[arg(last = true)]
    command: Vec<String>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  hostcheck replay files.toml --host codex --host gemini --save scenarios")]
pub struct ReplayArgs {
    /// A mock script, such as `hostcheck record` writes
    script: PathBuf,
    /// A bundled host or an adapter file
    #[arg(long, value_name = "NAME|FILE", default_values = DEFAULT_HOSTS)]
    host: Vec<String>,
    /// The host's executable
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// Keep the test in this folder of scenarios
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    #[command(flatten)]
    outputs: OutputArgs,
}

pub fn record(mut args: RecordArgs) -> Result<Exit> {
    let target = match &args.url {
        Some(url) => Target::http(url, &args.header)?,
        None => Target::Stdio { program: args.command.remove(0), args: args.command },
    };
    let calls = args.call.iter().map(|call| call.parse()).collect::<Result<_>>()?;
    let timeout = Duration::from_secs(args.timeout.into());
    let options = RecordOptions { out: args.out, target, calls, public: args.public, timeout };
    let Recorded { tools, resources, prompts, withheld } = record::record(&options)?;
    if !withheld.is_empty() {
        note(&format!("REDACTED stands for the values of {}; --public NAME keeps one", withheld.join(", ")));
    }
    let (file, calls) = (options.out.display(), options.calls.len());
    note(&format!("wrote {file} (tools: {tools}, resources: {resources}, prompts: {prompts}, calls: {calls})"));
    note(&format!("try it on a host with `hostcheck replay {file} --host NAME`"));
    Ok(Exit::AsExpected)
}

pub fn replay(args: ReplayArgs, bundle: &Bundle) -> Result<Exit> {
    let outputs = args.outputs.outputs();
    let files = [&args.script].into_iter().chain(&args.bin).map(PathBuf::as_path);
    outputs.check(&Vec::from_iter(args.host.iter().map(Path::new).chain(files)))?;
    let ReplayArgs { script, host: hosts, bin, save, .. } = args;
    let options = ReplayOptions { script, hosts, bin, save, invoked_as: invoked_as(None, bundle) };
    let replayed = replay::replay(options, bundle, &mut Progress::default())?;
    say("");
    replayed.report.iter().for_each(|line| say(foreign(&line.replace('\n', "\\n"))));
    replayed.saved.inspect(|file| note(&format!("the test is saved as {}", file.display())));
    conclude_run(&replayed.results, &outputs, None)
}
