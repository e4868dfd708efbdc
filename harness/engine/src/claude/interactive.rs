//! The interactive session: one line in, the answer out, and a fixed prompt whenever it is ready.

use super::cli::Turns;
use super::console::{print_lines, print_prompt, warn};
use super::error::Error;
use super::host::Host;
use super::permissions::Approver;
use super::session::Session;
use crate::terminal::{Input, Interrupts};
use crate::turn::call_notices;

const PROMPT: &str = "claude> ";

pub async fn run(host: Host, flags: Turns) -> Result<(), Error> {
    let mut session = Session::start(host, flags).await?;
    let input = Input::stdin();
    session.wait_for_startup().await;
    if !session.config.diagnostics.is_empty() || !session.config.conflicts.is_empty() {
        print_lines(["The MCP config has warnings; see /mcp."]);
    }
    print_lines(session.unmatched_deny_rules());
    if let Some(prompt) = session.flags.prompt.take() {
        submit(&mut session, &input, &prompt).await;
    }
    loop {
        print_prompt(PROMPT);
        match input.line().await.as_deref().map(str::trim) {
            None | Some("/exit") => return Ok(()),
            Some("") => {}
            Some(line) => submit(&mut session, &input, line).await,
        }
    }
}

async fn submit(session: &mut Session, input: &Input, line: &str) {
    let mut interrupts = Interrupts::catch();
    let work = async {
        session.wait_for_startup().await;
        session.submit(line, Approver::Person(input), &|message| print_lines(call_notices(message))).await
    };
    tokio::select! {
        reply = work => reply.map_or_else(warn, print_lines),
        () = interrupts.next() => print_lines(["Interrupted"]),
    }
}
