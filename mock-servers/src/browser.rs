//! A stand-in for the browser and the person in it, who agrees to everything.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::DropGuard;
use url::Url;

use crate::event::Event;
use crate::journal::Journal;
use crate::relay::protocol::Instruction;
use crate::tasks::TaskGroup;
use crate::tls::{self, Authority};
use crate::util::excerpt;
use crate::{relay, web};

const SOURCE: &str = "browser";
const MAX_REDIRECTS: usize = 10;
const TIMEOUT: Duration = Duration::from_secs(30);
/// How long a person takes at least to sign in, and so how long a host has to start listening for the callback.
const TIME_TO_LISTEN: Duration = Duration::from_secs(3);
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// Visits authorization URLs. Dropping it ends the visits that its links began.
pub struct Browser {
    visitor: Arc<Visitor>,
    tasks: TaskGroup,
    _cancel_on_drop: DropGuard,
}

#[derive(Debug, thiserror::Error)]
pub enum VisitError {
    #[error("not a URL: {0}")]
    Url(#[from] url::ParseError),
    #[error("the browser visits only loopback addresses, not {0}")]
    NotLoopback(String),
    #[error("the page answered {status} and did not redirect: {body}")]
    NoRedirect { status: u16, body: String },
    #[error("more than {MAX_REDIRECTS} redirects")]
    TooManyRedirects,
    #[error(transparent)]
    Request(#[from] reqwest::Error),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}

impl Browser {
    /// A browser that trusts this authority and no other.
    pub fn new(journal: Journal, authority: Option<&Authority>) -> Self {
        let tasks = TaskGroup::default();
        Self {
            visitor: Arc::new(Visitor { journal, authority: authority.cloned() }),
            _cancel_on_drop: tasks.guard(),
            tasks,
        }
    }

    /// Follows redirects up to the one that carries `code` or `error`, and returns that URL.
    /// Delivers it too, unless told to stop.
    pub async fn visit(&self, url: &str, stop_before_callback: bool) -> Result<String, VisitError> {
        self.visitor.visit(url, stop_before_callback).await
    }

    /// Makes `link` a command such as `xdg-open`, which exits at once while its argument is visited.
    pub fn serve_relay(&self, link: &Path) -> io::Result<()> {
        let visitor = self.visitor.clone();
        relay::listen(&self.tasks, link, move |process| {
            let visitor = visitor.clone();
            async move {
                let url = process.info.args.iter().rfind(|arg| !arg.starts_with('-')).cloned().unwrap_or_default();
                visitor.journal.record(SOURCE, Event::BrowserOpened { url: url.clone() });
                process.control.instruct(Instruction::Exit(0), &[]).await;
                drop(process);
                // The journal has the outcome.
                let _ = visitor.visit(&url, false).await;
            }
        })
    }

    /// Returns once every start of a link that has reached the browser is in the journal.
    pub async fn settle(&self) {
        self.tasks.settle().await;
    }
}

struct Visitor {
    journal: Journal,
    authority: Option<Authority>,
}

impl Visitor {
    async fn visit(&self, url: &str, stop_before_callback: bool) -> Result<String, VisitError> {
        let (mut callback, mut status) = (None, None);
        let outcome = async {
            let client = self.client()?;
            let last = follow(&client, url.parse()?).await?;
            callback = Some(last.to_string());
            if !stop_before_callback {
                status = Some(deliver(&client, &last).await?.status().as_u16());
            }
            Ok(last.into())
        }
        .await;
        let error = outcome.as_ref().err().map(VisitError::to_string);
        self.journal.record(SOURCE, Event::BrowserVisit { url: url.to_owned(), callback, status, error });
        outcome
    }

    fn client(&self) -> Result<reqwest::Client, VisitError> {
        let loopback: [SocketAddr; 2] = [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
        Ok(reqwest::Client::builder()
            .tls_backend_preconfigured(tls::trusting(self.authority.as_ref())?)
            .no_proxy()
            .resolve_to_addrs("localhost", &loopback)
            .resolve_to_addrs(tls::PROXIED_NAME, &loopback)
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIMEOUT)
            .build()?)
    }
}

async fn follow(client: &reqwest::Client, mut url: Url) -> Result<Url, VisitError> {
    for _ in 0..MAX_REDIRECTS {
        let response = get(client, &url).await?;
        let location = response.headers().get("location").filter(|_| response.status().is_redirection());
        let Some(location) = location else {
            let status = response.status().as_u16();
            return Err(VisitError::NoRedirect { status, body: excerpt(&response.bytes().await?) });
        };
        url = url.join(&String::from_utf8_lossy(location.as_bytes()))?;
        if url.query_pairs().any(|(name, _)| name == "code" || name == "error") {
            return Ok(url);
        }
    }
    Err(VisitError::TooManyRedirects)
}

async fn get(client: &reqwest::Client, url: &Url) -> Result<reqwest::Response, VisitError> {
    if !web::is_loopback(url) {
        return Err(VisitError::NotLoopback(url.to_string()));
    }
    Ok(client.get(url.clone()).send().await?)
}

/// Some hosts open the browser a moment before they listen, which only a browser without a person can notice.
async fn deliver(client: &reqwest::Client, callback: &Url) -> Result<reqwest::Response, VisitError> {
    let deadline = Instant::now() + TIME_TO_LISTEN;
    loop {
        match get(client, callback).await {
            Err(VisitError::Request(error)) if error.is_connect() && Instant::now() < deadline => {
                sleep(RETRY_INTERVAL).await;
            }
            outcome => return outcome,
        }
    }
}
