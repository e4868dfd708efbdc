//! Splits a byte stream into messages, and tells which framing each one used.

use std::io;

use bytes::{Bytes, BytesMut};
use tokio_util::codec::Decoder;

use crate::event::Frame;
use crate::util::MAX_MESSAGE;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Framed(Frame, Bytes),
    /// Bytes that no framing accounts for.
    Stray(Bytes),
}

#[derive(Default)]
pub struct Deframer {
    /// How much of the buffer is known to hold no line end.
    scanned: usize,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Between,
    Headers {
        text: BytesMut,
        length: Option<usize>,
    },
    Body(usize),
}

impl Deframer {
    fn line(&mut self, buffer: &mut BytesMut) -> Option<BytesMut> {
        let scanned = std::mem::replace(&mut self.scanned, buffer.len());
        let end = scanned + buffer[scanned..].iter().position(|&byte| byte == b'\n')?;
        self.scanned = 0;
        Some(buffer.split_to(end + 1))
    }

    /// Discards the message that is partly read, and returns its bytes.
    fn abandon(&mut self, buffer: &mut BytesMut) -> Bytes {
        let mut text = match std::mem::take(self).state {
            State::Headers { text, .. } => text,
            _ => BytesMut::new(),
        };
        text.unsplit(buffer.split());
        text.freeze()
    }
}

fn header<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (start, value) = line.split_at_checked(name.len())?;
    start.eq_ignore_ascii_case(name.as_bytes()).then(|| value.trim_ascii())
}

fn is_header(line: &[u8]) -> bool {
    header(line, "content-length:").or(header(line, "content-type:")).is_some()
}

impl Decoder for Deframer {
    type Item = Piece;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Piece>> {
        loop {
            if let State::Body(length) = self.state {
                if buffer.len() < length {
                    return Ok(None);
                }
                self.state = State::Between;
                return Ok(Some(Piece::Framed(Frame::ContentLength, buffer.split_to(length).freeze())));
            }
            let Some(line) = self.line(buffer) else {
                return Ok((buffer.len() > MAX_MESSAGE).then(|| Piece::Stray(self.abandon(buffer))));
            };
            let blank = line.trim_ascii().is_empty();
            let (mut text, mut length) = match std::mem::take(&mut self.state) {
                State::Headers { text, length } => (text, length),
                _ if blank => continue,
                _ if is_header(&line) => (BytesMut::new(), None),
                _ => return Ok(Some(Piece::Framed(Frame::Line, line.freeze()))),
            };
            if let Some(value) = header(&line, "content-length:") {
                length = str::from_utf8(value).ok().and_then(|value| value.parse().ok());
            }
            let legal = line.ends_with(b"\r\n") && (blank || is_header(&line));
            text.unsplit(line);
            self.state = match length {
                Some(length @ ..=MAX_MESSAGE) if legal && blank => State::Body(length),
                _ if legal && !blank && text.len() < 1024 => State::Headers { text, length },
                _ => return Ok(Some(Piece::Stray(text.freeze()))),
            };
        }
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Piece>> {
        Ok(self.decode(buffer)?.or_else(|| {
            let between = matches!(self.state, State::Between);
            let rest = self.abandon(buffer);
            // A last message may lack its line end, as one typed with `printf` does.
            if between && serde_json::from_slice::<serde::de::IgnoredAny>(&rest).is_ok() {
                Some(Piece::Framed(Frame::Line, rest))
            } else {
                (!rest.trim_ascii().is_empty()).then_some(Piece::Stray(rest))
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decode(input: &[u8], sizes: &[usize]) -> Vec<Piece> {
        let (mut deframer, mut buffer, mut pieces) = (Deframer::default(), BytesMut::new(), Vec::new());
        let (mut rest, mut sizes) = (input, sizes.iter().cycle());
        while !rest.is_empty() {
            let chunk;
            (chunk, rest) = rest.split_at(rest.len().min(*sizes.next().unwrap()));
            buffer.extend_from_slice(chunk);
            pieces.extend(std::iter::from_fn(|| deframer.decode(&mut buffer).unwrap()));
        }
        pieces.extend(std::iter::from_fn(|| deframer.decode_eof(&mut buffer).unwrap()));
        pieces
    }

    fn framed() -> impl Strategy<Value = (String, Piece)> {
        (".*", 0..4).prop_map(|(text, style)| {
            let message = serde_json::json!({ "text": text });
            let (head, frame, body) = match style {
                0 => ("", Frame::Line, format!("{message}\n")),
                1 => ("", Frame::Line, format!("{message}\r\n")),
                2 => ("Content-Length: #\r\n\r\n", Frame::ContentLength, format!("{message:#}")),
                _ => ("content-type: a/b\r\ncontent-length:#\r\n\r\n", Frame::ContentLength, message.to_string()),
            };
            (head.replace('#', &body.len().to_string()) + &body, Piece::Framed(frame, body.into()))
        })
    }

    proptest! {
        #![proptest_config(crate::util::seeded())]

        #[test]
        fn messages_survive_any_chunking(
            messages in prop::collection::vec(framed(), 0..6),
            sizes in prop::collection::vec(1..40usize, 1..8),
        ) {
            let (input, expected): (String, Vec<_>) = messages.into_iter().unzip();
            prop_assert_eq!(decode(input.as_bytes(), &sizes), expected);
        }

        #[test]
        fn chunking_does_not_change_how_junk_is_read(
            input in "(Content-Length: |[0-9]|\r\n|\n|\\{\\}|x){0,30}",
            sizes in prop::collection::vec(1..9usize, 1..8),
        ) {
            prop_assert_eq!(decode(input.as_bytes(), &sizes), decode(input.as_bytes(), &[usize::MAX]));
        }
    }

    #[test]
    fn a_broken_header_block_is_stray() {
        for input in ["Content-Length: 99999999999\r\n\r\n", "Content-Length: x\r\n\r\n", "Content-Length: 2\n"] {
            assert_eq!(decode(input.as_bytes(), &[1]), [Piece::Stray(input.into())]);
        }
    }
}
