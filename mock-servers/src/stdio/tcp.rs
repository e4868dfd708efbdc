//! A custom transport: the framing of stdio on a TCP connection.

use std::sync::Arc;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::input;
use crate::event::Transport;
use crate::mcp::connection::Connection;
use crate::mcp::output::{Output, OutputReceiver};
use crate::mcp::server::McpServer;
use crate::tasks::Stream;
use crate::web::Listener;

pub fn serve(server: &Arc<McpServer>, listener: Listener) {
    let serving = server.clone();
    let accepting = server.tasks.accept(listener.into(), move |stream| converse(serving.clone(), stream));
    accepting.expect("the runtime takes a listening socket");
}

async fn converse(server: Arc<McpServer>, stream: Stream) {
    let (connection, receiver) = Connection::open(&server, Transport::Tcp, "", String::new());
    let (reading, writing) = tokio::io::split(stream);
    connection.start();
    tokio::select! {
        () = input::read(&connection, reading, mpsc::channel(1).0) => {}
        () = write(receiver, writing) => {}
    }
    connection.session.input_closed.cancel();
}

async fn write(mut receiver: OutputReceiver, mut stream: impl AsyncWrite + Unpin) {
    loop {
        match receiver.next().await {
            // A failed write shows on the reading side too.
            Some(Output::Bytes(bytes)) => drop(stream.write_all(&bytes).await),
            Some(Output::Stderr(..) | Output::Http(_) | Output::Hang) => {}
            Some(Output::Drop | Output::Exit(_) | Output::Close) | None => return,
        }
    }
}
