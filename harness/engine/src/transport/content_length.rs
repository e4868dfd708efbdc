//! The LSP-style framing that some stdio servers use instead of lines.

use std::io;

use bytes::BytesMut;
use tokio_util::codec::{Decoder, Encoder};

use super::channel::MAX_MESSAGE_BYTES;

/// Lines that are no `Content-Length` header are skipped, whether other headers or noise.
#[derive(Debug, Default)]
pub(super) struct ContentLength {
    state: State,
    /// How much of the buffer is known to hold no line end, so that a long line is scanned once.
    scanned: usize,
}

#[derive(Debug, Default, Clone, Copy)]
enum State {
    #[default]
    BeforeLength,
    Headers(usize),
    Body(usize),
}

impl Decoder for ContentLength {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        loop {
            if let State::Body(length) = self.state {
                if buffer.len() < length {
                    return Ok(None);
                }
                self.state = State::BeforeLength;
                return Ok(Some(buffer.split_to(length)));
            }
            let Some(end) = buffer[self.scanned..].iter().position(|&byte| byte == b'\n') else {
                self.scanned = within_limit(buffer.len())?;
                return Ok(None);
            };
            let line = buffer.split_to(std::mem::take(&mut self.scanned) + end + 1);
            self.state = match (announced_length(&line), self.state) {
                (Some(length), _) => State::Headers(within_limit(length)?),
                (None, State::Headers(length)) if line.trim_ascii().is_empty() => State::Body(length),
                (None, state) => state,
            };
        }
    }
}

fn announced_length(line: &[u8]) -> Option<usize> {
    let (name, value) = str::from_utf8(line).ok()?.split_once(':')?;
    name.eq_ignore_ascii_case("content-length").then(|| value.trim().parse().ok())?
}

fn within_limit(length: usize) -> io::Result<usize> {
    if length > MAX_MESSAGE_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(length) }
}

impl Encoder<String> for ContentLength {
    type Error = io::Error;

    fn encode(&mut self, text: String, buffer: &mut BytesMut) -> io::Result<()> {
        buffer.extend_from_slice(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
        Ok(())
    }
}
