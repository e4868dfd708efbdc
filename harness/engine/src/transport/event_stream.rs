//! Server-sent events, as the HTML Standard has them. `sse_stream` refuses unknown and repeated fields, and has no limit.

use std::io;

use bytes::{Buf, BytesMut};
use sse_stream::Sse;
use tokio_util::codec::Decoder;

use super::channel::MAX_MESSAGE_BYTES;

#[derive(Default)]
pub(super) struct EventDecoder {
    event: Sse,
    /// So much of the buffer is known to hold no line end.
    searched: usize,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
}

impl Decoder for EventDecoder {
    type Item = Sse;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Sse>> {
        while let Some(line) = self.next_line(buffer) {
            if !line.is_empty() {
                self.add_field(&String::from_utf8_lossy(&line));
            } else if self.event != Sse::default() {
                return Ok(Some(std::mem::take(&mut self.event)));
            }
        }
        if buffer.len() + self.event.data.as_ref().map_or(0, String::len) > MAX_MESSAGE_BYTES {
            return Err(io::Error::other("an event is larger than a message may be"));
        }
        Ok(None)
    }

    /// An event that the stream ends in is dropped.
    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Sse>> {
        self.decode(buffer)
    }
}

impl EventDecoder {
    fn next_line(&mut self, buffer: &mut BytesMut) -> Option<BytesMut> {
        if !buffer.is_empty() && std::mem::take(&mut self.after_cr) && buffer[0] == b'\n' {
            buffer.advance(1);
        }
        let Some(found) = buffer[self.searched..].iter().position(|byte| matches!(byte, b'\r' | b'\n')) else {
            self.searched = buffer.len();
            return None;
        };
        let line = buffer.split_to(std::mem::take(&mut self.searched) + found);
        self.after_cr = buffer.get_u8() == b'\r';
        Some(line)
    }

    fn add_field(&mut self, line: &str) {
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (name.trim_start_matches('\u{feff}'), &mut self.event.data) {
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", data) => *data = Some(value.to_owned()),
            ("event", _) => self.event.event = Some(value.to_owned()),
            ("id", _) if !value.contains('\0') => self.event.id = Some(value.to_owned()),
            ("retry", _) => self.event.retry = value.parse().ok().or(self.event.retry),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn line_ends_and_the_size_of_chunks_do_not_matter(ending in "\r|\n|\r\n", size in 1..20usize) {
            let text = "\u{feff}id:1\n: note\nother: x\ndata: é\ndata:  b\n\n\nretry: 5\ndata\n\ndata: cut\n";
            let (mut decoder, mut buffer, mut events) = (EventDecoder::default(), BytesMut::new(), Vec::new());
            for chunk in text.replace('\n', &ending).as_bytes().chunks(size) {
                buffer.extend_from_slice(chunk);
                events.extend(std::iter::from_fn(|| decoder.decode(&mut buffer).unwrap()));
            }
            let second = Sse { retry: Some(5), ..Sse::default().data("") };
            prop_assert_eq!(events, [Sse::default().id("1").data("é\n b"), second]);
        }
    }
}
