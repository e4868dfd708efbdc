//! What the mocks saw of one host, and where that differs between two.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::LazyLock;

use hostcheck_mocks::Event;
use regex_lite::Regex;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::evidence::Evidence;
use crate::judge::Redactor;
use crate::parse::scenario::Case;

/// The headers that come from HTTP, WebSocket or MCP, and not from a config.
static PROTOCOL_HEADERS: LazyLock<Vec<WildMatch>> = LazyLock::new(|| {
    let names = "accept accept-* baggage cache-control connection content-* host last-event-id mcp-* pragma sec-* \
                 traceparent tracestate transfer-encoding upgrade user-agent";
    names.split_whitespace().map(WildMatch::new).collect()
});
/// Where a mock takes the messages of HTTP+SSE. It names that URL itself.
const ANNOUNCED_PATH: &str = "/messages";
/// A scenario has a placeholder for all of this, and none for the port.
const MODEL_ORIGIN: &str = "http://127.0.0.1:{{model_port}}";
static MOCK_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"fuzz\d+_\d+").expect("it is valid"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Host,
    Against,
}

/// Something that held for at least one start of a mock, or request to it. Paths and ports are placeholders.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    Started,
    Args(Vec<String>),
    Cwd(String),
    /// Without the value if the host makes up a new one in each launch.
    Env(String, Option<String>),
    Url(String, BTreeMap<String, String>),
    Header(String, String),
}

/// What a difference is about, whatever the entry and the values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    StartedOnlyBy(Side),
    Args,
    Cwd,
    Env(String),
    Url,
    Header(String),
}

/// An aspect as a listed departure names it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AspectKind {
    /// The departing host starts a server that the other does not.
    Starts,
    /// The reverse.
    Skips,
    Args,
    Cwd,
    Env,
    Url,
    Headers,
}

pub type Aspects = BTreeSet<Aspect>;

/// By mock. One that was neither started nor contacted is absent.
#[derive(Default)]
pub struct Seen(pub BTreeMap<String, BTreeSet<Fact>>);

/// A fact that only one host brought about.
#[derive(Clone, Debug)]
pub struct Difference {
    pub mock: String,
    pub only_on: Side,
    pub fact: Fact,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Host, Self::Against];

    pub fn other(self) -> Self {
        if self == Self::Host { Self::Against } else { Self::Host }
    }
}

impl Seen {
    /// `varying` are the variables whose values say nothing.
    pub fn of(case: &Case, evidence: &Evidence, varying: &BTreeSet<String>) -> Self {
        // Every server inherits the same variables, so most texts repeat.
        let (redactor, mut known) = (Redactor::new(case, &evidence.bindings), HashMap::new());
        let placed = |text: &str| redactor.places(text).replace(MODEL_ORIGIN, "{{model}}");
        let mut plain = |text: &String| known.entry(text.clone()).or_insert_with(|| placed(text)).clone();
        let mut seen = Self::default();
        for observed in evidence.events.iter().filter(|it| case.mocks.contains_key(&it.entry.source)) {
            let mut facts = vec![Fact::Started];
            match observed.event() {
                Event::Start { args, env, cwd, .. } => {
                    facts.extend([Fact::Args(args.iter().map(&mut plain).collect()), Fact::Cwd(plain(cwd))]);
                    for (name, value) in env {
                        facts.push(Fact::Env(name.clone(), (!varying.contains(name)).then(|| plain(value))));
                    }
                }
                Event::Http { path, query, headers, mcp: true, .. } => {
                    if path != ANNOUNCED_PATH {
                        let query = query.iter().map(|(name, value)| (name.clone(), plain(value))).collect();
                        facts.push(Fact::Url(plain(path), query));
                    }
                    let own = headers.iter().filter(|(name, _)| !PROTOCOL_HEADERS.iter().any(|it| it.matches(name)));
                    facts.extend(own.map(|(name, value)| Fact::Header(name.clone(), plain(value))));
                }
                Event::Http { .. } => {}
                _ => continue,
            }
            seen.0.entry(observed.entry.source.clone()).or_default().extend(facts);
        }
        seen
    }

    /// Of a mock that only one host started, nothing else is told.
    pub fn differences(both: [&Self; 2], mock: &str) -> Vec<Difference> {
        let mut differences = Vec::new();
        for only_on in Side::BOTH {
            let facts = match [only_on, only_on.other()].map(|side| both[side as usize].0.get(mock)) {
                [Some(own), Some(others)] => own.difference(others).cloned().collect(),
                [Some(_), None] => vec![Fact::Started],
                [None, _] => Vec::new(),
            };
            differences.extend(facts.into_iter().map(|fact| Difference { mock: mock.to_owned(), only_on, fact }));
        }
        differences
    }
}

impl Difference {
    pub fn aspect(&self) -> Aspect {
        match &self.fact {
            Fact::Started => Aspect::StartedOnlyBy(self.only_on),
            Fact::Args(_) => Aspect::Args,
            Fact::Cwd(_) => Aspect::Cwd,
            Fact::Env(name, _) => Aspect::Env(MOCK_NAME.replace_all(name, "MOCK").into_owned()),
            Fact::Url(..) => Aspect::Url,
            Fact::Header(name, _) => Aspect::Header(name.clone()),
        }
    }
}

pub fn aspects_of(differences: &[Difference]) -> Aspects {
    differences.iter().map(Difference::aspect).collect()
}

impl Aspect {
    pub fn kind(&self, departing: Side) -> AspectKind {
        match self {
            Self::StartedOnlyBy(side) if *side == departing => AspectKind::Starts,
            Self::StartedOnlyBy(_) => AspectKind::Skips,
            Self::Args => AspectKind::Args,
            Self::Cwd => AspectKind::Cwd,
            Self::Env(_) => AspectKind::Env,
            Self::Url => AspectKind::Url,
            Self::Header(_) => AspectKind::Headers,
        }
    }
}

/// Completes "only HOST ...".
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mock = &self.mock;
        match &self.fact {
            Fact::Started => write!(f, "starts or contacts {mock}"),
            Fact::Args(args) => write!(f, "gives {mock} the arguments {args:?}"),
            Fact::Cwd(folder) => write!(f, "starts {mock} in {folder:?}"),
            Fact::Env(name, Some(value)) => write!(f, "gives {mock} the variable {name:?} = {value:?}"),
            Fact::Env(name, None) => write!(f, "gives {mock} the variable {name:?}"),
            Fact::Url(path, query) => write!(f, "asks {mock} for {path:?} with the query {query:?}"),
            Fact::Header(name, value) => write!(f, "sends {mock} the header {name:?} = {value:?}"),
        }
    }
}
