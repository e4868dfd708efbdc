//! Reading a stdio mock's stdin.

use futures::StreamExt;
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio_util::codec::FramedRead;

use super::framing::{Deframer, Piece};
use crate::event::{Event, Frame, Headers};
use crate::mcp::connection::Connection;
use crate::mcp::encoding::Encoding;
use crate::mcp::message::{PARSE_ERROR, RpcError};
use crate::mcp::output::Output;
use crate::mcp::session::Ending;
use crate::script::rule::Trigger;
use crate::script::settings::{Framing, WrongFraming};
use crate::util::excerpt;

/// Each running exchange holds a clone, so the channel closes when all of them are done.
type Busy = mpsc::Sender<()>;

/// Feeds stdin to the session until it ends.
pub async fn read(connection: &Connection, stdin: impl AsyncRead + Unpin, busy: Busy) {
    let mut pieces = FramedRead::new(stdin, Deframer::default());
    while let Some(Ok(piece)) = pieces.next().await {
        match (connection.server.script.framing, piece) {
            (Framing::Line, Piece::Framed(frame @ Frame::ContentLength, text)) => {
                unreadable(connection, &text, Some(frame))
            }
            (Framing::ContentLength, Piece::Framed(frame @ Frame::Line, text)) => {
                let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&text).is_ok();
                unreadable(connection, &text, is_json.then_some(frame));
            }
            (_, Piece::Stray(text)) => unreadable(connection, &text, None),
            (_, Piece::Framed(frame, message)) => {
                connection.session.state().encoding =
                    if frame == Frame::Line { Encoding::Line } else { Encoding::ContentLength };
                connection.feed(&message, &Headers::new(), Some(frame), busy.clone());
            }
        }
        // While a host floods stdin the read never waits, so yield to other tasks.
        tokio::task::consume_budget().await;
    }
}

fn unreadable(connection: &Connection, text: &[u8], looks_like: Option<Frame>) {
    connection.server.record(Event::Unreadable {
        connection: connection.session.number,
        text: excerpt(text),
        looks_like,
    });
    let reacting = connection.clone();
    connection.run_eagerly(async move {
        if reacting.session.started().await == Ending::Done {
            match reacting.server.script.wrong_framing {
                WrongFraming::Ignore => {}
                WrongFraming::Error => reacting.refuse(RpcError::new(PARSE_ERROR, "Parse error")),
                WrongFraming::Exit => reacting.session.sender.send(Output::Exit(1)),
            }
        }
    });
}

/// Runs the rules on `eof`, and then ends the process unless they say otherwise.
pub async fn finish(connection: &Connection) {
    connection.session.started().await;
    if connection.exchange_on(Trigger::Eof).run().await == Ending::Done {
        connection.session.sender.send(Output::Close);
    }
}
