//! The loopback listener to which the browser brings the authorization response.

use std::io;
use std::net::Ipv4Addr;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

const MAX_REQUEST_BYTES: u64 = 64 << 10;

#[derive(Debug)]
pub(super) struct Callback {
    listener: TcpListener,
    pub(super) url: Url,
}

impl Callback {
    pub(super) async fn listen(host: &str, port: Option<u16>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await?;
        let url = Url::parse(&format!("http://{host}:{}/callback", listener.local_addr()?.port()))
            .map_err(io::Error::other)?;
        Ok(Self { listener, url })
    }

    /// The URL of the first visit to the callback path. Browsers also ask for icons and open connections that they
    /// never use.
    pub(super) async fn redirect(&self) -> io::Result<Url> {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.push(self.serve(accepted?.0)),
                Some(visit) = visits.next() => if let Some(url) = visit {
                    return Ok(url);
                },
            }
        }
    }

    async fn serve(&self, mut stream: TcpStream) -> Option<Url> {
        let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
        let request_line = lines.next_line().await.ok()??;
        while !lines.next_line().await.ok()??.is_empty() {}
        let url = self
            .url
            .join(request_line.split(' ').nth(1)?)
            .ok()
            .filter(|url| url.path() == self.url.path() && url.query().is_some());
        let (status, page) = match url {
            Some(_) => ("200 OK", "You can close this page and return to the terminal.\n"),
            None => ("404 Not Found", ""),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
            page.len()
        );
        let _ = stream.write_all(format!("{head}\r\n\r\n{page}").as_bytes()).await;
        url
    }
}
