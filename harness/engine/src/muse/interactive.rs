//! The interactive session: line based, on a terminal or a pipe.

use std::collections::VecDeque;
use std::io::IsTerminal;

use serde_json::json;
use tokio::sync::mpsc;

use super::cli::SessionFlags;
use super::console::{note, say, show};
use super::environment::Environment;
use super::error::Error;
use super::host::Host;
use super::record::Record;
use super::servers::Servers;
use super::session::Session;
use super::settings::Settings;
use super::tools::{Answer, Approvals, Question};
use super::{trust, wording};
use crate::terminal::{Input, Interrupts};

/// Printed whenever the session waits for a line: at the top level, and after a question.
const PROMPT: &str = "muse> ";
const COMMANDS: &str = "/mcp, /clear, /new, /resume [ID] and /quit";
/// Folders in the home whose presence brings the one-time notice.
const FOREIGN_CONTEXT: [(&str, &str); 2] = [(".claude", "Claude Code"), (".codex", "Codex")];

pub async fn run(mut record: Record, flags: SessionFlags, environment: &Environment) -> Result<(), Error> {
    let settings = Settings::load(&environment.places)?;
    let (asker, questions) = mpsc::unbounded_channel();
    let on_terminal = std::io::stdin().is_terminal();
    let mut console = Console { input: Input::stdin(), on_terminal, typed_ahead: VecDeque::new(), questions };

    // Piped input was written without sight of the question, so it never decides trust.
    if on_terminal && !flags.trusts_this_run() && trust::stored(&environment.places)?.is_none() {
        say("Do you trust this workspace?");
        say(format!("Workspace: {}", trust::workspace(&environment.places.cwd).display()));
        match console.choose(&[("Trust and continue", true), ("Quit", false)]).await {
            Some(true) => trust::grant(environment)?,
            Some(false) | None => return Ok(()),
        }
    }
    let (trusted, mode) = (flags.trusts_this_run(), flags.approval());
    let host = &Host::start(environment, &settings, flags.provider, trusted)?;
    announce_foreign_context(&settings, environment);

    loop {
        say(format!("Session {}", record.id));
        let servers = Servers::start(host, &[], &record.id.to_string(), &environment.places.cwd);
        let session = Session { host, servers, approvals: Approvals::new(mode, Some(asker.clone())) };
        console.await_startup(&session).await;
        let Some(next) = console.converse(&session, record).await else { return Ok(()) };
        session.servers.connections.shutdown().await;
        record = next;
    }
}

fn announce_foreign_context(settings: &Settings, environment: &Environment) {
    if settings.members.tui.as_ref().and_then(|tui| tui.foreign_context_notice_shown) == Some(true) {
        return;
    }
    let found = FOREIGN_CONTEXT.iter().filter(|(folder, _)| environment.sandbox.home().join(folder).is_dir());
    let found: Vec<_> = found.map(|&(_, product)| product).collect();
    if !found.is_empty() {
        say(format!("Found {} context on this machine.", found.join(" and ")));
        if let Err(error) = Settings::save(environment, json!({ "tui": { "foreign_context_notice_shown": true } })) {
            note(format!("warning: the notice was not recorded: {error}"));
        }
    }
}

fn show_inventory(session: &Session) {
    wording::inventory(session.host.problem.as_deref(), session.servers.rows()).iter().for_each(say);
}

struct Console {
    input: Input,
    on_terminal: bool,
    typed_ahead: VecDeque<String>,
    questions: mpsc::UnboundedReceiver<Question>,
}

impl Console {
    async fn await_startup(&mut self, session: &Session<'_>) {
        if self.attend(session, session.servers.unavailable()).await.is_none() {
            session.servers.connections.interrupt();
        }
        match session.servers.unavailable().await.iter().filter(|(server, _)| !server.required).count() {
            0 => {}
            1 => say("1 optional MCP server is unavailable. Run /mcp for details."),
            count => say(format!("{count} optional MCP servers are unavailable. Run /mcp for details.")),
        }
    }

    /// Returns the session to switch to, or `None` to exit.
    async fn converse(&mut self, session: &Session<'_>, mut record: Record) -> Option<Record> {
        loop {
            show(PROMPT);
            let line = match self.typed_ahead.pop_front() {
                Some(line) => line,
                None => self.line().await?,
            };
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                ["/mcp"] => show_inventory(session),
                ["/clear" | "/new"] => return Some(Record::new(None)),
                ["/quit"] => return None,
                ["/resume", ref id @ ..] => {
                    let id = id.first().map(|id| id.parse()).transpose();
                    let id = id.map_err(|error| Error::Failed(format!("not a session id: {error}")));
                    match id.and_then(|id| Record::resume(id, session.host.environment)) {
                        Ok(resumed) => return Some(resumed),
                        Err(error) => say(error),
                    }
                }
                [word, ..] if word.starts_with('/') => say(format!("Unknown command `{line}`. There are {COMMANDS}.")),
                _ => match self.attend(session, session.turn(&mut record, &line)).await {
                    Some(Ok(answer)) => answer.lines().for_each(say),
                    Some(Err(failure)) => say(Error::from(failure)),
                    None => say("Interrupted."),
                },
            }
        }
    }

    /// Runs `work` to its end, or to Ctrl-C. Meanwhile it puts questions to the user, and on a terminal answers `/mcp`
    /// at once. A pipe is read strictly in order, so that a script's output does not depend on timing.
    async fn attend<T>(&mut self, session: &Session<'_>, work: impl Future<Output = T>) -> Option<T> {
        let mut interrupts = Interrupts::catch();
        let mut work = std::pin::pin!(work);
        let mut listening = self.on_terminal;
        loop {
            tokio::select! {
                biased;
                () = interrupts.next() => return None,
                done = &mut work => return Some(done),
                Some(question) = self.questions.recv() => tokio::select! {
                    () = interrupts.next() => return None,
                    () = self.ask(question) => {}
                },
                line = self.input.line(), if listening => match line {
                    Some(line) if line.trim() == "/mcp" => show_inventory(session),
                    Some(line) => self.typed_ahead.push_back(line),
                    None => listening = false,
                },
            }
        }
    }

    async fn ask(&self, Question { call, reply }: Question) {
        // Left over from a turn that was interrupted.
        if reply.is_closed() {
            return;
        }
        say(format!("Allow {} with {}?", call.name, call.arguments));
        let choices = [
            ("Allow once", Answer::AllowOnce),
            ("Allow for this session", Answer::AllowSession),
            ("Deny", Answer::Abort),
        ];
        let _ = reply.send(self.choose(&choices).await.unwrap_or(Answer::Abort));
    }

    /// Reads a fresh line: one typed ahead on a terminal is no answer. `None` at the end of input.
    async fn choose<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        loop {
            (1..).zip(choices).for_each(|(number, (label, _))| say(format!("  {number}  {label}")));
            show(PROMPT);
            let number = self.line().await?.trim().parse::<usize>().ok();
            if let Some(&(_, choice)) = number.and_then(|number| choices.get(number.checked_sub(1)?)) {
                return Some(choice);
            }
        }
    }

    async fn line(&self) -> Option<String> {
        let line = self.input.line().await;
        // Only a terminal's echo of Enter ends the prompt's line.
        if !self.on_terminal || line.is_none() {
            show("\n");
        }
        line
    }
}
