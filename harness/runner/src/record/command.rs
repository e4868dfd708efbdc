//! A whole recording, from checking the output to writing it.

use std::fs::File;
use std::path::Path;

use hostcheck_mocks::Script;

use super::client::{Client, Failure};
use super::options::{RecordOptions, Target};
use super::script::{self, FIRST_LINE};
use super::secrets::Masker;
use super::server::{self, Answers, UnknownTool};
use crate::child::text_of;
use crate::disk::{MIB, Output, check_outputs, write_atomically};
use crate::error::{Doing, Error, Result};
use crate::os::watch_for_interrupt;
use crate::parse::source::{MAX_SOURCE_BYTES, Source};
use crate::text::abridged;

const MAX_SHOWN_BYTES: usize = 2000;

pub struct Recorded {
    pub tools: usize,
    pub resources: usize,
    pub prompts: usize,
    /// The names of the secrets that turned up and were left out.
    pub withheld: Vec<String>,
}

pub fn record(options: &RecordOptions) -> Result<Recorded> {
    check(options)?;
    let masker = Masker::new(&options.target, &options.public);
    let answers = ask_server(options, &masker)?;
    let text = script::write(&answers, &masker).doing("write the answers as a script")?;
    if text.len() as u64 > MAX_SOURCE_BYTES {
        return Err(Error::Harness(format!("the recording exceeds the {} MiB of a script", MAX_SOURCE_BYTES / MIB)));
    }
    let source = Source { name: options.out.display().to_string(), text };
    source.parse::<Script>().doing("write the answers as a script")?;
    write_atomically(&options.out, |out| out.write_all(source.text.as_bytes()))?;
    let Answers { tools, resources, prompts, .. } = answers;
    Ok(Recorded { tools: tools.len(), resources: resources.len(), prompts: prompts.len(), withheld: masker.found() })
}

fn check(options: &RecordOptions) -> Result<()> {
    let calls = &options.calls;
    if let Some((_, call)) = calls.iter().enumerate().find(|(at, call)| calls[..*at].contains(call)) {
        return Err(Error::Input(format!("--call {} is given twice with the same arguments", call.tool)));
    }
    let mut inputs: Vec<&Path> = Vec::new();
    if let Target::Stdio { program, args } = &options.target {
        which::which(program).map_err(|_| Error::Input(format!("{program}: no such executable")))?;
        inputs.extend([program].into_iter().chain(args).map(Path::new));
    }
    let is_same_kind = |head: &str| head.starts_with(FIRST_LINE);
    check_outputs(&[Output { option: "--out", path: &options.out, is_same_kind }], &inputs)
}

fn ask_server(options: &RecordOptions, masker: &Masker) -> Result<Answers> {
    let interrupted = watch_for_interrupt()?;
    // Kept from the terminal, since a server may log its secrets.
    let stderr = tempfile::tempfile().doing("make a temporary file")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start a runtime")?;
    let outcome = runtime.block_on(interrupted.run_until_cancelled(converse(options, &stderr)));
    runtime.shutdown_background();
    outcome.ok_or_else(|| Error::Harness("interrupted".to_owned()))?.map_err(|failure| {
        let shown = |text: &str| abridged(&masker.text(text.trim()), MAX_SHOWN_BYTES);
        let cause = shown(&failure.to_string());
        match shown(&text_of(stderr).unwrap_or_default()) {
            _ if failure.is::<UnknownTool>() => Error::Input(cause),
            log if log.is_empty() => Error::Harness(format!("could not record the server: {cause}")),
            log => Error::Harness(format!("could not record the server: {cause}\nIt wrote:\n{log}")),
        }
    })
}

async fn converse(options: &RecordOptions, stderr: &File) -> Result<Answers, Failure> {
    let client = Client::connect(&options.target, stderr, options.timeout).await?;
    let answers = server::ask(&client, &options.calls).await;
    client.close().await;
    answers
}
