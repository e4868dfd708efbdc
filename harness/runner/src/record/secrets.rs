//! The secrets that a server was given, and keeping them out of what it says.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex_lite::Regex;
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::options::{Header, Target};
use crate::evidence::Secrets;

/// Legal wherever a secret can stand, even in a tool's name.
const WITHHELD: &str = "REDACTED";
/// A shorter word in an ordinary variable, such as `less`, would be found all over a catalogue.
const MIN_WORD_CHARS: usize = 8;

static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| expression("(?i)key|token|secret|pass|pw|pin|auth|credential|cookie|session|private"));
/// Variables that describe the terminal, the language or the account.
static HARMLESS_NAME: LazyLock<Regex> =
    LazyLock::new(|| expression(r"^(LANG|LANGUAGE|LC_\w+|(COLOR)?TERM|XDG_SESSION_\w+|DESKTOP_SESSION|NODE_ENV)$"));

static SCHEME: LazyLock<Regex> = LazyLock::new(|| expression("(?i)^(bearer|basic|token|api-?key) "));

fn expression(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the expression is valid")
}

pub struct Masker {
    names: BTreeSet<String>,
    secrets: Secrets,
    found: RefCell<BTreeSet<String>>,
}

impl Masker {
    pub fn new(target: &Target, public: &[String]) -> Self {
        let mut given = match target {
            Target::Http { url, headers } => headers.iter().flat_map(in_header).chain(in_url(url)).collect(),
            Target::Stdio { args, .. } => [in_environment(), in_arguments(args)].concat(),
        };
        given.retain(|(name, _)| !public.iter().any(|public| public.eq_ignore_ascii_case(name)));
        let names = given.iter().map(|(name, _)| name.clone()).collect();
        Self { names, secrets: Secrets::new(&given), found: RefCell::default() }
    }

    pub fn text(&self, text: &str) -> String {
        let mut masked = self.secrets.mask(text).into_owned();
        if masked != text {
            for name in &self.names {
                let placeholder = Secrets::placeholder(name);
                if masked.contains(&placeholder) {
                    masked = masked.replace(&placeholder, WITHHELD);
                    self.found.borrow_mut().insert(name.clone());
                }
            }
        }
        masked
    }

    pub fn json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) if self.text(&number.to_string()) != number.to_string() => WITHHELD.into(),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(members) => members.iter().map(|(key, value)| (self.text(key), self.json(value))).collect(),
            other => other.clone(),
        }
    }

    /// The names of the secrets that have been masked.
    pub fn found(self) -> Vec<String> {
        self.found.into_inner().into_iter().collect()
    }
}

type Named = (String, String);

fn in_environment() -> Vec<Named> {
    let mut found = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned());
        let is_short_word = value.len() < MIN_WORD_CHARS && value.chars().all(|it| it.is_ascii_lowercase());
        if !HARMLESS_NAME.is_match(&name) && (SECRET_NAME.is_match(&name) || !is_short_word) {
            found.extend(with_parts(&name, &value));
        }
    }
    found
}

/// The values of options such as `--api-key` and of headers such as `Authorization: ...`, and the secret parts of URLs.
fn in_arguments(args: &[String]) -> Vec<Named> {
    let joined = args.iter().filter_map(|arg| arg.split_once(['=', ':'])).map(|(name, it)| (name, it.trim()));
    let apart = args.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let apart =
        apart.filter(|(option, value)| option.starts_with('-') && !option.contains('=') && !value.starts_with('-'));
    let options = joined.chain(apart).filter(|(option, _)| SECRET_NAME.is_match(option) && !option.contains('/'));
    let urls = args.iter().filter_map(|arg| Url::parse(arg).ok()).flat_map(|url| in_url(&url));
    options.flat_map(|(option, value)| with_parts(option.trim_start_matches('-'), value)).chain(urls).collect()
}

fn in_header(Header(name, value): &Header) -> Vec<Named> {
    let value = String::from_utf8_lossy(value.as_bytes());
    let mut found = with_parts(name.as_str(), &value);
    if name == http::header::COOKIE {
        let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
        found.extend(cookies.map(|(_, value)| (name.to_string(), value.trim().to_owned())));
    }
    found
}

/// The value, and the parts of it that a server may echo alone.
fn with_parts(name: &str, value: &str) -> Vec<Named> {
    let mut parts = vec![value.to_owned()];
    let has_scheme = SECRET_NAME.is_match(name) || SCHEME.is_match(value);
    if let Some((scheme, credentials)) = value.split_once(' ').filter(|_| has_scheme) {
        parts.push(credentials.trim().to_owned());
        let decoded = BASE64_STANDARD.decode(credentials.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"));
        let decoded = String::from_utf8_lossy(&decoded.unwrap_or_default()).into_owned();
        parts.extend(decoded.split_once(':').map(|(_, password)| password.to_owned()));
    }
    parts.extend(Url::parse(value).iter().flat_map(in_url).map(|(_, part)| part));
    parts.into_iter().map(|part| (name.to_owned(), part)).collect()
}

fn in_url(url: &Url) -> Vec<Named> {
    let mut found = Vec::new();
    for pair in url.query().unwrap_or_default().split('&') {
        let (name, value) = pair.split_once('=').unwrap_or(("query", pair));
        found.extend([value.to_owned(), decoded(value)].map(|value| (name.to_owned(), value)));
    }
    // Without a password, the user's name is the token.
    let password = url.password().unwrap_or(url.username());
    found.push(("password".to_owned(), decoded(&password.replace('+', "%2B"))));
    found
}

fn decoded(text: &str) -> String {
    let pair = format!("={}", text.replace('&', "%26"));
    form_urlencoded::parse(pair.as_bytes()).map(|(_, value)| value).collect()
}
