//! The baseline file's format.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::Result;
use crate::parse::key_path::KeyPath;
use crate::parse::source::Source;
use crate::results::{Failure, FailureKind, Signature};
use crate::version;

/// Known failures, by host.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BaselineFile {
    #[serde(default)]
    pub(super) host: IndexMap<String, Section>,
}

/// What is known of one host.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Section {
    /// The only version of the host that this applies to.
    pub version: Option<String>,
    /// The first version that this applies to, and the one that its entries were recorded on.
    pub since: Option<String>,
    /// The first version that this no longer applies to.
    pub before: Option<String>,
    /// The known failures, by case id, file id or glob.
    #[serde(default, deserialize_with = "entries")]
    #[schemars(with = "IndexMap<String, Written>", default = "IndexMap::<String, String>::new")]
    pub failures: IndexMap<String, Entry>,
    /// The cases that ran when the baseline was written, by folder. Skipping one of them fails the run.
    pub ran: Option<IndexMap<String, Vec<String>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub reason: String,
    /// The failures that are excused. Without it, any failed check of the case's own rules is.
    #[serde(default)]
    pub failed: Vec<Excused>,
    /// The case may pass as well as fail.
    #[serde(default)]
    pub flaky: bool,
    /// The first version that this applies to, and the one that it was recorded on.
    pub since: Option<String>,
    /// The first version that this no longer applies to.
    pub before: Option<String>,
}

/// One failure, as the results name it.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Excused {
    pub kind: FailureKind,
    pub rule: String,
    pub check: Option<String>,
    /// The first version that fails in this way, if that is later than the entry's.
    pub since: Option<String>,
}

/// A reason alone, or a whole entry.
#[derive(JsonSchema)]
#[schemars(untagged)]
enum Written {
    Short(String),
    Long(Entry),
}

impl BaselineFile {
    pub(super) fn read(source: &Source) -> Result<Self> {
        let file: Self = source.parse()?;
        for (name, section) in &file.host {
            let at = KeyPath::of("host").key(name);
            if section.version.is_some() && (section.since.is_some() || section.before.is_some()) {
                return Err(source.error_at(&at.key("version"), "give `version`, or `since` and `before`, not both"));
            }
            section.range().check(source, &at)?;
            for (id, entry) in &section.failures {
                let at = at.key("failures").key(id);
                if entry.reason.trim().is_empty() {
                    return Err(source.error_at(&at, "a known failure needs a reason"));
                }
                entry.range().check(source, &at)?;
                for (index, excused) in entry.failed.iter().enumerate() {
                    excused.range().check(source, &at.key("failed").index(index))?;
                }
            }
        }
        Ok(file)
    }
}

impl Section {
    pub fn range(&self) -> Range<'_> {
        Range { since: self.since.as_deref(), before: self.before.as_deref() }
    }

    /// Whether `entry` speaks of this very version, and is not just carried over to it from an earlier one.
    pub fn was_recorded_on(&self, entry: &Entry, version: &str) -> bool {
        entry.since.as_ref().or(self.since.as_ref()).is_none_or(|since| is_same_version(since, version))
    }

    /// The ids in `ran`.
    pub fn cases_that_ran(&self) -> Option<BTreeSet<String>> {
        let ids = self
            .ran
            .as_ref()?
            .iter()
            .flat_map(|(folder, names)| names.iter().map(move |name| format!("{folder}{name}")));
        Some(ids.collect())
    }
}

impl Entry {
    pub fn range(&self) -> Range<'_> {
        Range { since: self.since.as_deref(), before: self.before.as_deref() }
    }

    /// `own_rules` are those that the failed case cites.
    pub fn excuses(&self, failure: &Failure, own_rules: &[String], version: &str) -> bool {
        if self.failed.is_empty() {
            return failure.kind == FailureKind::Check && own_rules.contains(&failure.rule);
        }
        self.failed.iter().any(|it| it.signature() == failure.signature() && it.range().holds(version))
    }
}

impl Excused {
    pub fn new(Signature { kind, check, rule }: Signature) -> Self {
        Self { kind, rule: rule.to_owned(), check: check.map(str::to_owned), since: None }
    }

    pub fn signature(&self) -> Signature<'_> {
        Signature { kind: self.kind, check: self.check.as_deref(), rule: &self.rule }
    }

    pub fn range(&self) -> Range<'_> {
        Range { since: self.since.as_deref(), before: None }
    }
}

pub fn is_same_version(a: &str, b: &str) -> bool {
    a == b || version::compare(a, b) == Some(Ordering::Equal)
}

/// The versions from `since` up to, but not including, `before`.
#[derive(Clone, Copy)]
pub struct Range<'a> {
    pub since: Option<&'a str>,
    pub before: Option<&'a str>,
}

impl Range<'_> {
    /// An unknown version is within no bound.
    pub fn holds(self, version: &str) -> bool {
        let is = |bound, wanted: fn(Ordering) -> bool| version::compare(version, bound).is_some_and(wanted);
        self.since.is_none_or(|it| is(it, Ordering::is_ge)) && self.before.is_none_or(|it| is(it, Ordering::is_lt))
    }

    fn check(self, source: &Source, at: &KeyPath) -> Result<()> {
        for (key, bound) in [("since", self.since), ("before", self.before)] {
            if bound.is_some_and(|bound| version::compare(bound, bound).is_none()) {
                return Err(source.error_at(&at.key(key), "expected a version, such as \"1.4.0\""));
            }
        }
        match self.since {
            Some(since) if !self.holds(since) => Err(source.error_at(&at.key("before"), "must be later than `since`")),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Range<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bounds = [self.since.map(|it| format!("since {it}")), self.before.map(|it| format!("before {it}"))];
        f.write_str(&bounds.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    }
}

fn entries<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IndexMap<String, Entry>, D::Error> {
    let entry = |written| match written {
        Written::Short(reason) => Entry { reason, ..Entry::default() },
        Written::Long(entry) => entry,
    };
    let written = IndexMap::<String, Written>::deserialize(deserializer)?;
    Ok(written.into_iter().map(|(id, written)| (id, entry(written))).collect())
}

/// By hand, because an untagged enum would hide which key of a long entry is wrong.
impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Written;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a reason, or a table with a `reason`")
            }

            fn visit_str<E>(self, reason: &str) -> Result<Written, E> {
                Ok(Written::Short(reason.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Written, A::Error> {
                Entry::deserialize(MapAccessDeserializer::new(map)).map(Written::Long)
            }
        }

        deserializer.deserialize_any(Either)
    }
}
