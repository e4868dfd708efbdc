//! Scriptable MCP, OAuth and model servers that misbehave on purpose.
//!
//! A [`Script`] says how a [`Mock`] behaves, on any transport. A [`Journal`] records what the mock saw. A [`Model`]
//! stands in for the model provider and a [`Browser`] for the person who signs in. `docs/mocks.md` lists every key
//! and event.
//!
//! ```
//! use hostcheck_mocks::{Event, Journal, Listener, Mock};
//! use tokio::io::{AsyncReadExt, AsyncWriteExt};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let script = toml::from_str(
//!     r#"
//!     tools = ["echo"]
//!
//!     [[rule]]
//!     on = "POST"
//!     nth = 1
//!     do = [{ http = { status = 503, body = "warming up" } }]
//!     "#,
//! )?;
//! let journal = Journal::new();
//! let mock = Mock::new("docs", script, journal.clone());
//! let listener = Listener::bind()?;
//! let port = listener.port();
//! mock.serve_http(listener, None);
//!
//! // The client under test goes here, with the URL http://127.0.0.1:{port}/mcp.
//! let mut client = tokio::net::TcpStream::connect(("127.0.0.1", port)).await?;
//! client.write_all(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").await?;
//! let mut answer = String::new();
//! client.read_to_string(&mut answer).await?;
//! assert!(answer.ends_with("warming up"));
//!
//! mock.settle().await;
//! assert!(journal.entries().iter().any(|entry| matches!(entry.event, Event::HttpResponse { status: 503, .. })));
//! # Ok(())
//! # }
//! ```

mod browser;
mod event;
mod grants;
mod http;
mod journal;
mod marker;
mod mcp;
mod mock;
mod model;
mod oauth;
pub mod relay;
mod request;
mod script;
mod signal;
mod stdio;
mod tasks;
mod tls;
mod util;
mod web;

pub use browser::{Browser, VisitError};
pub use event::{
    Api, Aside, ClientAuth, Document, Event, Frame, Headers, MAIN_CONVERSATION, OfferedTool, Parameters, Route,
    StopCause, TokenKind, ToolChoice, Transport,
};
pub use journal::{Entry, Journal};
pub use mcp::message::META_VERSION;
pub use mock::Mock;
pub use model::{Call, FINAL_TEXT, Listing, Model, access, tool_refusals};
pub use script::Script;
pub use script::methods::CLIENT_METHODS;
pub use script::network::TlsOptions;
pub use script::revision::{MODERN, is_modern};
pub use script::text::{literal_json, literal_text};
pub use stdio::own::StdioExit;
pub use tls::{Authority, PROXIED_NAME, TlsError};
pub use web::Listener;
