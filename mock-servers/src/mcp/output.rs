//! The queue between a script and the transport that carries its output.

use std::collections::VecDeque;
use std::time::Duration;

use axum::response::Response;
use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

use super::encoding::Encoding;
use crate::event::Event;
use crate::journal::Recorder;
use crate::script::action::Split;

/// What a transport is told to do.
pub enum Output {
    Bytes(Bytes),
    /// Write to stderr, and say when the write returned.
    Stderr(Bytes, oneshot::Sender<()>),
    Exit(u8),
    Drop,
    /// End the stream in good order.
    Close,
    /// Keep an HTTP response open for ever.
    Hang,
    Http(Box<Response>),
}

pub enum Queued {
    Output(Output),
    /// Recorded only when the transport gets this far, so that a message which was never written is not in the journal.
    Record(Box<Event>),
    Pause(Duration),
    /// A write that goes out in pieces, from `start` on. They are cut one at a time, as there may be millions.
    Pieces {
        bytes: Bytes,
        start: usize,
        split: Box<Split>,
    },
}

/// Batches stay together, so that concurrent exchanges cannot interleave the pieces of a message.
#[derive(Clone)]
pub struct OutputSender(mpsc::UnboundedSender<Vec<Queued>>);

pub struct OutputReceiver {
    recorder: Recorder,
    batches: mpsc::UnboundedReceiver<Vec<Queued>>,
    batch: VecDeque<Queued>,
}

pub fn channel(recorder: &Recorder) -> (OutputSender, OutputReceiver) {
    let (sender, batches) = mpsc::unbounded_channel();
    (OutputSender(sender), OutputReceiver { recorder: recorder.clone(), batches, batch: VecDeque::new() })
}

impl OutputSender {
    pub fn send(&self, out: Output) {
        self.send_all(vec![Queued::Output(out)]);
    }

    pub fn send_all(&self, batch: Vec<Queued>) {
        // The host may have hung up; the script runs on regardless.
        let _ = self.0.send(batch);
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed()
    }
}

impl OutputReceiver {
    pub async fn next(&mut self) -> Option<Output> {
        loop {
            match self.batch.pop_front() {
                Some(Queued::Output(out)) => return Some(out),
                Some(Queued::Record(event)) => self.recorder.record(*event),
                Some(Queued::Pause(pause)) => tokio::time::sleep(pause).await,
                Some(Queued::Pieces { bytes, start, split }) => {
                    let end = split.end_of_piece(start, bytes.len());
                    let piece = bytes.slice(start..end);
                    if end < bytes.len() {
                        let gap = Duration::from_millis(split.gap_ms);
                        self.batch.push_front(Queued::Pieces { bytes, start: end, split });
                        self.batch.push_front(Queued::Pause(gap));
                    }
                    return Some(Output::Bytes(piece));
                }
                None => self.batch = self.batches.recv().await?.into(),
            }
        }
    }
}

/// Where messages go, and in what form.
#[derive(Clone)]
pub struct Route {
    pub sender: OutputSender,
    pub encoding: Encoding,
}
