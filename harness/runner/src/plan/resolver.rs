//! The values of placeholders, for one host and one set of bindings.

use std::convert::Infallible;
use std::path::Path;

use serde_json::Value;

use super::bindings::{Bindings, PortUse};
use super::skip::SkipReason;
use crate::parse::adapter::Adapter;
use crate::parse::config_kind::Scope;
use crate::parse::fill::Fill;
use crate::parse::placeholder::{Meaning, Placeholder};
use crate::parse::template::{as_text, fill_as_text, fill_json};

/// The values of the placeholders that belong to one part of an adapter. `None` is an absent value.
pub type Locals = Vec<(&'static str, Option<Value>)>;

/// It carries on past what it cannot resolve and notes it, so that a skip can give every reason.
pub struct Resolver<'a> {
    pub adapter: &'a Adapter,
    pub bindings: &'a Bindings,
    pub skips: Vec<SkipReason>,
    /// What no adapter could mend, such as a port that the bindings lack.
    pub errors: Vec<String>,
}

impl<'a> Resolver<'a> {
    pub fn new(adapter: &'a Adapter, bindings: &'a Bindings) -> Self {
        Self { adapter, bindings, skips: Vec::new(), errors: Vec::new() }
    }

    pub fn skip(&mut self, reason: SkipReason) {
        if !self.skips.contains(&reason) {
            self.skips.push(reason);
        }
    }

    /// Passes on a part of the adapter, and notes its key if it is not there.
    pub fn require<T>(&mut self, part: Option<T>, key: impl ToString) -> Option<T> {
        if part.is_none() {
            self.skip(SkipReason::AdapterLacks(key.to_string()));
        }
        part
    }

    /// A copy of a part of a scenario, with all placeholders filled in but those for captured text.
    pub fn filled<T: Fill + Clone>(&mut self, part: &T) -> T {
        self.filled_with(part, &[])
    }

    /// Likewise, with the texts of more placeholders.
    pub fn filled_with<T: Fill + Clone>(&mut self, part: &T, locals: &[(&str, String)]) -> T {
        let local = |name: &str| locals.iter().find(|(local, _)| *local == name).map(|(_, text)| text.clone());
        part.filled(&mut |name| local(name).or_else(|| self.value(name))).unwrap_or_else(|cause| {
            self.errors.push(cause);
            part.clone()
        })
    }

    pub fn value(&mut self, name: &str) -> Option<String> {
        let (placeholder, bindings) = (Placeholder::named(name)?, self.bindings);
        let path = |path: &Path| Some(path.to_string_lossy().into_owned());
        match placeholder.meaning {
            Meaning::Path(_) | Meaning::TlsFile(_) | Meaning::MockCommand => bindings.sandbox.path_of(placeholder),
            Meaning::OpenBraces => Some("{{".to_owned()),
            Meaning::Fill => Some("x".repeat(placeholder.label.parse().ok()?)),
            Meaning::Model => Some(format!("http://127.0.0.1:{}", self.port(placeholder)?)),
            Meaning::ClosedPort | Meaning::FreePort => Some(self.port(placeholder)?.to_string()),
            Meaning::MockAddress { tls, before, after } => {
                let address = format!("{before}{}{after}", self.port(placeholder)?);
                let is_secured = !tls && bindings.https.iter().any(|mock| mock == placeholder.label);
                // `http` becomes `https`, and `ws` becomes `wss`.
                Some(if is_secured { address.replacen("://", "s://", 1) } else { address })
            }
            Meaning::ScopePath => self.scope_path(placeholder.label.parse().ok()?),
            Meaning::ScopeName => Some(self.scope_path(placeholder.label.parse().ok()?)?.rsplit('/').next()?.into()),
            Meaning::Reference => self.reference(placeholder.label),
            Meaning::StopNotice => Some(self.adapter.screen.as_ref().unwrap_or(&Default::default()).stop_notice()),
            Meaning::UrlWarning => Some(self.adapter.screen.as_ref().unwrap_or(&Default::default()).url_warning()),
            Meaning::Hostcheck => path(&bindings.hostcheck),
            Meaning::AdapterFolder => path(&bindings.adapter_folder),
            Meaning::Cache => path(&bindings.cache),
            Meaning::Captured | Meaning::Local => None,
        }
    }

    fn port(&mut self, placeholder: Placeholder<'_>) -> Option<u16> {
        let purpose = PortUse::of(placeholder)?;
        let number = self.bindings.port(&purpose);
        if number.is_none() {
            self.errors.push(format!("the case ran without `{}`", purpose.name()));
        }
        number
    }

    pub fn scope_path(&mut self, scope: Scope) -> Option<String> {
        let file = self.require(self.adapter.scope.get(&scope), format_args!("scope.{scope}"))?;
        Some(self.text(&file.path, &Locals::new()))
    }

    /// `reference` is `NAME` or `NAME:-default`.
    fn reference(&mut self, reference: &str) -> Option<String> {
        let forms = &self.adapter.reference;
        let (name, default, form) = match reference.split_once(":-") {
            Some((name, default)) => (name, default, self.require(forms.default.as_ref(), "reference.default")?),
            None => (reference, "", self.require(forms.plain.as_ref(), "reference.plain")?),
        };
        Some(self.text(form, &vec![("name", Some(name.into())), ("default", Some(default.into()))]))
    }

    /// A placeholder's value in an adapter, where it has a type and may be absent.
    fn typed_value(&mut self, name: &str, locals: &Locals) -> Result<Option<Value>, Infallible> {
        if let Some((_, value)) = locals.iter().find(|(local, _)| *local == name) {
            return Ok(value.clone());
        }
        // Making an authority costs more than the rest of a case, so only cases with TLS get one.
        let is_absent = Placeholder::is_tls_file(name) && !self.bindings.uses_tls();
        Ok(if is_absent { None } else { self.value(name).map(Value::from) })
    }

    /// Fills a value of the adapter.
    pub fn json(&mut self, template: &Value, locals: &Locals) -> Option<Value> {
        let Ok(filled) = fill_json(template, &mut |name| self.typed_value(name, locals));
        filled
    }

    /// Fills a string of the adapter.
    pub fn text(&mut self, template: &str, locals: &Locals) -> String {
        let Ok(filled) = fill_as_text(template, &mut |name| self.typed_value(name, locals));
        filled
    }

    /// Fills a list of the adapter's arguments.
    pub fn list(&mut self, template: &[String], locals: &Locals) -> Vec<String> {
        let filled = self.json(&template.into(), locals).unwrap_or_default();
        filled.as_array().into_iter().flatten().map(|item| as_text(item).into_owned()).collect()
    }
}
