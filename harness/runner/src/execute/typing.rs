//! Giving a person's inputs to a running host, at a pace that it can follow.

use std::time::Duration;

use super::readiness::Awaited;
use super::wait::{Wait, Watcher};
use crate::evidence::Stop;
use crate::parse::expression::Expression;
use crate::parse::input::Input;
use crate::parse::key::Key;
use crate::plan::Exchange;
use crate::results::FailureKind;

/// How often `press` with `until` tries, which is more than a menu has entries.
const MAX_PRESSES: usize = 30;
/// The time between two keys of a quick typist.
const KEY_INTERVAL: Duration = Duration::from_millis(30);

/// Returns the wait for the host's reply.
pub async fn send(watcher: &mut Watcher<'_>, exchange: &Exchange) -> Result<Wait<'static>, Stop> {
    // A prompt that was printed before these inputs does not answer them.
    let since = watcher.mark();
    watcher.recorder.server_list = exchange.server_list.clone();
    let mut typist = Typist { watcher, key: exchange.key.as_deref().unwrap_or("the step") };
    for input in &exchange.inputs {
        typist.watcher.recorder.note(input.to_string());
        match input {
            Input::Text(text) if exchange.is_typed_by_hand => typist.type_by_hand(text).await?,
            _ => typist.give(input).await?,
        }
    }
    Ok(match exchange.inputs[..] {
        [] => Wait::Nothing,
        _ => Wait::Ready(if exchange.continues_a_turn { Awaited::Turn } else { Awaited::Reply }, since),
    })
}

/// A host that ends meanwhile is left to the step's checks.
struct Typist<'w, 'a> {
    watcher: &'w mut Watcher<'a>,
    /// Where the inputs come from, for messages.
    key: &'w str,
}

impl Typist<'_, '_> {
    async fn give(&mut self, input: &Input) -> Result<(), Stop> {
        if let (Some(acp), Input::Line(prompt)) = (self.watcher.acp(), input) {
            acp.prompt(prompt);
            return Ok(());
        }
        match input {
            // An interface takes an Enter that arrives with the text for a part of a paste.
            Input::Line(line) => {
                self.enter(&Input::Text(line.clone())).await?;
                self.press(&[Key::enter()]).await
            }
            Input::Text(_) | Input::Paste(_) => self.enter(input).await,
            Input::Press(keys) => self.press(keys).await,
            Input::PressUntil(keys, shown) => self.press_until(keys, shown).await,
            Input::Pause(time) => {
                tokio::time::sleep(*time).await;
                Ok(())
            }
            Input::Shows(shown) => {
                self.watcher.wait(Wait::Shown(shown)).await?;
                self.require(shown)
            }
        }
    }

    async fn press(&mut self, keys: &[Key]) -> Result<(), Stop> {
        for key in keys {
            self.enter(&Input::Press(vec![key.clone()])).await?;
        }
        Ok(())
    }

    /// A dialog may ignore a key that comes just as it appears, so the host first gets time to settle.
    async fn enter(&mut self, input: &Input) -> Result<(), Stop> {
        self.watcher.let_interface_settle().await?;
        self.enter_now(input);
        Ok(())
    }

    fn enter_now(&mut self, input: &Input) {
        if let Some(process) = self.watcher.running_process() {
            self.watcher.hosts.enter(process, input);
            self.watcher.settling.note_input();
        }
    }

    /// A host that gets a text in one piece cannot show what it does at each key.
    async fn type_by_hand(&mut self, text: &str) -> Result<(), Stop> {
        self.watcher.let_interface_settle().await?;
        for character in text.chars() {
            self.enter_now(&Input::Text(character.into()));
            tokio::time::sleep(KEY_INTERVAL).await;
        }
        Ok(())
    }

    async fn press_until(&mut self, keys: &[Key], shown: &Expression) -> Result<(), Stop> {
        for _ in 0..MAX_PRESSES {
            self.watcher.let_interface_settle().await?;
            if self.watcher.state().shows(shown) {
                break;
            }
            self.press(keys).await?;
        }
        self.require(shown)
    }

    fn require(&self, shown: &Expression) -> Result<(), Stop> {
        if self.watcher.state().shows(shown) || self.watcher.running_process().is_none() {
            return Ok(());
        }
        let message = format!("the screen did not come to show /{}/, which `{}` waits for", shown.as_str(), self.key);
        Err(Stop::fault(FailureKind::Hang, message))
    }
}
