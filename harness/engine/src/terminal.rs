//! The person's side: typed lines, Ctrl-C, and text that is safe to print.

use std::io::{self, BufRead};
use std::sync::LazyLock;

use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use tokio::sync::{Mutex, mpsc, watch};

/// A thread does the reading, because a blocked read of stdin cannot be cancelled.
static LINES: LazyLock<Mutex<mpsc::Receiver<String>>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(&line)).into_owned();
            if sender.blocking_send(line).is_err() {
                break;
            }
        }
    });
    Mutex::new(receiver)
});

static INTERRUPTS: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

/// Standard input, line by line. Nothing is read before the first line is asked for.
#[derive(Debug, Clone)]
pub struct Input(());

impl Input {
    pub fn stdin() -> Self {
        Self(())
    }

    /// The next line without its ending, or `None` at the end of input. Dropping the future loses nothing.
    pub async fn line(&self) -> Option<String> {
        LINES.lock().await.recv().await
    }

    /// Like [`Input::line`], with echo off on a terminal.
    pub async fn secret_line(&self) -> Option<String> {
        let _hidden = self.hide_typing();
        self.line().await
    }

    /// Turns echo off until the guard drops. Taken before a prompt is printed, it also hides an instant answer.
    pub fn hide_typing(&self) -> HiddenTyping {
        let before = termios::tcgetattr(io::stdin()).ok();
        if let Some(mut silent) = before.clone() {
            silent.local_modes.remove(LocalModes::ECHO);
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &silent);
        }
        HiddenTyping(before)
    }
}

/// Restores the terminal's echo when dropped.
#[derive(Debug)]
#[must_use]
pub struct HiddenTyping(Option<Termios>);

impl Drop for HiddenTyping {
    fn drop(&mut self) {
        if let Some(before) = &self.0 {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, before);
        }
    }
}

/// While one of these lives, SIGINT goes to it instead of ending the host.
#[derive(Debug)]
pub struct Interrupts(watch::Receiver<()>);

impl Interrupts {
    pub fn catch() -> Self {
        Self(INTERRUPTS.subscribe())
    }

    pub async fn next(&mut self) {
        let _ = self.0.changed().await;
    }

    /// Passes a SIGINT to the living `Interrupts`. Returns false if there is none.
    pub(crate) fn deliver() -> bool {
        INTERRUPTS.send(()).is_ok()
    }
}

/// Escapes control characters, so that text from a server or a file stays one line of text.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
